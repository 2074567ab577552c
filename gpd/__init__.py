"""General Phrase Debiaser: find and reduce phrase-level bias in masked language models."""

__version__ = "0.5.0"
