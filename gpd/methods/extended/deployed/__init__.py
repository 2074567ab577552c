"""`extended` for embedding models, rerankers and classifiers."""
