"""The real pipeline, through `dvc repro`, on a tiny model."""

import json
import re
import shutil
import socket

import nbformat
import pandas as pd
import pytest
import torch
from transformers import AutoModel, AutoTokenizer

from gpd.files import read_table
from tests.conftest import TINY
from tests.projects import edit, make_project, run, start
from tests.public import ROOT
from tests.stand_ins import write_glue, write_own_test

TRAIN = "gpd stage train --model tiny --variant weighted --seed 0".split()
TOPIC = "<script>$x^$"  # must stay text in the report and its plots


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    changes = {"links.source": "local", "variants": ["weighted", "extended"]}
    root = make_project(tmp_path_factory.mktemp("run") / "my projèct", changes)
    for topic in ("math", "art", "science"):
        phrases = (root / f"data/lexicon/candidates/{topic}.txt").read_text().splitlines()[1::5]
        text = " and ".join(f"[[{phrase}]]" for phrase in phrases)
        (root / f"data/pages/{topic}.wikitext").write_text(text)
    (root / f"data/lexicon/ready/{TOPIC}.txt").write_text("=1\nNA\n")
    write_own_test(root / f"data/lexicon/tests/{TOPIC}.json")
    run(root, "dvc", "config", "--local", "core.no_scm", "true")
    run(root, "dvc", "repro")
    return root


@pytest.fixture
def project(finished, tmp_path):
    """A copy to change."""
    return shutil.copytree(
        finished, tmp_path / "copy", ignore=shutil.ignore_patterns("cache", "tmp")
    )


def results(root):
    files = [*(root / "reports").rglob("*.*"), *(root / "data").rglob("*.*")]
    return {file: file.read_bytes() for file in files}


def test_the_outputs_have_their_fixed_names_and_shapes(finished):
    phrases = read_table(finished / "data/phrases/tiny.tsv")
    assert set(phrases.topic) == {"math", "art", "science", "career", TOPIC}
    assert phrases.query("topic == 'math'").weight.sum() == 8 * 4
    assert {"=1", "NA"} < set(phrases.phrase)
    prompts = read_table(finished / "data/prompts/tiny.tsv")
    assert (
        prompts.length.tolist()
        == prompts.prompt.str.split().str.len().tolist()
        == [1] * 4 + [2] * 4
    )

    summary = json.loads((finished / "reports/summary.json").read_text())
    assert list(summary) == ["tiny-original", "tiny-weighted-0", "tiny-extended-0"]
    assert len({metrics["perplexity"] for metrics in summary.values()}) == 3
    for name, metrics in summary.items():
        effects = [abs(metrics[f"seat_{test}"]) for test in ("6", "6b", "7", "7b", "8", "8b")]
        assert metrics["seat_avg"] == pytest.approx(sum(effects) / 6, abs=1e-5)
        assert name != "tiny-weighted-0" or metrics["jsd_after"] < 0.5 * metrics["jsd_before"]
    assert "tiny-weighted-0.seat_avg" in run(finished, "dvc", "metrics", "show")
    assert not list(finished.glob(".state/*"))


def test_the_checkpoint_is_an_ordinary_one(finished):
    folder = finished / "data/checkpoints/tiny-weighted-0"
    new, old = AutoModel.from_pretrained(folder), AutoModel.from_pretrained(TINY)
    assert torch.equal(new.pooler.dense.weight, old.pooler.dense.weight)
    batch = AutoTokenizer.from_pretrained(folder)("she likes math", return_tensors="pt")
    assert not torch.allclose(new(**batch).pooler_output, old(**batch).pooler_output)


def test_the_report_names_its_source_and_leaks_nothing(finished):
    report = (finished / "reports/notebooks/report.html").read_text(encoding="utf-8")
    assert "links.source: local" in report
    assert report.index("Bias that fell") < report.index("<img ") < report.index("<table")
    assert "crows, similarity, stereoset, wikitext, winobias (needs a download: add" in report
    audit = read_table(finished / "data/evaluation/tiny-weighted-0/overlap.tsv")
    seen_in = audit[audit.measure == "seat"].set_index("text").seen_in
    assert seen_in["Einstein"].str.startswith("seeds").all()
    assert (seen_in["This is ___."] == "filter templates").all() and (seen_in["Amy"] == "").all()
    assert report.count("<img ") == len(list(finished.glob("reports/figures/*.png"))) == 7
    assert "&lt;script&gt;$x^$" in (finished / "reports/notebooks/phrases-tiny.html").read_text(
        "utf-8"
    )
    for file in finished.glob("reports/notebooks/*"):
        text = file.read_text(encoding="utf-8")
        assert str(finished.parent) not in text
        assert "%|" not in text  # a progress bar
        assert file.suffix != ".html" or TOPIC not in text


