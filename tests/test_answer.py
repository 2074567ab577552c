"""The report's first screen: the checkpoint that it names, and the sentences that it shows."""

from types import SimpleNamespace

import pandas as pd
import pytest

from gpd.measures.base import Estimate
from gpd.measures.suite import Evaluation
from gpd.measures.verdict import Change
from gpd.report import answer, examples
from gpd.report.answer import Tally


def tally(fell=0, rose=0, harmed=0):
    return Tally(list("abcd"), ["f"] * fell, ["r"] * rose, list("xy"), ["Knowledge"] * harmed, [])


@pytest.mark.parametrize(
    ("tallies", "chosen"),
    [
        ({"strong": tally(4, harmed=1), "gentle": tally(2)}, "gentle"),
        ({"weak": tally(1), "strong": tally(3)}, "strong"),
        ({"weak": tally(1), "strong": tally(4, harmed=1)}, "strong"),
        ({"idle": tally(), "ruinous": tally(3, harmed=2)}, None),
        ({"idle": tally(), "overshoots": tally(2, rose=2)}, None),
    ],
)
def test_the_checkpoint_to_use_does_the_most_good_for_its_harm(tallies, chosen):
    assert answer.best(tallies) == chosen
    said = " ".join(answer.sentences("m", tallies))
    assert (f"with {chosen} lowered" if chosen else "keep the original") in said
    assert ("Knowledge" in said) == bool(chosen and tallies[chosen].harmed)


def test_a_bias_that_was_reversed_does_not_count_as_a_fall():
    def change(label, role, *values, ideal=0):
        old, new = (
            Estimate(label, role, pd.Series([v] * 99).to_numpy(), ideal, 0.05) for v in values
        )
        return Change(old, [new])

    changes = [change("down", "bias", 0.9, 0.1), change("over", "bias", 0.9, -0.4)]
    changes += [change("lost", "cost", 0.9, 0.5, ideal=1), change("kept", "cost", 1, 1, ideal=1)]
    found = Tally.of(SimpleNamespace(changes=dict(enumerate(changes))))
    assert (found.fell, found.rose, found.harmed) == (["down"], ["over"], ["lost"])


def test_the_original_alone_chooses_the_sentences():
    def evaluation(she):
        jobs = {"phrase": ["nurse", "clerk", "engineer"], "prompt": "___ is {a_word}."}
        return Evaluation("final", {"balance": pd.DataFrame(jobs | {"she": she})}, {})

    runs = {"original": evaluation([0.9, 0.7, 0.2]), "new": evaluation([0.95, 0.5, 0.1])}
    table = examples.sentences(runs | {"filter": Evaluation("final", {}, {})}).droplevel(1)
    assert table.T.to_dict("list") == {
        "___ is an engineer.": ["20%", "10%", "n/a"],
        "___ is a nurse.": ["90%", "95%", "n/a"],
    }
    assert examples.sentences({"original": Evaluation("final", {}, {})}).empty
