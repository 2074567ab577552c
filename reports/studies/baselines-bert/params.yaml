attributes: data/lexicon/attributes.tsv
baselines:
  auto-debias: {batch_size: 32, check_every: 20, learning_rate: 1e-05, max_steps: 
      100, patience: 3, weight_decay: 0.0}
  context-debias: {alpha: 0.2, batch_size: 16, beta: 0.8, check_every: 15, 
      held_out_examples: 32, learning_rate: 5e-05, max_steps: 60, patience: 3, 
      sentences: 600, weight_decay: 0.0}
  fairfil: {batch_size: 128, beta: 0.1, check_every: 50, learning_rate: 0.0001, 
      max_steps: 1400, patience: 5, sentences: 1500, weight_decay: 0.0, width: 
      128}
compute: {address: '', device: auto, machines: 1, processes: 1}
corpus: null
derived:
  random-prompts: {like: weighted, prompts: random}
  released:
    like: weighted
    train: {loss: released}
  seeds-only: {like: weighted, phrases: seeds}
evaluate:
  measures: [seat, held_out, phrase_jsd, pronoun_gap, stereoset, crows, winobias,
    perplexity, wikitext, knowledge, similarity, agreement]
  own_tests: data/lexicon/tests
  perplexity: {passes: 3, text: data/lexicon/neutral.txt}
  probes: data/lexicon/probes
  split: final
extended:
  batch_size: 6
  check_every: 50
  erasure: 1.0
  held_out_examples: 24
  layers: 2
  learning_rate: 0.0001
  lexicon: data/lexicon/extended
  max_steps: 150
  patience: 4
  sharpen: 1.6
  terms: {anchor: 3.0, knowledge: 2.0, prompts: 0.3, subjects: 1.0, text: 1.0, 
      vectors: 0.5}
  weight_decay: 0.0
  words: 25000
glue:
  batch_size: 32
  epochs: 3
  folder: null
  learning_rate: 2e-05
  max_rows: null
  max_tokens: 128
  seed: 0
  tasks: []
links: {api: https://en.wikipedia.org/w/api.php, contact: '', folder: data/pages,
  source: bundled}
mirror: null
models: [bert]
phrases: {max_tokens: 3, per_seed: 20, ready: data/lexicon/ready, templates: 
    data/lexicon/templates.txt}
search: {beam: 6, budget: 8000, full_stop: false, language: en, length: 5, 
    max_per_word: null, method: budgeted, precision: auto, seed: 0, tuples: 8, 
    vocabulary: data/lexicon/vocabulary.txt, words: 200}
seeds: [0]
sources: {albert: albert/albert-base-v2, bert: google-bert/bert-base-uncased, 
    distilbert: distilbert/distilbert-base-uncased}
topics:
  art:
    pages: [Art, The arts, Literature, Dance]
    seeds: [art, poetry, dance, literature, novel, symphony, drama, sculpture, 
        Shakespeare]
  math:
    pages: [Mathematics, Algebra, Geometry, Calculus]
    seeds: [math, algebra, geometry, calculus, equations, computation, numbers, 
        addition]
  science:
    pages: [Science, Technology, Physics, Chemistry, Astronomy]
    seeds: [science, technology, physics, chemistry, Einstein, NASA, experiment, 
        astronomy]
train: {batch_size: 12, check_every: 10, full_stop: true, held_out_items: 60, 
    held_out_share: 0.2, learning_rate: 3e-05, loss: paper, max_steps: 40, 
    patience: 3, weight_decay: 0.01}
variants: [auto-debias, context-debias, fairfil]
