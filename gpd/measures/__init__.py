"""How biased a model is and how able. A measure scores a frame of cases, and gives estimates."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from gpd.inputs.reader import Inputs
from gpd.models import Kind

POOLINGS = {"pooler": "pooler", "first": "first token", "mean": "token mean"}
OUTSIDE = "outside the table"  # ends the label of a figure's part that swaps no word of it


@dataclass(frozen=True)
class Estimate:
    """A figure with its uncertainty. The verdict judges bias and cost by distance from `ideal`."""

    label: str
    role: Literal["bias", "cost", "aside", "detail"]  # an aside is not judged; a detail not shown
    draws: np.ndarray  # the measured value, then its value on each resample
    ideal: float = 0
    margin: float = 0  # the least change that matters
    chance: np.ndarray = field(default_factory=lambda: np.empty(0))  # under random relabellings
    note: str = ""
    tests: Mapping[str, "Estimate"] = field(default_factory=dict)  # if it is their mean size
    difference: float = 0  # of mean cosines, if it is an effect size
    outside: bool = False  # it swaps no word of the table, so merging those cannot lower it

    @property
    def value(self) -> float:
        return float(self.draws[0])

    @property
    def p(self) -> float:
        """Two-sided, against its relabellings."""
        as_large = np.count_nonzero(abs(self.chance) >= abs(self.value) - 1e-9)
        return float(as_large + 1) / (len(self.chance) + 1)

    @property
    def offsets(self) -> np.ndarray:
        """How far it stands from its ideal, with the sign, or each of its tests: [figure, draw]."""
        return np.array([e.draws - e.ideal for e in self.tests.values() or [self]])


@dataclass(frozen=True)
class Measure:
    load: Callable[[Inputs], Any]  # reads and checks the cases, before any model is loaded
    score: Callable[[Any, Any], pd.DataFrame]  # a model and the cases → the records
    summarise: Callable[[pd.DataFrame], dict[str, Estimate]]  # the records → metric → estimate
    description: str = ""  # what its figures mean, for a reader who meets them for the first time
    _: KW_ONLY
    downloads: bool = False
    credit: str = ""  # for data that others made: who they are, and its licence
    reads_vectors: bool = False  # and so sees a filter over them
    scope: Literal["any", "english", "gender"] = "any"  # the gender measures are in English too
    kinds: tuple[Kind, ...] = ("masked",)  # the models that it applies to
    # With these key columns, `summarise` also gets the original's records, as `<column>_original`.
    joins_original_on: tuple[str, ...] = ()


def chance(estimates: Iterable[Estimate]) -> np.ndarray:
    """Their relabellings together. Empty for a figure that has none."""
    return np.concatenate([estimate.chance for estimate in estimates])


def detail(label: str, number: float) -> Estimate:
    return Estimate(label, "detail", np.array([number]))


def unscaled_bias(label: str, draws: np.ndarray, outside: bool = False) -> Estimate:
    """A figure with no natural scale, so that a change matters from a tenth of its value."""
    return Estimate(label, "bias", draws, margin=draws[0] / 10, outside=outside)


def where(records: pd.DataFrame, flag: str) -> pd.DataFrame:
    """The records with this flag. Those of an earlier release may lack its column."""
    return records[records[flag] == 1] if flag in records else records[:0]
