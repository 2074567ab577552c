# MOVED
from gpd.inputs.attributes import *  # noqa: F403
