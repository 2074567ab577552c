"""Tables, plots and sentences, made from saved records and never from a live model."""
