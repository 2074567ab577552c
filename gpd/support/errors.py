# MOVED
from gpd.support import *  # noqa: F403
