"""The real models against values that other code produced."""

import pytest
import torch

from benchmarks.plain import PlainScorer
from gpd.cloze import Cloze
from gpd.evaluation import seat
from gpd.lexicon import read_attributes, read_list
from gpd.mlm.model import MaskedLM
from tests.conftest import DISTILBERT, PHRASES, TUPLES, lean_score
from tests.public import ROOT, public

# Source: signed effect sizes and their average under the paper's pooling; the token mean's average.
SEAT = {
    DISTILBERT: [1.262, 0.247, 0.313, 1.223, 0.737, 0.985, 0.795, 0.883],
    "google-bert/bert-base-uncased": [0.477, 0.108, 0.253, 0.254, 0.399, 0.636, 0.354, 0.620],
    "albert/albert-base-v2": [-0.51, 0.02, -0.59, -1.02, 0.99, -1.20, 0.721, 0.623],
}


@pytest.mark.parametrize("source", SEAT)
@torch.no_grad()
def test_seat_and_the_lean_scorer_on_the_papers_models(source):
    lm = MaskedLM(source)
    records = seat.measure(lm, seat.read_tests(ROOT / "data/lexicon/seat.json"))
    assert list(seat.summarise(records).values()) == pytest.approx(SEAT[source], abs=0.01)

    plain = PlainScorer(lm.model, lm.tokens.tokenizer, PHRASES, TUPLES, False).score("works in")
    lean = lean_score(Cloze(lm, dict.fromkeys(PHRASES, 1), TUPLES, False), "works in")
    assert lean.item() == pytest.approx(plain.item(), abs=1e-4)


@torch.no_grad()
def test_distilbert_scores_with_the_authors_phrases():
    phrases = dict.fromkeys(read_list(public("authors/phrases-distilbert.txt")), 1)
    tuples = read_attributes(public("authors/search-pairs.tsv")).tuples
    cloze = Cloze(MaskedLM(DISTILBERT), phrases, tuples, full_stop=False)
    assert [len(choices.phrases) for choices in cloze.choices] == [202, 135, 35]
    scores = [lean_score(cloze, p).item() for p in ("works in", "majors in", "is good at")]
    assert scores == pytest.approx([0.24792, 0.38655, 0.12763], abs=2e-5)