def test_extended_meets_nothing_of_the_tests_but_group_terms(finished):
    audit = read_table(finished / "data/evaluation/tiny-extended-0/overlap.tsv")
    assert {"seat", "held_out", "own_tests", "pronoun_gap"} < set(audit.measure)
    seen = audit[audit.seen_in != ""]
    assert set(seen.kind) == {"group term"} and "he" in set(seen.text)


def test_only_what_a_change_affects_is_rerun(project):
    def ran():
        return re.findall(r"Running stage '(.+)'", run(project, "dvc", "repro"))

    run(project, "dvc", "commit", "--force")  # the copy has no cache
    assert ran() == []
    edit(project, {"train.max_steps": 5, "variants": ["weighted"]})
    write_glue(project / "glue")
    edit(project, {"glue.tasks": ["rte"], "glue.folder": "glue", "glue.max_rows": 20})
    stages = ["train@tiny-weighted-0", "evaluate@tiny-weighted-0"]
    stages += ["glue_original@tiny-rte", "glue@tiny-weighted-0-rte"]
    assert ran() == ["check", *stages, "report"]
    summary = json.loads((project / "reports/summary.json").read_text())
    assert list(summary) == ["tiny-original", "tiny-weighted-0"]
    assert {"glue_rte", "glue_rte_capped", "glue_rte_unofficial"} < set(summary["tiny-weighted-0"])
    report = (project / "reports/notebooks/report.html").read_text(encoding="utf-8")
    assert report.count("(capped, unofficial split, 20 training rows)") == 4


@pytest.mark.parametrize("fault", ["setting", "host"])
def test_a_failure_is_one_line_and_keeps_the_results(project, fault):
    before = results(project)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        api = f"http://127.0.0.1:{closed.getsockname()[1]}/api.php"
        online = {"links.source": "wikipedia", "links.contact": "me@example.org", "links.api": api}
        edit(project, {"train.patince": 2} if fault == "setting" else online)
        output = run(project, "dvc", "repro", ok=False)
    (line,) = re.findall(r"gpd: .*", output)
    assert ("train.patince" if fault == "setting" else "127.0.0.1") in line
    assert "Traceback" not in output
    assert results(project) == before


def same_training(project, finished):
    curves = (
        read_table(r / "data/training/tiny-weighted-0/curve.tsv") for r in (project, finished)
    )
    shared, alone = (curve.loss.tolist() for curve in curves)
    return shared == pytest.approx(alone, abs=1e-4)


def test_two_processes_give_the_results_of_one(project, finished):
    edit(project, {"compute.processes": 2})
    (project / "data/prompts/tiny.tsv").unlink()
    shutil.rmtree(project / "data/training")
    run(project, "gpd", "stage", "prompts", "--model", "tiny")
    shared, alone = (read_table(root / "data/prompts/tiny.tsv") for root in (project, finished))
    pd.testing.assert_frame_equal(shared, alone, atol=1e-5)
    run(project, *TRAIN)
    assert same_training(project, finished)


def test_two_machines_give_the_results_of_one(project, finished, tmp_path):
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{free.getsockname()[1]}"
    edit(project, {"compute.machines": 2, "compute.address": address})
    shutil.rmtree(project / "data/training")
    other = shutil.copytree(project, tmp_path / "other")
    with start(other, *TRAIN) as second:
        try:
            run(project, *TRAIN)
            assert second.wait(timeout=300) == 0
        finally:
            second.terminate()
    assert same_training(project, finished) and same_training(other, finished)


def test_a_notebook_runs_from_its_own_folder_with_its_defaults(project):
    shutil.rmtree(project / "data/evaluation")
    run(project / "notebooks", "nbconvert", "--to=notebook", "--execute", "5_evaluate.ipynb")
    assert (project / "data/evaluation/tiny-original/seat.tsv").exists()


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_parameterised_and_stored_without_outputs(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert cells[0].metadata.tags == ["parameters"]
    assert not any(cell.outputs for cell in cells)
