# MOVED
from gpd.models.encoders import *  # noqa: F403
