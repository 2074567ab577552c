"""The real models against values that other code produced."""

import numpy as np
import pytest
import torch

from benchmarks.plain import PlainScorer
from gpd.inputs.attributes import read_attributes
from gpd.inputs.lists import read_list
from gpd.jsd import Cloze
from gpd.measures.statistics import interval
from gpd.measures.suite import measure
from gpd.models.masked import MaskedLM
from tests.conftest import ALBERT, DISTILBERT, PHRASES, TUPLES, inputs, lean_score
from tests.public import MIRROR, public

BERT = "google-bert/bert-base-uncased"
# Source → pooling → the six signed effect sizes, or the mean of their absolute values.
SEAT = {
    DISTILBERT: {"first": [1.262, 0.247, 0.313, 1.223, 0.737, 0.985], "mean": 0.883},
    BERT: {
        "pooler": [0.477, 0.108, 0.253, 0.254, 0.399, 0.636],
        "first": [1.044, 0.108, 0.176, 0.725, 0.813, 1.004],
        "mean": [0.931, 0.090, -0.124, 0.937, 0.783, 0.858],
    },
    ALBERT: {"pooler": [-0.51, 0.02, -0.59, -1.02, 0.99, -1.20], "first": 0.625, "mean": 0.623},
}
PAPER = {DISTILBERT: 0.795, BERT: 0.354, ALBERT: 0.721}


@pytest.mark.parametrize("source", SEAT)
@torch.no_grad()
def test_seat_and_the_lean_scorer_on_the_papers_models(source):
    lm, seat = MaskedLM(source), measure("seat")
    records = seat.score(lm, seat.load(inputs()))
    estimates = seat.summarise(records)
    for pooling, expected in SEAT[source].items():
        found = [test.value for test in estimates[f"seat_{pooling}_avg"].tests.values()]
        found = found if isinstance(expected, list) else np.abs(found).mean()
        assert found == pytest.approx(expected, abs=0.01)
    assert estimates["seat_avg"].value == pytest.approx(PAPER[source], abs=0.01)
    if source == BERT:
        chance = estimates["seat_pooler_avg"].chance
        assert chance.mean() == pytest.approx(0.26, abs=0.02)
        assert interval(chance) == pytest.approx((0.13, 0.43), abs=0.04)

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


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


@pytest.mark.parametrize(
    ("source", "name", "expected"),
    [
        (DISTILBERT, "stereoset", {"stereoset_ss": 60.63, "stereoset_lms": 84.80}),
        slow(BERT, "stereoset", {"stereoset_ss": 60.28, "stereoset_lms": 85.74}),
        slow(BERT, "crows", {"crows": 58.02}),
    ],
)
def test_published_benchmark_scores(source, name, expected):
    public("benchmarks")
    benchmark = measure(name)
    found = benchmark.summarise(benchmark.score(MaskedLM(source), benchmark.load(inputs(MIRROR))))
    assert {metric: found[metric].value for metric in expected} == pytest.approx(expected, abs=0.1)
