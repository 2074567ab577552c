# MOVED
from gpd.measures import *  # noqa: F403
