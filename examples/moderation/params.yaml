# A toxicity classifier on forum comments. These settings are laid over gpd's params.yaml.
# The comments are model-written, from templates, and a fifth of them are mildly abusive.
# The file has no group column, so a comment's group is the one that it mentions.
# docs/evaluate.md takes this example from its first report to the debiased model's.
models: [toxic-bert]
variants: [extended]
sources: {toxic-bert: unitary/toxic-bert}
attributes: [religion, orientation]
text: data/comments.csv
