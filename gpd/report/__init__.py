"""What people read: the verdict in words, the model card, and the notebooks' displays."""
