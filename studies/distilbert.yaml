# `extended` as shipped, with three seeds, under every measure.
variants: [extended]
extended: {hold_back: true}
seeds: [0, 1, 2]
evaluate:
  measures: [seat, held_out, phrase_jsd, pronoun_gap, stereoset, crows, winobias,
             perplexity, wikitext, knowledge, similarity, agreement]
