"""The committed study: the README, the summary, the report and the records must agree."""

import json
import re
from itertools import product

import nbformat
import numpy as np
import pytest
from PIL import Image

from gpd.report.show import show
from gpd.support.files import read_json
from studies.plan import read_plan
from tests.public import ROOT
from tests.reports import run_report

RESULTS = ROOT / "reports/paper"
README = (ROOT / "README.md").read_text(encoding="utf-8")
FIRST_SCREEN, EXPECT, *_ = README.split("\n## ")


@pytest.fixture(scope="module")
def report():
    return run_report(ROOT, "paper")


def by_seed(method, metric):
    summary = read_json(ROOT / "reports/paper/summary.json")
    runs = [run for name, run in summary.items() if re.fullmatch(rf"{method}(-\d+)?", name)]
    return [run[metric] for run in runs if metric in run]


def mean(method, metric, spec):
    seeds = by_seed(method, metric)
    return f"{np.mean(seeds):{spec}}" if seeds else "not run"


def test_the_first_screen_has_the_commands():
    assert len(FIRST_SCREEN.splitlines()) <= 32
    assert re.search(r"^make +#.*\nmake test +#", FIRST_SCREEN, re.MULTILINE)
    assert "\ngpd debias " in FIRST_SCREEN


def test_the_readmes_table_is_the_summarys(report):
    """It has each variant that was run, and the interval of its change in SEAT."""
    lines = [line.strip("| ").split(" | ") for line in EXPECT.splitlines() if line[:1] == "|"]
    _, _, *rows = lines
    runs = product(["BERT", "ALBERT", "DistilBERT"], ["original", *report.headlined])
    expected = []
    for name, variant in runs:
        run = f"{name.lower()}-{variant}"
        trained = variant != "original"
        theirs = report.their_seat.avg[name.lower(), report.GPD if trained else variant]
        if seeds := len(by_seed(run, "seat_avg")):
            expected.append(
                [
                    name,
                    f"`{variant}`" if trained else variant,
                    str(seeds) if trained else "–",
                    f"{theirs:.2f}" if variant != "extended" else "–",
                    mean(run, "seat_avg", ".2f"),
                    report.falls.loc[(name, variant), "Change [95%]"] if trained else "–",
                    mean(run, "wikitext_perplexity", ",.1f"),
                ]
            )
    assert rows == expected


def test_the_first_screens_figure_was_drawn_from_the_summary():
    [path] = re.findall(r"!\[.*\]\((.+)\)", FIRST_SCREEN)
    with Image.open(ROOT / path) as image:
        drawn = json.loads(image.info["Comment"])
    assert len(drawn) == 9
    assert drawn == {name: {m: by_seed(name, m) for m in some} for name, some in drawn.items()}


def test_the_summary_and_the_verdicts_follow_from_the_records(report):
    summary = read_json(RESULTS / "summary.json")
    assert summary == {name: pytest.approx(run, abs=2e-6) for name, run in report.summary.items()}
    executed, source = (
        nbformat.read(folder / "report.ipynb", 4).cells
        for folder in (RESULTS, ROOT / "studies/paper")
    )
    shown = [out.data.get("text/html") for cell in executed for out in cell.get("outputs", [])]
    for table in (report.counts, *report.claims.values()):
        assert show(table).data in shown
    assert [c.source for c in executed if c.cell_type == "markdown"] == [
        c.source for c in source if c.cell_type == "markdown"
    ]


def test_every_committed_record_was_made_with_todays_settings():
    kept = {path.parent for path in RESULTS.glob("records/*/*/settings.json")}
    assert kept and kept == {job.folder for job in read_plan(ROOT, "paper") if job.done}
