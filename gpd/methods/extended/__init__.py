"""`extended`: train towards the original model with the groups averaged out."""

from gpd.methods.extended.deployed.method import Swaps
from gpd.methods.extended.method import Extended

METHOD, DEPLOYED = Extended, Swaps
