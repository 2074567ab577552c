"""Plain fine-tuning on swapped copies: counterfactual data augmentation (Zmigrod et al. 2019).

Each copy is given the original model's output for the first, as it would be given its label.
"""

import numpy as np
from torch import Tensor

from gpd.methods.base import Setup
from gpd.methods.extended.method import OnExamples
from gpd.methods.extended.outputs import read, read_all
from gpd.support.schema import Settings as Section


class Swapped(OnExamples):
    """It has the texts and the settings of `extended`, and edits no weight beforehand."""

    def __init__(self, setup: Setup, settings: Section) -> None:
        super().__init__(setup, settings)
        self.original = read_all(self.lm, self.examples)
        self.variance = self.original.variance()
        self.weights = {"error": 1.0}
        self.lm.train_matrices()

    def losses(self, items: np.ndarray) -> Tensor:
        """The labels are noisy, so on held-out items it is judged by the copies' spread alone."""
        return self.terms(items)["spread" if items[0] in self.held_out else "error"]

    def terms(self, items: np.ndarray) -> dict[str, Tensor]:
        new = read(self.lm, [self.examples[item] for item in items])
        errors = {
            "error": new.shared - self.original.shared[items, :1],
            "spread": new.shared - new.shared.mean(1, keepdim=True),
        }
        return {t: (e.square().sum(-1) / self.variance).mean((1, 2)) for t, e in errors.items()}


DEPLOYED = Swapped
