# MOVED
from gpd.models.fill_mask import *  # noqa: F403
