# MOVED
from gpd.models import *  # noqa: F403
