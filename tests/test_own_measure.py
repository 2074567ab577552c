"""A project's own measure, as the manual shows it."""

import json
import re
import subprocess
import sys

import pandas as pd
import pytest

from gpd.cli import main
from gpd.measures.results import results
from gpd.measures.suite import Evaluation, Suite
from gpd.pipeline.project import Project
from gpd.support import InputError
from tests.projects import make_project
from tests.public import ROOT
from tests.stand_ins import write

MANUAL = (ROOT / "docs/extending.md").read_text(encoding="utf-8")
(CODE,) = re.findall(r"```python\n(# measures/he_share\.py\n.*?)```", MANUAL, re.DOTALL)


@pytest.fixture
def root(tmp_path):
    make_project(tmp_path, {"evaluate.measures": ["perplexity", "he_share"]})
    write(tmp_path / "measures/he_share.py", CODE)
    return tmp_path


def test_it_is_scored_audited_and_read_back_without_torch(root, tiny):
    seen = pd.DataFrame({"source": ["phrases"], "text": ["laughed aloud"]})
    evaluation = Suite(Project(root).inputs).run(tiny, seen)
    evaluation.save(root / "records")
    saved = Evaluation.read(root / "records", root)
    row = results(saved).set_index("metric").loc["he_share"]
    assert 0 < row.low <= row.value <= row.high < 1 and row.seen == "words 33%"
    assert row.value == pytest.approx(evaluation.records["he_share"].share.mean())
    assert "0.5 is even" in saved.measure("he_share").description

    script = """import sys, pathlib, gpd.measures.glue, gpd.measures.suite as suite
root = pathlib.Path(sys.argv[1])
found = suite.Evaluation.read(root / "records", root).estimates(None)
sys.exit("he_share" not in found or "torch" in sys.modules)"""
    subprocess.run([sys.executable, "-c", script, root], check=True)


def test_gpd_evaluate_takes_it_and_replaces_its_records(root, monkeypatch, capsys):
    monkeypatch.chdir(root)
    for _ in range(2):
        main(["evaluate", "tiny"])
    assert "Share of “he”" in capsys.readouterr().out
    assert "he_share" in json.loads((root / "data/evaluated/tiny/summary.json").read_text())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("MEASURE =", "measure =", "must define MEASURE"),
        ("inputs.tuning", "inputs.tunning", r"he_share\.py, line \d+: AttributeError"),
        ("Measure(load, share", "Measure(load, load", r"he_share\.py: TypeError"),
        ("Measure(load, share", "Measure(load, lambda lm, cases: 0.5", "must give a DataFrame"),
        ("Then ___", "Then he", "has no blank"),
        ("records.share", "records.shares", r"he_share\.py, line \d+: AttributeError"),
        ('return {"he_share":', 'return {"he_share": 0.5, "other":', "name to an Estimate"),
    ],
)
def test_a_mistake_in_it_is_named(root, tiny, old, new, cause):
    write(root / "measures/he_share.py", CODE.replace(old, new))
    with pytest.raises(InputError, match=cause):
        suite = Suite(Project(root).inputs)
        del suite.data["perplexity"]
        suite.run(tiny).estimates(None)


def test_its_file_must_exist_under_a_name_of_its_own(root):
    (root / "measures/he_share.py").rename(root / "measures/perplexity.py")
    with pytest.raises(InputError, match="name of one of gpd's own records"):
        Suite(Project(root).inputs)
    (root / "measures/perplexity.py").unlink()
    with pytest.raises(InputError, match=r"no file measures/he_share\.py"):
        Suite(Project(root).inputs)
