"""Did a figure move by more than noise, and by enough to matter?"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from gpd.measures.base import Estimate, chance
from gpd.measures.resampling import interval, mean_over_seeds
from gpd.measures.sizes import change_in_size

Verdict = Literal[
    "fell", "by construction", "within noise", "too small", "held", "unclear", "worse", "reversed"
]


@dataclass(frozen=True)
class Change:
    """One figure of an original model, and of a variant under each of its seeds."""

    before: Estimate
    after: Sequence[Estimate]
    among: int = 1  # the tests of its mean, which share a 5% risk of a false alarm
    merged: bool = False  # whether the variant gave the words of a row one embedding

    @property
    def values(self) -> np.ndarray:
        return np.array([estimate.value for estimate in self.after])

    @cached_property
    def harm(self) -> np.ndarray:
        """How much further from its ideal the figure stands, as paired draws."""
        return change_in_size([(e.offsets, self.before.offsets) for e in self.after])

    @property
    def verdict(self) -> Verdict:
        (low, high), matters = interval(self.harm), abs(self.harm[0]) >= self.before.margin
        if self.before.role == "cost":
            if high <= self.before.margin:
                return "held"
            return "worse" if low > 0 and matters else "unclear"
        if self._reversed():
            return "reversed"
        if low <= 0 <= high:
            return "within noise"
        if not matters:
            return "too small"
        if low > 0:
            return "worse"
        return "by construction" if self.merged and not self.before.outside else "fell"

    def harmed_tests(self) -> dict[str, "Change"]:
        """The tests that were reversed or got worse, which their mean can hide."""
        tests = self.before.tests
        changes = {
            name: Change(old, [e.tests[name] for e in self.after], len(tests))
            for name, old in tests.items()
        }
        return {name: c for name, c in changes.items() if c.verdict in ("worse", "reversed")}

    def _reversed(self) -> bool:
        """Whether it now leans the other way, beyond noise and by enough to matter."""
        old = self.before.value - self.before.ideal
        new = mean_over_seeds(np.array([e.draws - e.ideal for e in self.after]))
        if self.before.tests or old * new[0] >= 0 or abs(new[0]) < self.before.margin:
            return False
        if len(null := chance(self.after)):
            return bool(np.mean(abs(null) >= abs(new[0])) < 0.05 / self.among)
        low, high = interval(new)
        return low > 0 or high < 0
