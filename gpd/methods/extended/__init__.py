"""`extended`: blind the network to the group, carry the group beside it, and train on names."""
