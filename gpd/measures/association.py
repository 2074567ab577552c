# MOVED
from gpd.measures.vectors import *  # noqa: F403
