"""The `extended` variant: train towards the original model with the groups averaged out."""
