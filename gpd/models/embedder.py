# MOVED
from gpd.models.deployed import *  # noqa: F403
