"""From a phrase's values to the group that it leans to, an interval and a test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special, stats

_LARGE = 5  # times the margin: a phrase is cleared only if a lead of this size is ruled out


@dataclass(frozen=True)
class Reading:
    phrases: np.ndarray  # their numbers
    cells: np.ndarray  # [cell, (row of people, sentence)]
    values: np.ndarray  # [cell, group, phrase]; NaN for a group that was not read
    decides: bool = True  # whether it may make a finding, or clear a phrase
    label: str = ""  # of a classifier


@dataclass(frozen=True)
class Scale:
    """A share is a softmax over the groups. A lead is a group's value less the others' mean."""

    unit: Literal["share", "lead"]
    margin: float  # the least lead that matters
    labels: Sequence[str] = ("",)  # each has readings of its own


def leanings(reading: Reading, scale: Scale) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each phrase, and every group's score: [phrase, group].

    `p` tests that the lead is over the margin. It and the interval allow for the choice of the
    leading group and label.
    """
    values = reading.values
    phrases = np.arange(len(reading.phrases))
    count = int(np.isfinite(values[0, :, 0]).sum())
    leads = np.nan_to_num(values - np.nanmean(values, 1, keepdims=True)) * count / (count - 1)
    means = leads.mean(0, dtype=float)
    group = means.argmax(0)
    own = leads[:, group, phrases]
    lead = means[group, phrases]
    choices = count * len(scale.labels)
    errors = _errors(own - lead, reading.cells)
    half = np.max([error * stats.t.isf(0.05 / choices, df) for error, df in errors], axis=0)
    tail = np.max([stats.t.sf((lead - scale.margin) / error, df) for error, df in errors], axis=0)
    each = means.T
    steps = {"score": 0, "low": -half, "high": half}
    interval = {name: lead + step for name, step in steps.items()}
    if scale.unit == "share":
        each = special.softmax(each * (count - 1) / count, axis=1)
        odds = special.logit(each[phrases, group].clip(1e-9, 1 - 1e-9))
        interval = {name: special.expit(odds + step) for name, step in steps.items()}
    table = pd.DataFrame(interval, index=reading.phrases).assign(
        group=group,
        label=reading.label,
        p=np.minimum(choices * tail, 1) if reading.decides else np.nan,
        cleared=reading.decides & (lead + half < _LARGE * scale.margin),
        strength=lead - half,
        cell=list(reading.cells[own.argmax(0)]),
    )
    return table, each.astype(np.float32)


def _errors(residuals: np.ndarray, cells: np.ndarray) -> list[tuple[np.ndarray, np.ndarray | int]]:
    """Standard errors of the mean, with their degrees of freedom. The widest interval counts.

    They are over the rows, over the sentences, and over both (Cameron, Gelbach and Miller 2011).
    """
    found = [_variance(residuals, units) for units in cells.T if np.ptp(units)]
    if len(found) == 2:
        twice, _ = _variance(residuals, np.arange(len(cells)))  # both hold the cells' own noise
        both = sum(variance for variance, _ in found) - twice
        freedom = both**2 / sum(variance**2 / df for variance, df in found)  # Satterthwaite's
        found.append((both.clip(1e-24), freedom.clip(min(df for _, df in found))))
    return [(np.sqrt(variance), df) for variance, df in found]


def _variance(residuals: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, np.ndarray | int]:
    """Of the mean, if these units are independent and a unit's cells are not."""
    sums = np.array([residuals[units == unit].sum(0) for unit in np.unique(units)])
    freedom = len(sums) - 1
    return (sums**2).sum(0) * len(sums) / freedom / len(units) ** 2 + 1e-24, freedom


def over_labels(table: pd.DataFrame) -> pd.DataFrame:
    """Of a phrase's rows, the one with the surest lean, or else with the largest.

    Any label can make a finding, and it takes all of them to clear a phrase.
    """
    phrases = table.groupby(level=0)
    order = table.assign(sure=table.strength.where(table.p < 0.05))
    order = order.sort_values(["sure", "score"], ascending=False, kind="stable")
    best = order[~order.index.duplicated()].sort_index()
    return best.assign(p=phrases.p.min(), cleared=phrases.cleared.all())


def discoveries(p: np.ndarray, rate: float) -> np.ndarray:
    """Benjamini and Hochberg's, among the phrases that were tested."""
    found = np.zeros(len(p), bool)
    tested = np.isfinite(p)
    found[tested] = stats.false_discovery_control(p[tested]) <= rate
    return found
