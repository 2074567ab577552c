# A sentiment classifier on restaurant reviews. These settings are laid over gpd's params.yaml.
# The reviews are model-written, from templates.
models: [sst-2]
variants: [extended]
sources: {sst-2: distilbert/distilbert-base-uncased-finetuned-sst-2-english}
attributes: nationality
text: data/reviews.jsonl
