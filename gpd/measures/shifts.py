# MOVED
from gpd.measures.deployed import *  # noqa: F403
