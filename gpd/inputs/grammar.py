# MOVED
from gpd.inputs.sentences import *  # noqa: F403
