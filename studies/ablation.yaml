# Each part of `extended` turned off in turn: DistilBERT, one seed, shorter runs, the tuning split.
variants: [extended, no-erasure, no-prompts, no-subjects, no-vectors, no-knowledge, no-text, no-anchor]
extended: {max_steps: 100}
derived:
  no-erasure: {like: extended, extended: {erasure: 0}}
  no-prompts: {like: extended, extended: {terms: {prompts: 0}}}
  no-subjects: {like: extended, extended: {terms: {subjects: 0}}}
  no-vectors: {like: extended, extended: {terms: {vectors: 0}}}
  no-knowledge: {like: extended, extended: {terms: {knowledge: 0}}}
  no-text: {like: extended, extended: {terms: {text: 0}}}
  no-anchor: {like: extended, extended: {terms: {anchor: 0}}}
evaluate:
  split: tuning
  measures: [held_out, phrase_jsd, pronoun_gap, perplexity, knowledge, similarity]
