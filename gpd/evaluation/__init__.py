"""Measures. In each, `measure` makes records from a model, and `summarise` numbers from those."""
