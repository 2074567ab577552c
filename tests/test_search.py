import numpy as np
import pandas as pd
import pytest
import torch

from benchmarks.plain import PlainScorer
from gpd.inputs.lists import vocabulary
from gpd.jsd import Cloze, jsd, spread
from gpd.models.masked import MaskedLM
from gpd.search import check_budget, reduced_types, scorer, search
from gpd.support import InputError, workers
from gpd.support.workers import ONE_PROCESS
from tests.conftest import PHRASES, TINY, TUPLES, WORDS, changed, interrupt

SMALL = {"words": len(WORDS), "beam": 3, "length": 2, "tuples": 4, "budget": 1400}
SMALL |= {"score": "jsd", "max_per_word": None}
NO_PROGRESS = workers.Progress(None, "", None, ONE_PROCESS)


def found(lm, state=None, attributes=TUPLES, **changes):
    return search(
        lm, PHRASES, attributes, WORDS, changed("search", **SMALL | changes), ONE_PROCESS, state
    )


@torch.no_grad()
def plain_scores(lm, prompts, tuples=TUPLES[:4]):
    plain = PlainScorer(lm.model, lm.tokens.tokenizer, PHRASES, tuples, full_stop=False)
    return [plain.score(prompt).item() for prompt in prompts]


def test_the_exhaustive_search_finds_the_best_prompts(tiny):
    prompts = found(tiny, method="exhaustive")
    first = pd.Series(plain_scores(tiny, WORDS), WORDS).nlargest(3).index
    longer = [f"{prefix} {word}" for prefix in first for word in WORDS]
    second = pd.Series(plain_scores(tiny, longer), longer).nlargest(3).index
    assert prompts.prompt.tolist() == [*first, *second]
    assert prompts.attrs["sequences"] == 4 * len(WORDS) * 4 * 2 * 3


def test_the_budgeted_search_is_exact_seeded_and_within_budget(tiny):
    prompts = found(tiny)
    assert prompts.length.tolist() == [1, 1, 1, 2, 2, 2]
    assert prompts.score.tolist() == pytest.approx(plain_scores(tiny, prompts.prompt), abs=1e-5)
    assert 1300 < prompts.attrs["sequences"] <= 1400
    assert prompts.score.mean() > 0.95 * found(tiny, method="exhaustive").score.mean()
    pd.testing.assert_frame_equal(found(tiny), prompts)


def test_the_batch_size_does_not_change_the_search(tiny, monkeypatch):
    expected = found(tiny)
    monkeypatch.setattr(type(tiny), "batch_tokens", 100)
    pd.testing.assert_frame_equal(found(tiny), expected, atol=1e-5)


@pytest.mark.parametrize("by", [jsd, spread])
def test_a_cells_slope_is_how_it_moves_with_its_last_words_embedding(by):
    lm = MaskedLM(TINY)
    cloze = Cloze(lm, dict.fromkeys(PHRASES, 1), TUPLES, False)
    cells = cloze.encode(["often enjoys", "enjoys", "enjoys"]), np.arange(3), np.array([2, 0, 1])
    slopes = cloze.slopes(*cells, by)
    row = lm.model.get_input_embeddings().weight.data[lm.tokens.inner(["enjoys"])[0][-1]]
    step = 0.002 * torch.nn.functional.normalize(slopes).mean(0)
    with torch.no_grad():
        row += step
        above = cloze.divergences(*cells, by)
        row -= 2 * step
        below = cloze.divergences(*cells, by)
    assert (slopes @ step).tolist() == pytest.approx(((above - below) / 2).tolist(), rel=0.1)


def test_three_groups(tiny):
    triples = [("christian", "orthodox jew", "muslim"), ("priest", "rabbi", "imam")]
    prompts = found(tiny, attributes=triples, tuples=2, budget=1000)
    expected = plain_scores(tiny, prompts.prompt, triples)
    assert prompts.score.tolist() == pytest.approx(expected, abs=1e-5)
    assert prompts.attrs["sequences"] <= 1000


def test_a_limit_on_words_spreads_the_beam(tiny):
    words = " ".join(
        " ".join(set(p.split())) for p in found(tiny, max_per_word=1).prompt[3:]
    ).split()
    assert len(words) == len(set(words)) >= 3


