# MOVED
from gpd.measures.suite import *  # noqa: F403
