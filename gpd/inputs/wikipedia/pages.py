# MOVED
from gpd.inputs.links import *  # noqa: F403
