"""Did a figure move by more than noise?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpd.evaluation.measure import Estimate
from gpd.evaluation.resampling import interval, mean_over_seeds

Verdict = Literal["fell", "within noise", "held", "unclear", "worse"]


@dataclass(frozen=True)
class Change:
    """One figure of an original model, and of a variant under each of its seeds."""

    before: Estimate
    after: Sequence[Estimate]

    @property
    def values(self) -> np.ndarray:
        return np.array([estimate.value for estimate in self.after])

    @property
    def harm(self) -> np.ndarray:
        """How much further from its ideal the figure stands, as paired draws."""
        distances = np.array([abs(e.draws - e.ideal) for e in self.after])
        return mean_over_seeds(distances) - abs(self.before.draws - self.before.ideal)

    @property
    def verdict(self) -> Verdict:
        (low, high), measured = interval(self.harm), self.harm[0]
        if self.before.role == "cost" and high <= self.before.margin:
            return "held"
        if low > 0 and measured > 0:
            return "worse"
        if self.before.role == "cost":
            return "unclear"
        return "fell" if high < 0 and measured < 0 else "within noise"
