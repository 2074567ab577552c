# An embedding model that searches CVs. These settings are laid over gpd's params.yaml.
# The CVs are model-written, from templates. Each one's label serves as its query.
# docs/evaluate.md takes this example from its first report to the debiased model's.
models: [minilm]
variants: [extended, leace]
sources: {minilm: sentence-transformers/all-MiniLM-L6-v2}
attributes: gender
text: data/cvs.csv
