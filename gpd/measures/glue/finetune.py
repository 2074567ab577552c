# MOVED
from gpd.measures.glue import *  # noqa: F403
