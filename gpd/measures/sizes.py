# MOVED
from gpd.measures.statistics import *  # noqa: F403
