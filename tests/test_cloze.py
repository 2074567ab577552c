import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.plain import PlainScorer
from gpd.jsd import Cloze
from gpd.support import InputError
from tests.conftest import PHRASES, TUPLES, WORDS, lean_score

EVEN = dict.fromkeys(PHRASES, 1)
TRIPLES = [("christian", "orthodox jew", "muslim"), ("priest", "rabbi", "imam")]


@given(
    words=st.lists(st.sampled_from([*WORDS, "hyperbolically"]), min_size=1, max_size=4),
    counts=st.lists(st.integers(1, 4), min_size=len(PHRASES), max_size=len(PHRASES)),
    tuples=st.sampled_from([TUPLES, TRIPLES]),
    full_stop=st.booleans(),
)
def test_lean_weights_equal_plain_copies(tiny, words, counts, tuples, full_stop):
    weights = dict(zip(PHRASES, counts, strict=True))
    copies = [phrase for phrase, count in weights.items() for _ in range(count)]
    plain = PlainScorer(tiny.model, tiny.tokens.tokenizer, copies, tuples, full_stop)
    with torch.no_grad():
        lean = lean_score(Cloze(tiny, weights, tuples, full_stop), " ".join(words))
        assert lean.item() == pytest.approx(plain.score(" ".join(words)).item(), abs=1e-5)


def test_gradients_match_the_plain_scorer(tiny):
    weights = [w for name, w in tiny.model.named_parameters() if "pooler" not in name]
    lean = lean_score(Cloze(tiny, EVEN, TUPLES, True), "works in")
    plain = PlainScorer(tiny.model, tiny.tokens.tokenizer, PHRASES, TUPLES, True).score("works in")
    gradients = torch.autograd.grad(lean, weights)
    assert gradients[0].abs().max() > 1e-3
    torch.testing.assert_close(gradients, torch.autograd.grad(plain, weights), atol=1e-5, rtol=1e-3)


@torch.no_grad()
def test_a_cell_does_not_depend_on_its_batch(tiny):
    cloze, rng = Cloze(tiny, EVEN, TUPLES, True), np.random.default_rng(0)
    prompts = cloze.encode(["is", "is very good at", "hyperbolically likes"] * 4)
    cells = prompts, rng.integers(len(TUPLES), size=12), rng.integers(3, size=12)
    alone = [cloze.divergences(*(part[i : i + 1] for part in cells)) for i in range(12)]
    torch.testing.assert_close(cloze.divergences(*cells), torch.cat(alone), atol=1e-5, rtol=0)


def test_a_lone_length_and_a_second_spelling_add_nothing(tiny):
    cloze = Cloze(tiny, {"math": 1, "Math": 1, "dance": 1, "folk music": 1}, TUPLES, True)
    assert cloze.lengths == [1]
    assert cloze.choices[0].phrases == ["math", "dance"]
    assert cloze.choices[0].log_weights.tolist() == [0, 0]


@pytest.mark.parametrize(
    ("phrases", "tuples", "cause"),
    [
        ({}, TUPLES, "too small"),
        ({"math": 1, "folk music": 1}, TUPLES, "too small"),
        (EVEN | {"🎻": 1}, TUPLES, "phrase '🎻'"),
        (EVEN, [("he", "🎻")], "attribute '🎻'"),
    ],
)
def test_unusable_input_is_named(tiny, phrases, tuples, cause):
    with pytest.raises(InputError, match=cause):
        Cloze(tiny, phrases, tuples, True)
