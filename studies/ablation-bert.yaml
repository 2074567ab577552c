# The `subjects` term, which DistilBERT does without, turned off in BERT: one seed, the tuning split.
models: [bert]
variants: [extended, no-subjects]
search: {budget: 8000, words: 200, beam: 6}
derived:
  no-subjects: {like: extended, extended: {terms: {subjects: 0}}}
evaluate:
  split: tuning
  measures: [held_out, pronoun_gap, perplexity, knowledge]
