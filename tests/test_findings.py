"""What the report and the cards say of the paper's method, and of its weights."""

import pytest

from gpd.measures.results import compare
from gpd.report.card import verdicts
from gpd.settings import Variant
from tests.test_answer import REPORT
from tests.test_verdict import estimate, noise

NATURE = "What this method costs by its nature"


def weighting(shift, luck=0.01):
    """Three seeds, whose test items differ far more than the two variants do."""
    unweighted = [5 + seed / 3 + noise(0) for seed in range(3)]
    weighted = [old + shift + luck * noise(seed + 1) for seed, old in enumerate(unweighted)]
    sides = (
        [{"gap": estimate(values, margin=0.05)} for values in seeds]
        for seeds in (unweighted, weighted)
    )
    table = compare(*sides).set_index("metric")
    row = table.loc["gap"]
    words = REPORT.in_words("m", "unweighted", table, "gap")
    return row, " ".join([REPORT.weighting([row]), *words])


@pytest.mark.parametrize(
    ("shift", "said", "heading"),
    [(-0.1, "is better on", "improves"), (0.1, "is worse on", "worsens")],
)
def test_pairing_finds_a_difference_far_smaller_than_the_spread_of_items_and_seeds(
    shift, said, heading
):
    row, text = weighting(shift)
    assert row.harm == pytest.approx(shift) and row.low < shift < row.high
    assert row.differs and said in text and f"phrases {heading} " in text
    assert f"difference in harm, weighted less unweighted, is {shift:+.3f}" in text


@pytest.mark.parametrize(("shift", "luck"), [(0.06, 1.0), (0.01, 0.001)])
def test_noise_or_a_trifle_is_called_no_difference(shift, luck):
    row, text = weighting(shift, luck)
    assert not row.differs and "do not differ" in text and "does not change" in text


def ability(metric, before, after):
    return compare(*({metric: estimate(x + noise(0), "cost", margin=0.1)} for x in (before, after)))


def test_only_the_papers_method_is_said_to_unlearn_facts():
    changes = ability("knowledge", 0.8, 0.6)
    (heading, cost), *rest = verdicts(changes, Variant(like="unweighted")).items()
    assert heading == NATURE and "a queen is “she”" in cost and "from 0.80 to 0.60" in cost
    assert verdicts(changes, Variant(like="extended")) == dict(rest) == verdicts(changes)
    cost = verdicts(ability("perplexity", 8, 8), Variant(like="weighted"))[NATURE]
    assert "unlearns facts" in cost and "queen" not in cost


@pytest.mark.parametrize(("after", "collapsed"), [(0.25, True), (3.0, False)])
def test_an_entropy_that_held_says_if_it_collapsed_on_the_runs_own_phrases(after, collapsed):
    own = {"entropy_before": 3.17, "entropy_after": after}
    held = verdicts(ability("phrase_entropy", 2, 2), None, own)["Abilities that held"]
    assert "2.000 → 2.000" in held
    assert ("own phrases it collapsed, from 3.17 to 0.25" in held) == collapsed