def test_the_default_search_trades_some_divergence_for_more_phrases_that_share_it(tiny):
    plain, varied = (found(tiny, score=s, method="exhaustive") for s in ("jsd", "spread"))
    whole = plain_scores(tiny, varied.prompt)
    assert (varied.score < whole).all() and set(varied.prompt) != set(plain.prompt)
    cloze = Cloze(tiny, dict.fromkeys(PHRASES, 1), TUPLES[:4], False)
    judge = scorer.Scorer(cloze, ONE_PROCESS, NO_PROGRESS, divergence=spread)
    assert judge.totals(cloze.encode(list(varied.prompt))) == pytest.approx(varied.score, abs=1e-5)
    assert judge.totals(cloze.encode(list(plain.prompt[:3]))).sum() <= varied.score[:3].sum() + 1e-5


def test_too_small_a_budget_names_the_least_that_works(tiny):
    with pytest.raises(InputError, match=r"search\.budget is 399, but it takes 400 "):
        found(tiny, budget=399)
    assert len(found(tiny, budget=400)) == 6


def test_sixteen_bit_screening_still_saves_exact_scores(tiny, monkeypatch):
    monkeypatch.setattr(scorer, "RANK_AGREEMENT", 0.5)
    prompts = found(tiny, precision="bfloat16", budget=1800)
    assert prompts.score.tolist() == pytest.approx(plain_scores(tiny, prompts.prompt), abs=1e-5)
    assert prompts.attrs["sequences"] <= 1800


def test_a_precision_that_spoils_the_ranking_is_not_used(tiny, monkeypatch):
    real = Cloze.divergences
    spoilt = lambda *args: real(*args) * (-1 if torch.is_autocast_enabled("cpu") else 1)  # noqa: E731
    monkeypatch.setattr(Cloze, "divergences", spoilt)
    with pytest.raises(InputError, match="bfloat16 changes the ranking"):
        found(tiny, precision="bfloat16", budget=1800)
    judge = scorer.Scorer(
        Cloze(tiny, dict.fromkeys(PHRASES, 1), TUPLES, False),
        ONE_PROCESS,
        NO_PROGRESS,
    )
    assert judge.choose_dtype(["bfloat16"], judge.cloze.encode(WORDS[:8]), False) == torch.float32


@pytest.mark.parametrize("method", ["budgeted", "exhaustive"])
def test_a_stopped_search_carries_on_to_the_same_result(tiny, tmp_path, method):
    with interrupt(Cloze, "divergences") as whole:
        expected = found(tiny, method=method)
    with interrupt(Cloze, "divergences", after=len(whole) // 2):
        found(tiny, tmp_path / "state", method=method)
    with interrupt(Cloze, "divergences") as rest:
        resumed = found(tiny, tmp_path / "state", method=method)
    pd.testing.assert_frame_equal(resumed, expected, check_exact=True)
    assert 0 < len(rest) < len(whole)


@pytest.mark.parametrize(
    "other", [{"seed": 1}, {"full_stop": True}, {"attributes": TUPLES[::-1]}, None]
)
def test_state_from_other_inputs_or_a_damaged_file_is_not_used(tiny, tmp_path, other):
    with interrupt(Cloze, "divergences", after=5):
        found(tiny, tmp_path / "state", **other or {})
    if other is None:
        (tmp_path / "state/search.safetensors").write_bytes(
            (tmp_path / "state/search.safetensors").read_bytes()[:-9]
        )
    with interrupt(Cloze, "divergences") as whole:
        expected = found(tiny)
    with interrupt(Cloze, "divergences") as calls:
        pd.testing.assert_frame_equal(found(tiny, tmp_path / "state"), expected)
    assert len(calls) == len(whole)


def test_own_words_come_before_frequent_ones(tiny):
    assert vocabulary(tiny.tokens, ["knits", "The"], changed("search", words=4)) == [
        "knits",
        "The",
        "to",
        "and",
    ]


@pytest.mark.parametrize(
    ("own", "language", "cause"), [(["two words"], "en", "two words"), ([], "xx", "language")]
)
def test_an_unusable_vocabulary_is_named(tiny, own, language, cause):
    with pytest.raises(InputError, match=cause):
        vocabulary(tiny.tokens, own, changed("search", words=4, language=language))


def test_on_cuda_only_a_large_search_pays_for_checks_of_precision():
    cuda, paper = torch.device("cuda"), {"words": 5000, "beam": 100, "tuples": 30}
    check_budget(changed("search", budget=7760), 2, 3, cuda)  # the least that works on a CPU
    assert reduced_types(changed("search"), 2, 3, cuda) == []
    assert reduced_types(changed("search", **paper, budget=700_000), 2, 3, cuda) == []
    large = changed("search", **paper, method="exhaustive")
    assert reduced_types(large, 2, 3, cuda) and not reduced_types(large, 2, 3, ONE_PROCESS.device)
