# MOVED
from gpd.models.masked import *  # noqa: F403
from gpd.models.source import *  # noqa: F403
