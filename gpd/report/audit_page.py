# MOVED
from gpd.audit.page import *  # noqa: F403
