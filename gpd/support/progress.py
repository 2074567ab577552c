# MOVED
from gpd.support.workers import *  # noqa: F403
