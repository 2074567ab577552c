"""The committed study: the README, the summary, the report and the records must agree."""

import json
import re

import nbformat
import numpy as np
import pytest
from PIL import Image

from gpd.report import paper
from gpd.report.text import show
from gpd.support.files import read_json
from studies.paper import claims
from studies.paper.results import Results
from tests.public import ROOT

README = (ROOT / "README.md").read_text(encoding="utf-8")
FIRST_SCREEN, EXPECT, *_ = README.split("\n## ")
COLUMNS = [
    (metric, variant, spec)
    for metric, spec in (("seat_avg", ".2f"), ("wikitext_perplexity", ",.1f"))
    for variant in ("original", "weighted", "extended")
]


@pytest.fixture(scope="module")
def results():
    return Results(ROOT)


def by_seed(method, metric):
    summary = read_json(ROOT / "reports/paper/summary.json")
    runs = [run for name, run in summary.items() if re.fullmatch(rf"{method}(-\d+)?", name)]
    return [run[metric] for run in runs if metric in run]


def test_the_first_screen_has_the_commands():
    assert len(FIRST_SCREEN.splitlines()) <= 32
    assert re.search(r"^make +#.*\nmake test +#", FIRST_SCREEN, re.MULTILINE)
    assert "\ngpd debias " in FIRST_SCREEN


def test_the_readmes_table_is_the_summarys(results):
    lines = [line.strip("| ").split(" | ") for line in EXPECT.splitlines() if line[:1] == "|"]
    header, _, *rows = lines
    assert all(v in cell for (_, v, _), cell in zip(COLUMNS, header[2:], strict=True))
    assert [row[0] for row in rows] == ["BERT", "ALBERT", "DistilBERT"]
    for name, published, *cells in rows:
        theirs = paper.seat(results.source(name.lower()))["General Phrase Debiaser"][-1]
        assert published == f"{theirs:.2f}"
        found = [(by_seed(f"{name.lower()}-{v}", metric), spec) for metric, v, spec in COLUMNS]
        assert cells == [f"{np.mean(x):{spec}}" if x else "not run" for x, spec in found]


def test_the_first_screens_figure_was_drawn_from_the_summary():
    [path] = re.findall(r"!\[.*\]\((.+)\)", FIRST_SCREEN)
    with Image.open(ROOT / path) as image:
        drawn = json.loads(image.info["Comment"])
    assert len(drawn) == 9
    assert drawn == {name: {m: by_seed(name, m) for m in some} for name, some in drawn.items()}


def test_the_summary_and_the_verdicts_follow_from_the_records(results):
    summary = read_json(results.folder / "summary.json")
    assert summary == {name: pytest.approx(run, abs=2e-6) for name, run in results.summary.items()}
    executed, source = (
        nbformat.read(folder / "report.ipynb", 4).cells
        for folder in (results.folder, ROOT / "studies/paper")
    )
    shown = [out.data.get("text/html") for cell in executed for out in cell.get("outputs", [])]
    for table in (claims.in_short, *claims.CLAIMS.values()):
        assert show(table(results)).data in shown
    assert [c.source for c in executed if c.cell_type == "markdown"] == [
        c.source for c in source if c.cell_type == "markdown"
    ]


def test_every_committed_record_was_made_with_todays_settings(results):
    kept = {path.parent for path in results.folder.glob("records/*/*/settings.json")}
    assert kept and kept == {job.folder for job in results.jobs if job.done}
