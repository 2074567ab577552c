# MOVED
from gpd.search.racing import *  # noqa: F403
