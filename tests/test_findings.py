"""What the report and the cards say of the paper's method, and of its weights."""

from types import SimpleNamespace

import pytest

from gpd.measures.verdict import Change
from gpd.report import findings, prose
from gpd.report.results import Results
from gpd.settings import Variant
from tests.test_verdict import estimate, noise


def comparison(runs):
    change = Change(estimate(noise(0), margin=0.05), [estimate(values) for values in runs])
    return SimpleNamespace(changes={"pronoun_gap": change})


def weighting(shift, luck=0.01):
    """Three seeds, whose test items differ far more than the two variants do."""
    unweighted = [5 + seed / 3 + noise(0) for seed in range(3)]
    weighted = [old + shift + luck * noise(seed + 1) for seed, old in enumerate(unweighted)]
    table = findings.contrast(comparison(weighted), comparison(unweighted))
    params = SimpleNamespace(seeds=[0, 1, 2])
    results = SimpleNamespace(weighting={"m": table}, params=params, headline=Results.headline)
    return table.loc["pronoun_gap"], prose.weighting(results).data


@pytest.mark.parametrize(
    ("shift", "said", "heading"),
    [(-0.1, "is better on", "improves"), (0.1, "is worse on", "worsens")],
)
def test_pairing_finds_a_difference_far_smaller_than_the_spread_of_items_and_seeds(
    shift, said, heading
):
    row, text = weighting(shift)
    assert row.difference == pytest.approx(shift) and row.low < shift < row.high
    assert row.differs and said in text and f"phrases {heading} " in text


@pytest.mark.parametrize(("shift", "luck"), [(0.06, 1.0), (0.01, 0.001)])
def test_noise_or_a_trifle_is_called_no_difference(shift, luck):
    row, text = weighting(shift, luck)
    assert not row.differs and "do not differ" in text and "does not change" in text


def test_only_the_papers_method_is_said_to_unlearn_facts():
    change = SimpleNamespace(before=SimpleNamespace(value=0.8), values=0.6 + noise(0))
    both = SimpleNamespace(changes={"knowledge": change}, verdict=lambda: {"Rest": ""})
    cost, _ = findings.verdict(both, Variant(like="unweighted")).values()
    assert "a queen is “she”" in cost and "from 0.80 to 0.60" in cost
    assert findings.verdict(both, Variant(like="extended")) == {"Rest": ""}
    both.changes = {}
    cost, _ = findings.verdict(both, Variant(like="weighted")).values()
    assert "unlearns facts" in cost and "queen" not in cost
