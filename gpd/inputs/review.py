# MOVED
from gpd.inputs.lists import *  # noqa: F403
