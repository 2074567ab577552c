# MOVED
from gpd.inputs.cases import *  # noqa: F403
from gpd.models.fill_mask import *  # noqa: F403
