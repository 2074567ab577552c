import pandas as pd
import pytest

from gpd.inputs.cases import parts
from gpd.inputs.lists import read_lists
from gpd.measures.suite import audit, describe, measure
from gpd.settings import read_params
from tests.conftest import inputs
from tests.public import ROOT

SEEN = pd.DataFrame(
    [
        ("seeds", "Equations"),
        ("phrases", "quantum physics"),
        ("phrases", "party"),
        ("phrases", "equation"),
        ("prompts", "often works as a"),
        ("filter templates", "The {word} is here."),
    ],
    columns=["source", "text"],
)


@pytest.mark.parametrize(
    ("text", "seen_in"),
    [
        ("equation", "seeds, phrases"),
        ("Physics", "phrases"),
        ("art", ""),
        ("physics party", ""),
        ("___ works as a ___.", "prompts"),
        ("The ___ is here.", "filter templates"),
        ("The ___ is there.", ""),
        (".*", ""),
    ],
)
def test_where_a_part_was_seen(text, seen_in):
    assert audit({"m": pd.DataFrame({"word": [text]})}, SEEN).seen_in.tolist() == [seen_in]


def test_shares_count_each_part_once():
    cases = [{"test": test, "word": ["party", "cat", "dog", "hen"]} for test in "ab"]
    cases.append({"test": "c", "word": "party", "name": "Amy"})
    assert describe(audit({"m": pd.DataFrame(cases)}, SEEN)) == "words 25%, names 0%"


def cases_of(split, *names):
    found = pd.concat(measure(name).load(inputs(split=split)) for name in names)
    return found.filter(["test", "word", "name", "template"]).reset_index(drop=True)


@pytest.mark.parametrize(("split", "other"), [("final", "tuning"), ("tuning", "final")])
def test_the_probes_are_held_out_from_the_shipped_lists_from_seat_and_from_each_other(split, other):
    probes = "held_out", "phrase_jsd", "knowledge", "balance"
    topics = read_params(ROOT / "params.yaml").topics.values()
    texts = [seed for topic in topics for seed in topic.seeds]
    for folder in ("candidates", "ready"):
        texts += [x for some in read_lists(ROOT / "data/lexicon" / folder).values() for x in some]
    texts += [*parts(cases_of("final", "seat")).text, *parts(cases_of(other, *probes)).text]
    audited = audit({"": cases_of(split, *probes)}, pd.DataFrame({"source": "x", "text": texts}))
    assert len(audited) > 200
    assert audited.text[audited.seen_in != ""].tolist() == []
