"""Did a figure move by more than noise?"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from gpd.evaluation.measure import Estimate
from gpd.evaluation.resampling import interval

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
        """How much further from its ideal the figure stands, as draws.

        The resamples of the test are paired. Several seeds add their mean's error, as Student's t.
        """
        distances = np.array([abs(e.draws - e.ideal) for e in self.after])
        draws = distances.mean(0) - abs(self.before.draws - self.before.ideal)
        if (seeds := len(self.after)) > 1:
            error = distances[:, 0].std(ddof=1) / np.sqrt(seeds)
            draws[1:] += error * np.random.default_rng(0).standard_t(seeds - 1, len(draws) - 1)
        return draws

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
