# MOVED
from gpd.measures.rates import *  # noqa: F403
