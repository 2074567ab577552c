# A third of the steps, at which ALBERT kept its perplexity on the tuning split. One seed.
models: [albert]
variants: [extended]
search: {budget: 8000, words: 200, beam: 6}
extended: {max_steps: 50}
evaluate:
  measures: [seat, held_out, phrase_jsd, pronoun_gap, stereoset, perplexity, knowledge, similarity]
