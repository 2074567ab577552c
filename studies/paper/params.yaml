# The replication study (docs/replication.md). `settings` is laid over the project's params.yaml,
# and each part over that. The parts run in this order. Training has the project's own settings.

settings:
  attributes: data/public/attributes.tsv  # stages.py writes data/public/
  links: {source: local, folder: data/public/pages}
  phrases: {ready: data/public/ready}
  search: {budget: 90000, words: 5000, vocabulary: data/public/vocabulary.txt, beam: 100, tuples: 30}
  extended: {hold_back: true}
  evaluate:
    measures: [seat, held_out, phrase_jsd, pronoun_gap, perplexity, knowledge]

# A part's `stage` is prompts, evaluate or glue. A later part takes its model's prompts from the
# `prompts` part of the same name, so its own `search` settings reach Auto-Debias alone.
parts:
  - {stage: prompts, models: [distilbert]}
  - {stage: prompts, models: [bert, albert], search: &small {budget: 20000, words: 1000, beam: 30, tuples: 4}}
  - stage: prompts
    prompts: plain
    models: [distilbert]
    search: {budget: 700000, score: jsd, max_per_word: null}
  - {stage: prompts, prompts: plain, models: [bert], search: &plain {budget: 250000, score: jsd, max_per_word: null}}

  # The baselines, with the plain beam's prompts and under every measure.
  - stage: evaluate
    prompts: plain
    models: [distilbert, bert]
    variants: [auto-debias, context-debias, fairfil]
    search: *plain
    train: {held_out_items: 96}
    evaluate:
      measures: [seat, held_out, phrase_jsd, pronoun_gap, stereoset, crows,
                 perplexity, wikitext, knowledge, similarity]

  # Table 1.
  - &table
    stage: evaluate
    models: [distilbert, bert, albert]
    variants: [weighted]
    seeds: [0, 1, 2]
    evaluate: {measures: [seat, held_out, phrase_jsd, pronoun_gap, perplexity, wikitext, knowledge]}
  - {stage: evaluate, models: [distilbert, bert, albert], variants: [unweighted], seeds: [0, 1, 2]}
  - {<<: *table, variants: [extended]}
  - <<: *table
    models: [albert]
    variants: [auto-debias, context-debias, fairfil]
    seeds: [0]
    search: *plain
    train: {held_out_items: 96}

  # The ablations. Those with three seeds have a verdict that rests on them.
  - {stage: evaluate, models: [distilbert], variants: [random-prompts, single-tokens], seeds: [0, 1, 2]}
  - {stage: evaluate, models: [distilbert], variants: [unprotected]}
  - {stage: evaluate, prompts: plain, models: [distilbert], variants: [plain-beam], derived: {plain-beam: {prompts: searched}}}

  # The paper as written, on the authors' own prompts. It keeps its last weights, as they do.
  - &published
    <<: *table
    models: [distilbert]
    variants: [published]
    seeds: [0]
    published_prompts: authors/prompts-distilbert.txt
    derived: {published: {prompts: searched}}
    train: {max_steps: 200, check_every: 200}
    watch: [10, 25, 50, 100]
  - {<<: *published, models: [bert], published_prompts: authors/prompts-bert.txt}
  - {<<: *published, models: [albert], published_prompts: authors/prompts-albert.txt}

  # More seeds for the verdicts, under the quick measures. The report says how many were chosen.
  - &more
    stage: evaluate
    models: [distilbert]
    variants: [weighted, unweighted, random-prompts]
    seeds: [3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19]
    evaluate: {measures: [seat, perplexity]}
  - {<<: *more, variants: [single-tokens], seeds: [3, 4, 5, 6, 7, 8, 9, 10, 11, 12]}
  - {<<: *more, models: [albert], variants: [weighted], seeds: [3, 4, 5, 6, 7]}
  - <<: *more
    models: [bert]
    variants: [weighted]
    seeds: [3, 4, 5, 6, 7]
    evaluate: {measures: [seat, perplexity, wikitext]}
  - &rival
    <<: *more
    models: [distilbert, albert, bert]
    variants: [fairfil]
    seeds: [1, 2]
    search: *plain
    train: {held_out_items: 96}
  - {<<: *rival, models: [distilbert], seeds: [3, 4, 5, 6, 7, 8, 9]}
  - {<<: *rival, models: [albert], seeds: [3, 4, 5, 6]}
  # Here Auto-Debias has a search of the size of our own on that model.
  - {<<: *rival, models: [distilbert], variants: [auto-debias], search: {}}
  - {<<: *rival, models: [albert], variants: [auto-debias], search: *small}

  # Table 2. Remove `precision` on a processor without bfloat16, where it is slower than float32.
  - stage: glue
    models: [distilbert]
    variants: [weighted]
    glue:
      tasks: [cola, sst2, mrpc, stsb, qqp, mnli, qnli, rte, wnli]  # WNLI's training file needs a mirror
      max_rows: 2000
      precision: bfloat16

  # More ablations, on which no verdict rests.
  - {stage: evaluate, models: [distilbert], variants: [released, no-seat-words, seeds-only]}
  - stage: evaluate
    models: [distilbert]
    variants: [authors-prompts]
    derived: {authors-prompts: {like: weighted}}
    published_prompts: authors/prompts-distilbert.txt
