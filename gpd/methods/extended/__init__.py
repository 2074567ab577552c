"""`extended`: train towards the original model with the groups averaged out."""

from gpd.methods.extended.method import Extended

METHOD = Extended
