"""Plain fine-tuning on swapped copies: counterfactual data augmentation (Zmigrod et al. 2019).

Each copy is given the original model's output for the first, as it would be given its label.
"""

import numpy as np
from torch import Tensor

from gpd.methods.extended.deployed.drills import Drill
from gpd.methods.extended.deployed.method import Swaps
from gpd.methods.extended.deployed.targets import Targets
from gpd.support.schema import Settings as Section


class Swapped(Swaps):
    """It has the texts and the settings of `extended`, with no search."""

    Settings, merges = Section, False

    def losses(self, items: np.ndarray) -> Tensor:
        """The labels are noisy, so on held-out items it is judged by the copies' spread alone."""
        return self.terms(items)["spread" if items[0] in self.held_out else "error"]

    def _candidates(self, item: int) -> list[list[Drill]]:
        return [rivals[:1] for rivals in super()._candidates(item)]

    def _wanted(self, targets: Targets, original: Tensor) -> Tensor:
        return original[:1].expand_as(original)

    def _errors(self, targets: Targets, outputs: Tensor, wanted: Tensor) -> dict[str, Tensor]:
        errors = (outputs - wanted) / targets.scale
        return {
            "error": errors.square().sum(-1).mean(),
            "spread": errors.var(0, correction=0).sum(),
        }


DEPLOYED = Swapped
