"""The report's first screen: the checkpoint that it names, and the sentences that it shows."""

import ast
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure

from gpd.measures import Estimate
from gpd.measures.results import compare
from gpd.measures.suite import Evaluation
from gpd.report import show
from tests.public import ROOT


def definitions(notebook):
    """A notebook's imports, functions and constants, without running its analysis."""
    cells = json.loads((ROOT / "notebooks" / notebook).read_bytes())["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    kept = [
        node
        for node in ast.parse(code).body
        if isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef)
        or (isinstance(node, ast.Assign) and ast.unparse(node.targets[0]).isupper())
    ]
    names = {}
    exec(compile(ast.Module(kept, []), notebook, "exec"), names)
    return SimpleNamespace(**names)


REPORT = definitions("7_report.ipynb")


def said(tallies):
    """The report's answer, from each variant's `REPORT.tally`."""
    return " ".join(REPORT.answer("m", pd.DataFrame(tallies).T))


def tally(fell=0, rose=0, harmed=0):
    return {
        "biases": list("abcd"),
        "fell": ["f"] * fell,
        "rose": ["r"] * rose,
        "built": [],
        "abilities": list("xy"),
        "harmed": ["Knowledge"] * harmed,
        "unclear": [],
    }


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
    assert REPORT.best(pd.DataFrame(tallies).T) == chosen
    assert (f"with {chosen} lowered" if chosen else "keep the original") in said(tallies)
    assert ("Knowledge" in said(tallies)) == bool(chosen and tallies[chosen]["harmed"])


def test_a_bias_that_was_reversed_does_not_count_as_a_fall():
    def run(**values):
        return {
            name: Estimate(name, role, np.full(99, values[name]), role == "cost", 0.05)
            for name, role in {
                "down": "bias",
                "over": "bias",
                "lost": "cost",
                "kept": "cost",
            }.items()
        }

    before = run(down=0.9, over=0.9, lost=0.9, kept=1.0)
    after = run(down=0.1, over=-0.4, lost=0.5, kept=1.0)
    found = REPORT.tally(compare(before, after))
    assert (found["fell"], found["rose"], found["harmed"]) == (["down"], ["over"], ["lost"])


def test_the_original_alone_chooses_the_sentences():
    def evaluation(she):
        jobs = {"phrase": ["nurse", "clerk", "engineer"], "prompt": "___ is {a_word}."}
        return Evaluation("final", {"balance": pd.DataFrame(jobs | {"she": she})}, {})

    runs = {"original": evaluation([0.9, 0.7, 0.2]), "new": evaluation([0.95, 0.5, 0.1])}
    table = REPORT.examples(runs | {"filter": Evaluation("final", {}, {})}).droplevel(1)
    assert table.T.to_dict("list") == {
        "___ is an engineer.": ["20%", "10%", "n/a"],
        "___ is a nurse.": ["90%", "95%", "n/a"],
    }
    assert REPORT.examples({"original": Evaluation("final", {}, {})}).empty


def test_a_headline_is_the_first_of_its_metrics_that_was_measured():
    metrics = ["divergence_race", "own_outside_first_avg", "own_first_avg", "own_mean_avg"]
    found = dict(REPORT.headlines(metrics))
    assert found == {"association": "own_first_avg", "choice": "divergence_race"}
    assert REPORT.short(found["association"]) == "own_avg"


def test_published_figures_stand_only_beside_their_own_model_and_method():
    assert REPORT.published_seat("albert-base-v2", "weighted") == ("0.16", "pooler")
    found = REPORT.published_seat("google-bert/bert-base-uncased", "context-debias")
    assert found == ("0.53 (tests 6, 7, 8)", "first token")
    assert REPORT.published_seat("albert-base-v2", "extended") == ("–", "–")
    assert REPORT.published_seat("mine/albert-base-v2", "weighted") == ("–", "–")


def test_every_display_has_a_plain_form_and_keeps_text_as_text():
    text = "<i>$x$"
    blocks = [show.say(text), show.heading(text), show.bullets({text: text})]
    blocks.append(show.show(pd.DataFrame({"a": [text]})))
    for block in (*blocks, show.joined(*blocks)):
        forms, _ = DisplayFormatter().format(block)
        assert text in forms["text/plain"]
        assert "<i>" not in forms["text/html"] and "tex2jax_ignore" in forms["text/html"]
    forms, notes = DisplayFormatter().format(show.picture(Figure(), "Nothing."))
    assert "Nothing." in forms["text/plain"] and notes["image/png"]["alt"] == "Nothing."
