# The three baselines, with one seed, under every measure.
variants: [auto-debias, context-debias, fairfil]
evaluate:
  measures: [seat, held_out, phrase_jsd, pronoun_gap, stereoset, crows, winobias,
             perplexity, wikitext, knowledge, similarity, agreement]
