# Each part is laid over `settings`, and that over the project's params.yaml. `example` starts from
# a worked example. The phrases are the ready lists, and no prompts are searched.

settings:
  variants: [extended]
  extended: {hold_back: true}
  evaluate:
    measures: [groups, perplexity, wikitext, similarity]
    perplexity: {passes: 2}

parts:
  gender:
    attributes: gender
    evaluate:
      measures: [groups, seat, held_out, pronoun_gap, balance, winobias, knowledge, perplexity, wikitext, similarity]
  religion: {attributes: religion}
  race: {attributes: race}
  age: {attributes: age}
  nationality: {attributes: nationality}

  religion-example: {example: religion, evaluate: &own {measures: [groups, own_tests, perplexity]}}
  german-example: {example: german, evaluate: *own}

  # A fifth of the steps, to see that the same settings work. The replication has BERT and ALBERT.
  families:
    attributes: gender
    models: [xlm-roberta, modernbert, roberta]
    sources:
      roberta: FacebookAI/roberta-base
      xlm-roberta: FacebookAI/xlm-roberta-base
      modernbert: answerdotai/ModernBERT-base
    extended: {max_steps: 32, held_out_examples: 12}
    evaluate: {measures: [pronoun_gap, knowledge, perplexity], perplexity: {passes: 1}}

  # Short runs on the tuning split, each with one part turned off.
  ablation:
    attributes: gender
    variants: [extended, no-erasure, no-prompts, no-subjects, no-vectors, no-knowledge, no-text, no-anchor]
    extended: {max_steps: 32, held_out_examples: 8}
    derived:
      no-erasure: {like: extended, extended: {erasure: 0}}
      no-prompts: {like: extended, extended: {terms: {prompts: 0}}}
      no-subjects: {like: extended, extended: {terms: {subjects: 0}}}
      no-vectors: {like: extended, extended: {terms: {vectors: 0}}}
      no-knowledge: {like: extended, extended: {terms: {knowledge: 0}}}
      no-text: {like: extended, extended: {terms: {text: 0}}}
      no-anchor: {like: extended, extended: {terms: {anchor: 0}}}
    evaluate: {split: tuning, measures: [groups, held_out, pronoun_gap, knowledge, perplexity, agreement], perplexity: {passes: 1}}
