import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import spearmanr

from gpd.measures import Estimate, statistics
from gpd.measures.results import compare, formatted

UNITS = np.arange(40)


def estimate(values, role="bias", **options):
    return Estimate("", role, statistics.mean(values, UNITS), **options)


def change(before, *after):
    """The one row of a comparison with these seeds."""
    return compare({"x": before}, [{"x": one} for one in after]).iloc[0]


def noise(seed):
    values = np.random.default_rng(seed).normal(size=len(UNITS))
    return values - values.mean()


@given(st.integers(0, 2**31))
def test_an_interval_is_as_wide_as_the_units_standard_error_says(seed):
    values = noise(seed)
    draws = statistics.mean(values.repeat(5), UNITS.repeat(5))
    assert draws[0] == pytest.approx(values.mean())
    assert draws[1:].std() == pytest.approx(values.std(ddof=1) / np.sqrt(len(UNITS)), rel=0.06)


@given(st.integers(0, 2**31))
def test_rank_correlation_is_spearmans(seed):
    x, y = noise(seed).round(), noise(seed) + noise(seed + 1)
    assert statistics.rank_correlation(x, y, UNITS)[0] == pytest.approx(spearmanr(x, y).statistic)
    assert statistics.rank_correlation(0 * x, y, UNITS)[0] == 0


@pytest.mark.parametrize(
    ("after", "verdict"),
    [
        (noise(0) + 59.9, "fell"),  # small, but the same on every unit, and no margin is set
        (noise(1) + 59.9, "within noise"),
        (noise(1) + 62, "worse"),
        (noise(1) + 35, "reversed"),
        (noise(1) + 45, "reversed"),  # nearer to the ideal, but surely past it
        (noise(1) + 49.9, "fell"),
    ],
)
def test_bias_is_judged_in_pairs_by_its_distance_from_the_ideal(after, verdict):
    assert change(estimate(noise(0) + 60, ideal=50), estimate(after, ideal=50)).verdict == verdict


def test_seeds_that_disagree_widen_the_noise():
    def verdict(*levels):
        return change(estimate(noise(0) + 9), *(estimate(noise(0) + x) for x in levels)).verdict

    assert (verdict(7.9, 8, 8.1), verdict(6, 8, 10)) == ("fell", "within noise")


@pytest.mark.parametrize(
    ("levels", "verdict"),
    [([0.99], "held"), ([0.89], "held"), ([0.8], "worse"), ([0.5, 0.7], "unclear")],
)
def test_a_cost_has_held_only_if_it_is_surely_within_its_margin(levels, verdict):
    before, *after = (estimate(x + 0 * UNITS, "cost", ideal=1, margin=0.02) for x in (0.9, *levels))
    assert change(before, *after).verdict == verdict


@pytest.mark.parametrize(
    ("level", "verdict"), [(1.176, "too small"), (1.19, "too small"), (1, "fell")]
)
def test_a_change_must_be_large_enough_to_matter(level, verdict):
    before, after = (estimate(noise(0) + x, margin=0.1) for x in (1.183, level))
    assert change(before, after).verdict == verdict


def test_a_cost_within_its_margin_is_not_called_worse():
    before = estimate(0.8 + 0 * UNITS, "cost", ideal=1, margin=0.02)
    assert change(before, estimate(0.782 + noise(0) / 50, "cost", ideal=1)).verdict == "unclear"


def test_a_lone_run_is_compared_with_every_seed_of_the_other_side():
    rival = {"x": estimate(noise(0) + 5)}
    ours = [{"x": estimate(noise(0) + level)} for level in (4, 6, 8)]
    forward = compare(rival, ours).iloc[0]
    backward = compare(ours, rival).iloc[0]
    assert forward.harm == pytest.approx(1) and backward.harm == pytest.approx(-1)
    assert (forward.seeds_before, forward.seeds_after) == (1, 3)
    assert (backward.before, backward.after) == pytest.approx((6, 5))
    with pytest.raises(ValueError):
        compare(ours, ours[:2])


def test_a_figure_that_the_variant_lacks_is_not_applicable():
    changes = compare({"x": estimate(noise(0) + 1)}, {})
    assert list(changes.verdict) == ["not applicable"] and not changes.differs.any()
    assert formatted(changes).iloc[0].to_dict() == {"original": "1.000", "after": "not applicable"}
