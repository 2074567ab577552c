"""`extended`: blind the network to the group, carry the group beside it, and train on names."""

from gpd.methods.extended.method import Extended

METHOD = DEPLOYED = Extended
