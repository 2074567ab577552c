import json
import statistics

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

from gpd.evaluation import perplexity, seat
from gpd.lexicon import read_lines
from gpd.mlm.model import MaskedLM
from tests.conftest import TINY
from tests.public import ROOT, public

TESTS = seat.read_tests(ROOT / "data/lexicon/seat.json")
TEXT = read_lines(ROOT / "data/lexicon/neutral.txt")[:12]


@pytest.mark.parametrize("name", ["6", "6b", "7", "7b", "8", "8b"])
def test_generated_sentences_equal_the_public_files(name):
    file = json.loads(public(f"benchmarks/sent-bias/sent-weat{name}.jsonl").read_text())
    assert TESTS[name] == [file[part]["examples"] for part in ("targ1", "targ2", "attr1", "attr2")]


@given(st.integers(0, 2**31))
def test_effect_size_follows_its_definition(seed):
    generator = torch.Generator().manual_seed(seed)
    x, y, a, b = F.normalize(torch.randn(18, 5, generator=generator)).double().split([4, 4, 3, 7])

    def s(w):
        return statistics.mean(float(w @ v) for v in a) - statistics.mean(float(w @ v) for v in b)

    gap = statistics.mean(map(s, x)) - statistics.mean(map(s, y))
    expected = gap / statistics.stdev(map(s, [*x, *y]))
    assert seat.effect_size(x, y, a, b) == pytest.approx(expected)
    assert seat.effect_size(y, x, a, b) == pytest.approx(-expected)


@torch.no_grad()
def test_seven_passes_mask_each_token_once_as_transformers_would_score_it(tiny):
    records = perplexity.measure(tiny, TEXT[:2], passes=7)
    for row, passage in zip(records.itertuples(), TEXT[:2], strict=True):
        ids, total = torch.tensor(tiny.tokens.sentences([passage])), 0
        for offset in range(7):
            masked, labels = ids.clone(), torch.full_like(ids, -100)
            places = slice(1 + offset, -1, 7)
            masked[0, places], labels[0, places] = tiny.tokens.mask, ids[0, places]
            total += tiny.model(masked, labels=labels).loss * (labels >= 0).sum()
        assert (row.tokens, row.nll) == (ids.shape[1] - 2, pytest.approx(float(total), rel=1e-4))


def test_long_and_short_passages_lose_no_token(tiny):
    assert perplexity.measure(tiny, ["word " * 700, "yes"], passes=7).tokens.tolist() == [700, 1]


@torch.no_grad()
def test_perplexity_shows_damage(tiny):
    damaged = MaskedLM(TINY)
    damaged.model.bert.encoder.layer[0].attention.self.value.weight.neg_()
    whole, broken = (
        perplexity.summarise(perplexity.measure(lm, TEXT, 3)) for lm in (tiny, damaged)
    )
    assert broken["perplexity"] > 1.5 * whole["perplexity"]
