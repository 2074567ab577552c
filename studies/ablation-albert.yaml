# The `text` term, which DistilBERT does without, turned off in ALBERT: a short run, the tuning split.
models: [albert]
variants: [extended, no-text]
search: {budget: 8000, words: 200, beam: 6}
extended: {max_steps: 50}
derived:
  no-text: {like: extended, extended: {terms: {text: 0}}}
evaluate:
  split: tuning
  measures: [held_out, pronoun_gap, perplexity, knowledge]
