"""`extended` on each attribute, each model family and each worked example."""
