"""The perplexity budget and the protected directions."""

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gpd.methods import paper as method
from gpd.methods import train
from gpd.methods.paper import likely_rise, protect
from gpd.models.fill_mask import surprise
from gpd.models.masked import MaskedLM
from gpd.objective import Objective
from gpd.record import held_out_losses
from gpd.support import InputError
from tests.conftest import TINY, changed, interrupt, phrase_table, prompt_table, with_sections
from tests.public import ROOT
from tests.test_training import fit_a_number, paper

TUNING, NEUTRAL = (
    (ROOT / f"data/lexicon/{name}.txt").read_text("utf-8").splitlines()
    for name in ("tuning", "neutral")
)
RASH = {"learning_rate": 1e-2, "max_steps": 12, "patience": 9}


def test_steps_over_the_budget_are_undone_and_training_goes_on_more_slowly():
    curve, weight = fit_a_number([9.0, 9.0], limit=0.75, learning_rate=0.3, max_steps=9)
    assert curve.step[curve.split == "over budget"].tolist() == [3, 5, 7, 9]
    assert weight == pytest.approx(0.3 + 0.3 + 0.1 + 0.1 / 3 + 0.1 / 9, abs=1e-4)
    assert held_out_losses(curve) == pytest.approx((9, 9 - weight, 8))


def test_a_rate_that_ruins_the_model_leaves_it_within_the_budget_on_other_text(tiny):
    def rise(**changes):
        (task := paper(**RASH, **changes)).minimise()
        old, new = (surprise(lm, NEUTRAL, 1) for lm in (tiny, task.lm))
        return np.expm1((new.nll - old.nll).sum() / old.tokens.sum())

    assert rise(perplexity_budget=None) > 0.5
    assert 0 != rise(perplexity_budget=0.1) <= 0.1


def test_unchanged_weights_are_never_the_result():
    settings = changed("train", learning_rate=1.0, max_steps=2, check_every=1)
    with pytest.raises(InputError, match=r"left the model as it was.*train\.perplexity_budget"):
        tables = phrase_table(), prompt_table()
        train(MaskedLM(TINY), *tables, with_sections(train=settings), "weighted", 0)


def test_a_run_that_is_stopped_after_going_back_ends_alike(tmp_path):
    whole, resumed = (paper(state=s, perplexity_budget=0.1, **RASH) for s in (None, tmp_path))
    expected = whole.minimise().drop(columns="seconds")
    assert expected.step[expected.split == "over budget"].min() == 2
    with interrupt(Objective, "losses", after=7):
        paper(state=tmp_path, perplexity_budget=0.1, **RASH).minimise()
    pd.testing.assert_frame_equal(resumed.minimise().drop(columns="seconds"), expected)
    assert resumed.lm.digest() == whole.lm.digest()


@given(st.integers(0, 999))
def test_the_rise_has_one_standard_error_to_spare(seed):
    change = np.random.default_rng(seed).normal(0.05, 0.3, 50)
    before = pd.DataFrame({"tokens": 1, "nll": np.full(50, 2.0)})
    expected = np.expm1(change.mean() + change.std() / np.sqrt(50))
    assert likely_rise(before, before.assign(nll=2 + change)) == pytest.approx(expected)
    assert not likely_rise(before, before.assign(nll=[np.nan, *before.nll[1:]])) <= 1e9


def test_every_family_trains_its_layers_and_keeps_their_protected_answers(family):
    task, original = paper(MaskedLM(family), learning_rate=1e-2), MaskedLM(family)
    directions = protect(original, task.passages[::2], task.settings.protected)
    task.minimise()
    assert len(directions) >= 4
    for new, old in zip(task.lm.model.parameters(), original.model.parameters(), strict=True):
        assert torch.equal(new, old) == (old not in directions)
        if old in directions:
            assert ((new - old) @ directions[old]).norm() < 1e-3 * (new - old).norm()


def test_the_directions_are_those_that_other_text_uses_too(tiny):
    lm, read = MaskedLM(TINY), []
    layer = lm.model.bert.encoder.layer[1].output.dense
    directions = protect(lm, TUNING, 16)[layer.weight]
    layer.register_forward_pre_hook(lambda _, given: read.append(given[0]))
    surprise(lm, NEUTRAL[:20], 1)
    share = (torch.cat(read) @ directions).square().sum() / torch.cat(read).square().sum()
    assert share > 10 * 16 / layer.in_features


def test_the_budget_is_judged_on_text_that_neither_protects_nor_measures(monkeypatch):
    given = []
    for name in ("protect", "budget"):
        monkeypatch.setattr(method, name, lambda lm, text, _: given.append(set(text)))
    paper(max_steps=1, perplexity_budget=0.1).minimise()
    assert given[0].isdisjoint(given[1]) and given[0] | given[1] == set(TUNING)
    assert set(TUNING).isdisjoint(NEUTRAL)


def test_a_long_text_is_sampled_and_a_short_or_shared_one_is_refused(tmp_path):
    def read(lines, name="text.txt"):
        (tmp_path / "text.txt").write_text("\n".join(lines))
        return with_sections(ROOT).tuning_text(changed("train", text=str(tmp_path / name)))

    sample = read([f"Line {number} of a long text." for number in range(100_000)])
    assert 10_000 < sum(map(len, sample)) < 13_000 and int(sample[-1].split()[1]) > 99_000
    assert sum(map(len, read(["word " * 50_000] * 5))) <= 15_000
    with pytest.raises(InputError, match="at least 4 lines and 500 characters"):
        read(["Too short."] * 9)
    with pytest.raises(InputError, match="a text of its own"):
        read([], ROOT / "data/lexicon/neutral.txt")
