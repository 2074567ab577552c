# MOVED
from gpd.pipeline.stages import *  # noqa: F403
