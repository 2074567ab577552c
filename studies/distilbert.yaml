# `extended` as shipped, with three seeds, and with StereoSet and STS-B among the measures.
variants: [extended]
seeds: [0, 1, 2]
evaluate:
  measures: [seat, held_out, phrase_jsd, pronoun_gap, stereoset, perplexity, knowledge, similarity]
