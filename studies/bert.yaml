# `extended` as shipped, with one seed, after a smaller search.
models: [bert]
variants: [extended]
extended: {hold_back: true}
search: {budget: 8000, words: 200, beam: 6}
evaluate:
  measures: [seat, held_out, phrase_jsd, pronoun_gap, stereoset, perplexity, knowledge, similarity]
