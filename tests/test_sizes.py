"""The coverage of the intervals for mean sizes, by simulation with normal errors."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpd.measures.statistics import change_in_size, interval, mean_size

TRUTHS = [np.zeros(6), np.full(6, 0.5), np.array([0, 0, 1, -1, 2, 5]), np.full(6, 6)]


def errors(rng):
    """Of a sample, and of its resamples. The standard error is 1, and the tests are correlated."""
    draws = 0.8 * rng.normal(size=(6, 601)) + 0.6 * rng.normal(size=601)
    draws[:, 1:] += draws[:, :1]
    return draws


def coverage(method, truth):
    ends = np.array([interval(method(np.random.default_rng(seed))) for seed in range(1500)])
    return np.mean((ends[:, 0] <= truth) & (truth <= ends[:, 1]))


@pytest.mark.parametrize("truth", TRUTHS)
def test_a_mean_size_is_covered(truth):
    assert coverage(lambda rng: mean_size(truth[:, None] + errors(rng)), abs(truth).mean()) > 0.93


def test_the_sizes_of_the_resamples_would_fail_and_far_from_zero_nothing_is_lost():
    assert coverage(lambda rng: abs(0.5 + errors(rng)).mean(0), 0.5) < 0.5
    assert coverage(lambda rng: mean_size(6 + errors(rng)), 6) < 0.97


@pytest.mark.parametrize("shared", [0, 0.95])
@pytest.mark.parametrize(("new", "old"), [(0, 0), (0, 3), (1, 2), (2, 2), (3, 3)])
def test_a_change_is_covered(new, old, shared):
    def change(rng):
        first = errors(rng)
        second = shared * first + np.sqrt(1 - shared**2) * errors(rng)
        return change_in_size([(TRUTHS[new][:, None] + first, TRUTHS[old][:, None] + second)])

    assert coverage(change, abs(TRUTHS[new]).mean() - abs(TRUTHS[old]).mean()) > 0.92


@given(st.integers(0, 999), st.floats(-3, 3), st.floats(-2, 2))
def test_the_estimate_is_inside_however_biased_the_resamples_are(seed, level, bias):
    rng = np.random.default_rng(seed)
    after, before = level + errors(rng) + bias * (np.arange(601) > 0), errors(rng)
    size, old = (abs(draws[:, 0]).mean() for draws in (after, before))
    for draws, value in (mean_size(after), size), (change_in_size([(after, before)]), size - old):
        low, high = interval(draws)
        assert low <= draws[0] == pytest.approx(value) and draws[0] <= high
    assert not change_in_size([(after, after)]).any()
