"""Measures of bias and of cost: records from a model, then estimates from the records."""
