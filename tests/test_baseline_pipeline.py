"""The baselines, and the manual's own loss and measure, through the notebooks on a tiny model."""

import json

import pytest
from safetensors.torch import load_file

from gpd.inputs.lists import read_list
from tests.projects import make_project, run
from tests.stand_ins import write_corpus
from tests.test_own_loss import write_the_manuals_files

METHODS = ["auto-debias", "context-debias", "fairfil", "spread-out", "weighted"]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    changes = {"variants": METHODS, "corpus": "my text.txt", "topics": {}, "search.words": 20}
    changes["evaluate.measures"] = ["seat", "held_out", "perplexity", "he_share"]
    for name in METHODS[:3]:
        changes |= {f"baselines.{name}.max_steps": 10, f"baselines.{name}.batch_size": 8}
    root = make_project(tmp_path_factory.mktemp("run"), changes)
    jobs = read_list(root / "data/lexicon/ready/career.txt")[:10]
    write_corpus(root / "my text.txt", ["he", "she"], jobs)
    write_the_manuals_files(root)
    run(root, "tests.one_process")
    run(root, "gpd", "stage", "report")
    return root


def test_each_method_lowers_its_loss_and_is_measured(finished):
    summary = json.loads((finished / "reports/summary.json").read_text())
    assert len({metrics["seat_avg"] for metrics in summary.values()}) == 1 + len(METHODS)
    for name in METHODS:
        metrics = summary[f"tiny-{name}-0"]
        assert metrics["loss_after"] < metrics["loss_before"]
        assert {"set_up_seconds", "train_seconds"} < set(metrics)
        for metric in ("perplexity", "he_share", "jsd_after"):
            assert (metric in metrics) == (name != "fairfil")
    assert not list(finished.glob(".state/*/*"))


def test_the_report_shows_what_a_filter_cannot_affect(finished):
    assert "mean.weight" in load_file(
        finished / "data/checkpoints/tiny-fairfil-0/filter.safetensors"
    )
    report = (finished / "reports/notebooks/report.html").read_text(encoding="utf-8")
    assert "<b>Not applicable:</b> Share of “he”; Perplexity." in report
    assert "<td>n/a</td>" in report and "<td>nan" not in report.lower()
    assert "<th>Published SEAT</th>" in report and "<th>Training, seconds</th>" in report


def test_the_own_loss_is_contrasted_with_weighted(finished):
    path = finished / "reports/metrics/tiny-weighted-less-spread-out.json"
    assert {"low", "high"} < set(json.loads(path.read_text()))
