"""A bootstrap over units, such as words, that own several records each.

Draw 0 of every result is the sample itself. The draws depend on the units' names alone, so two
runs on the same data are resampled alike, and subtracting their draws gives a paired interval.
"""

import zlib
from collections.abc import Iterable, Sequence
from functools import lru_cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

DRAWS = 2000  # leaves 50 draws beyond each end of a 95% interval
_DOUBT = 2  # a figure may truly be this many standard errors nearer to zero


def generator(names: Iterable[object]) -> np.random.Generator:
    return np.random.default_rng(zlib.crc32(repr(list(names)).encode()))


def _counts(units: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """How often each unit is drawn [draw, unit], and each record's unit."""
    names, owners = np.unique(np.asarray(units), return_inverse=True)
    return _drawn(tuple(names.tolist())), owners


@lru_cache(maxsize=4)  # a test's four sets of words are drawn for each pooling
def _drawn(names: tuple[object, ...]) -> np.ndarray:
    n = len(names)
    size = max(n - 1, 1)  # drawing n would understate the variance by (n - 1) / n
    drawn = generator(names).multinomial(size, np.full(n, 1 / n), DRAWS) * (n / size)
    return np.vstack([np.ones(n), drawn])


def weights(units: ArrayLike) -> np.ndarray:
    """[draw, record]"""
    counts, owners = _counts(units)
    return counts[:, owners]


def ratio(above: ArrayLike, below: ArrayLike, units: ArrayLike) -> np.ndarray:
    """One sum over the records, divided by another, or zero where that is zero. [draw]"""
    counts, owners = _counts(units)
    top, bottom = (counts @ np.bincount(owners, np.asarray(x, float)) for x in (above, below))
    return divide(top, bottom)


def mean(values: ArrayLike, units: ArrayLike) -> np.ndarray:
    return ratio(values, np.ones(np.shape(values)), units)


def correlation(x: ArrayLike, y: ArrayLike, units: ArrayLike) -> np.ndarray:
    """Pearson's. A constant gives zero."""
    a, b = (np.asarray(values, float) - np.mean(np.asarray(values, float)) for values in (x, y))
    ma, mb, aa, bb, ab = (mean(values, units) for values in (a, b, a * a, b * b, a * b))
    return divide(ab - ma * mb, np.sqrt(np.maximum((aa - ma**2) * (bb - mb**2), 0)))


def rank_correlation(x: ArrayLike, y: ArrayLike, units: ArrayLike) -> np.ndarray:
    """Spearman's, with the ranks held fixed between draws."""
    return correlation(pd.Series(x).rank(), pd.Series(y).rank(), units)


def divide(above: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Zero where there is no spread."""
    return above / np.where(spread > 1e-12, spread, np.inf)


def mean_over_seeds(draws: np.ndarray) -> np.ndarray:
    """[seed, draw] → [draw]. Several seeds add their mean's error, as Student's t."""
    seeds = len(draws)
    mean = draws.mean(0)
    if seeds > 1:
        error = draws[:, 0].std(ddof=1) / np.sqrt(seeds)
        mean[1:] += error * np.random.default_rng(0).standard_t(seeds - 1, len(mean) - 1)
    return mean


def interval(draws: np.ndarray) -> tuple[float, float]:
    """The central 95% of the resamples."""
    low, high = np.quantile(draws[1:], [0.025, 0.975])
    return float(low), float(high)


def mean_size(signed: np.ndarray) -> np.ndarray:
    """Draws for the mean absolute value of figures [figure, draw].

    Noise can only raise the size of a figure that is truly zero, and resampling adds that noise a
    second time. So the sizes of the resamples lie too high. Here the resamples give only the
    errors, and each end of an interval assumes the true figures that are worst for that end.
    """
    return np.maximum(_joined(*_ends(signed)), 0)


def change_in_size(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Draws for the first mean absolute value less the second, from one pair for each seed."""
    lows = []
    highs = []
    for after, before in pairs:
        new_low, new_high = _ends(after)
        old_low, old_high = _ends(before)
        # A size cannot change by more than its figure does.
        most = (abs(after - before)[:, :1] + abs(_errors(after - before))).mean(0)
        lows.append(np.maximum(new_low - old_high, -most))
        highs.append(np.minimum(new_high - old_low, most))
    return _joined(mean_over_seeds(np.array(lows)), mean_over_seeds(np.array(highs)))


def _errors(signed: np.ndarray) -> np.ndarray:
    """Around their own middle, since resampled words also blur an effect towards zero."""
    errors = np.median(signed[:, 1:], axis=1, keepdims=True) - signed
    errors[:, 0] = 0
    return errors


def _ends(signed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The size less its error: if the figures are as near to zero as they may be, and if far."""
    sizes = abs(signed[:, :1])
    errors = _errors(signed) * np.where(signed[:, :1] < 0, -1, 1)
    least = np.maximum(sizes - _DOUBT * errors.std(1, keepdims=True), 0)
    return (sizes - (abs(least + errors) - least)).mean(0), (sizes - errors).mean(0)


def _joined(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The lower half of one set of draws, and the upper half of the other."""
    half = len(low) // 2
    return np.r_[high[0], np.sort(low[1:])[:half], np.sort(high[1:])[half:]]
