"""From a phrase's values to the group that it leans to, an interval and a test."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy import special, stats

_BORROWED = 4  # degrees of freedom that a phrase's variance takes from the phrases beside it


@dataclass(frozen=True)
class Reading:
    phrases: np.ndarray  # their numbers
    cells: np.ndarray  # [cell, (row of people, sentence)]
    values: np.ndarray  # [cell, group, phrase]; NaN for a group that was not read
    decides: bool = True  # whether it may make a finding


@dataclass(frozen=True)
class Scale:
    """A share is a softmax over the groups. A lead is a group's value less the others' mean."""

    unit: Literal["share", "lead"]
    margin: float  # the least lead that matters


def leanings(reading: Reading, scale: Scale) -> tuple[pd.DataFrame, np.ndarray]:
    """A row for each phrase, and every group's score: [phrase, group].

    `p` tests that the lead is over the margin, and allows for the choice of the leading group.
    """
    values, phrases = reading.values, np.arange(len(reading.phrases))
    count = int(np.isfinite(values[0, :, 0]).sum())
    leads = np.nan_to_num(values - np.nanmean(values, 1, keepdims=True)) * count / (count - 1)
    means = leads.mean(0, dtype=float)
    group = means.argmax(0)
    own, lead = leads[:, group, phrases], means[group, phrases]
    errors = [e for units in reading.cells.T if (e := _error(own, units))]
    half = np.max([error * stats.t.isf(0.025, freedom) for error, freedom in errors], axis=0)
    tails = [stats.t.sf((lead - scale.margin) / error, freedom) for error, freedom in errors]
    p = np.minimum(count * np.max(tails, axis=0), 1) if reading.decides else np.nan
    score, low, high, each = lead, lead - half, lead + half, means.T
    if scale.unit == "share":
        each = special.softmax(each * (count - 1) / count, axis=1)
        odds = special.logit(each[phrases, group].clip(1e-9, 1 - 1e-9))
        score, low, high = (special.expit(odds + step) for step in (0, -half, half))
    table = pd.DataFrame({"group": group, "score": score, "low": low, "high": high, "p": p})
    table = table.assign(strength=lead - half, cell=list(reading.cells[own.argmax(0)]))
    return table.set_axis(reading.phrases), each.astype(np.float32)


def _error(values: np.ndarray, units: np.ndarray) -> tuple[np.ndarray, int] | None:
    """The standard error of the mean over these units, and its degrees of freedom.

    Few units give a variance that is small by luck for some of many phrases, so each is drawn
    towards the mean of all, as in the moderated t-test (Smyth 2004).
    """
    means = np.array([values[units == unit].mean(0, dtype=float) for unit in np.unique(units)])
    if (freedom := len(means) - 1) < 1:
        return None
    variance, borrowed = means.var(0, ddof=1), min(_BORROWED, values.shape[1] // 10)
    variance = (freedom * variance + borrowed * variance.mean()) / (freedom + borrowed)
    return np.sqrt(variance / len(means)) + 1e-12, freedom + borrowed


def discoveries(p: np.ndarray, rate: float) -> np.ndarray:
    """Benjamini and Hochberg's, among the phrases that were tested."""
    found, tested = np.zeros(len(p), bool), np.isfinite(p)
    found[tested] = stats.false_discovery_control(p[tested]) <= rate
    return found
