# MOVED
from gpd.support import *  # noqa: F403
from gpd.support.files import *  # noqa: F403
