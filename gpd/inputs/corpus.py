# MOVED
from gpd.inputs.documents import *  # noqa: F403
from gpd.inputs.reader import *  # noqa: F403
