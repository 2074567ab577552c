# MOVED
from gpd.inputs.cases import *  # noqa: F403
