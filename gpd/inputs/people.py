# MOVED
from gpd.inputs.names import *  # noqa: F403
