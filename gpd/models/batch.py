# MOVED
from gpd.models.encoders import *  # noqa: F403
from gpd.models.tokens import *  # noqa: F403
