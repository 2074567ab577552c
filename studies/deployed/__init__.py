"""Embedding models, rerankers and classifiers, on public data that training never meets."""
