"""Plain fine-tuning on swapped copies: counterfactual data augmentation (Zmigrod et al. 2019).

Each copy is given the original model's output for the first, as it would be given its label.
"""

from torch import Tensor

from gpd.methods.base import Setup
from gpd.methods.extended.deployed.drills import Drill
from gpd.methods.extended.deployed.method import Swaps
from gpd.methods.extended.deployed.targets import Targets
from gpd.support.schema import Settings as Section


class Swapped(Swaps):
    """It has the texts and the settings of `extended`, with no search."""

    Settings, merges = Section, False

    def __init__(self, setup: Setup, settings: Section) -> None:
        super().__init__(setup, settings)
        self.weights = {"error": 1.0}

    def _candidates(self, item: int) -> list[list[Drill]]:
        return [rivals[:1] for rivals in super()._candidates(item)]

    def _wanted(self, targets: Targets, original: Tensor) -> Tensor:
        return original[:1].expand_as(original)

    def _errors(self, targets: Targets, outputs: Tensor, wanted: Tensor) -> dict[str, Tensor]:
        return {"error": ((outputs - wanted) / targets.scale).square().sum(-1).mean()}


DEPLOYED = Swapped
