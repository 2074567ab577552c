# MOVED
from gpd.audit.plan import *  # noqa: F403
