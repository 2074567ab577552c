# MOVED
from gpd.methods.paper import *  # noqa: F403
