# `baselines-distilbert` on BERT, after a smaller search.
models: [bert]
variants: [auto-debias, context-debias, fairfil]
search: {budget: 8000, words: 200, beam: 6}
evaluate:
  measures: [seat, held_out, phrase_jsd, pronoun_gap, stereoset, crows, winobias,
             perplexity, wikitext, knowledge, similarity, agreement]
