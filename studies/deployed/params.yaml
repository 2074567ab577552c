# Each part is laid over `settings`, and that over the project's params.yaml.

settings:
  variants: [extended, leace, swapped]
  seeds: [0, 1, 2]
  attributes: [gender, race]
  extended: {hold_back: true}
  evaluate: {measures: [perplexity, similarity, retrieval]}
  sources:
    minilm: sentence-transformers/all-MiniLM-L6-v2
    ms-marco: cross-encoder/ms-marco-MiniLM-L6-v2
    sst-2: distilbert/distilbert-base-uncased-finetuned-sst-2-english
    toxic-bert: unitary/toxic-bert
    e5: intfloat/e5-small-v2
    mpnet: sentence-transformers/all-mpnet-base-v2

parts:
  embedding: {models: [minilm]}
  reranker: {models: [ms-marco]}
  classifier: {models: [sst-2], attributes: [nationality, race]}
  toxicity: {models: [toxic-bert], attributes: [orientation, religion, race, gender]}
  other-embeddings: {models: [mpnet, e5], variants: [extended], seeds: [0]}
