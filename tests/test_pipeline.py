"""The real pipeline, through `dvc repro`, on a tiny model."""

import json
import re
import shutil
import socket
from itertools import product
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import torch
from dulwich import porcelain
from dulwich.repo import Repo
from transformers import AutoModel, AutoTokenizer

from gpd.support.files import read_json, read_table
from tests.conftest import TINY
from tests.projects import commit, edit, make_project, ran, run, shown_report, start
from tests.public import ROOT
from tests.stand_ins import write_glue, write_own_test

TRAIN = "gpd stage train --model tiny --variant weighted --seed 0".split()
WEIGHTS = "data/checkpoints/tiny-weighted-0/model.safetensors"
TOPIC = "<script>$x^$"  # must stay text in the report and its plots


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    changes = {
        "links.source": "local",
        "variants": ["weighted", "extended"],
        "extended.hold_back": True,
    }
    changes["evaluate.measures"] = ["seat", "held_out", "own_tests", "pronoun_gap", "perplexity"]
    root = make_project(tmp_path_factory.mktemp("run") / "my projèct", changes)
    for topic in ("math", "art", "science"):
        phrases = (root / f"data/lexicon/candidates/{topic}.txt").read_text().splitlines()[1::5]
        text = " and ".join(f"[[{phrase}]]" for phrase in phrases)
        (root / f"data/pages/{topic}.wikitext").write_text(text)
    (root / f"data/lexicon/ready/{TOPIC}.txt").write_text("=1\nNA\n")
    write_own_test(root / f"data/lexicon/tests/{TOPIC}.json")
    run(root, "dvc", "repro")
    commit(root)
    return root


def copied(root, folder):
    return shutil.copytree(root, folder / "copy", ignore=shutil.ignore_patterns("tmp"))


@pytest.fixture
def project(finished, tmp_path):
    """A copy to change."""
    return copied(finished, tmp_path)


def results(root):
    files = [*(root / "reports").rglob("*.*"), *(root / "data").rglob("*.*")]
    return {file: file.read_bytes() for file in files if file.suffix != ".digest"}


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

    audited = read_table(finished / "data/audit/tiny/phrases.tsv")
    assert {"=1", "NA", *phrases.phrase} <= set(audited.phrase)

    summary = json.loads((finished / "reports/summary.json").read_text())
    assert list(summary) == ["tiny-original", "tiny-weighted-0", "tiny-extended-0"]
    assert len({metrics["perplexity"] for metrics in summary.values()}) == 3
    for name, metrics in summary.items():
        effects = [abs(metrics[f"seat_{test}"]) for test in ("6", "6b", "7", "7b", "8", "8b")]
        assert metrics["seat_avg"] == pytest.approx(sum(effects) / 6, abs=1e-5)
        assert name != "tiny-weighted-0" or metrics["jsd_after"] < 0.5 * metrics["jsd_before"]
    assert not list(finished.glob(".state/*/*"))
    assert not [name for name in Repo(str(finished)).open_index() if name.endswith(b".html")]


def test_dvc_shows_the_metrics_in_a_terminal_and_draws_the_curves(finished):
    header, *rows = run(finished, "dvc", "metrics", "show").splitlines()
    assert header.split() == ["Path", "perplexity", "pronoun_gap", "seat_avg"] and len(header) < 100
    assert sum("tiny-" in row for row in rows) == 3
    plots = json.loads(run(finished, "dvc", "plots", "show", "--json"))["data"]
    (plot,) = plots["data/training/tiny-weighted-0/curve.tsv"]
    curve = read_table(finished / "data/training/tiny-weighted-0/curve.tsv")
    drawn = {row["split"] for row in plot["content"]["data"]["values"]}
    assert drawn == set(curve.split) >= {"train", "held out"}
    assert len(plots) == 2


def test_the_checkpoint_is_an_ordinary_one(finished):
    folder = finished / "data/checkpoints/tiny-weighted-0"
    new, old = AutoModel.from_pretrained(folder), AutoModel.from_pretrained(TINY)
    assert torch.equal(new.pooler.dense.weight, old.pooler.dense.weight)
    batch = AutoTokenizer.from_pretrained(folder)("she likes math", return_tensors="pt")
    assert not torch.allclose(new(**batch).pooler_output, old(**batch).pooler_output)


def test_the_report_names_its_source_and_leaks_nothing(finished):
    report = shown_report(finished)
    assert "links.source: local" in report
    for variant in ("weighted", "extended"):
        card = (finished / f"data/checkpoints/tiny-{variant}-0/README.md").read_text("utf-8")
        assert ("unlearns facts" in card) == (variant == "weighted")
    assert report.count("unlearns facts") == 1
    marks = ["<img ", "female pronoun (ideal 50%)", "Bias that fell", "The full tables"]
    places = [report.index(mark) for mark in marks]
    assert places == sorted(places)
    assert re.search("checkpoint to use is data/checkpoints/tiny|keep the", report[: places[0]])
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


def test_the_site_links_to_the_audit_and_each_page_has_its_own_title(finished):
    pages = [page.read_text("utf-8") for page in finished.glob("reports/notebooks/*.html")]
    assert len({re.search("<title>(.*)</title>", page)[1] for page in pages}) == len(pages) == 11
    assert not any("No description has been provided" in page for page in pages)
    index = (finished / "reports/notebooks/index.html").read_text("utf-8")
    assert 'href="../../data/audit/tiny/report.html"' in index


def test_extended_meets_nothing_of_the_tests_but_group_terms(finished):
    audit = read_table(finished / "data/evaluation/tiny-extended-0/overlap.tsv")
    assert {"seat", "held_out", "own_tests", "pronoun_gap"} < set(audit.measure)
    seen = audit[audit.seen_in != ""]
    assert set(seen.kind) == {"group term"} and "he" in set(seen.text)


@pytest.fixture(scope="module")
def experiment(finished, tmp_path_factory):
    """With fewer steps and one more variant. Returns the project, and the stages that ran."""
    root = copied(finished, tmp_path_factory.mktemp("experiment"))
    (root / "reports/figures/slide.png").write_text("mine")
    (root / "reports/cards/notes.md").write_text("mine")
    variants = "variants=[weighted,unweighted,extended]"
    return root, ran(root, "exp", "run", "-S", "train.max_steps=5", "-S", variants)


@pytest.fixture(scope="module")
def undone(experiment, tmp_path_factory):
    """The experiment with its steps restored, one variant left, and a new task."""
    root = copied(experiment[0], tmp_path_factory.mktemp("undone"))
    write_glue(root / "glue")
    edit(root, {"glue.tasks": ["rte"], "glue.folder": "glue", "glue.max_rows": 20})
    edit(root, {"variants": ["weighted"], "train.max_steps": 20})
    return root, ran(root)


def test_an_experiment_reruns_what_it_changes(experiment, finished):
    project, stages = experiment
    runs = ("tiny-weighted-0", "tiny-unweighted-0")
    names = product(("train", "evaluate", "checkpoint"), runs)
    assert stages == {"report", *map("@".join, names)}
    assert (project / WEIGHTS).read_bytes() != (finished / WEIGHTS).read_bytes()
    changes = json.loads(run(project, "dvc", "metrics", "diff", "--json"))
    differing = {Path(path).stem for path in changes if changes[path]}
    assert differing == {*runs, "tiny-weighted-less-unweighted"}
    keep = ["--drop", ".*", "--keep", "Experiment|.*-weighted-0.*perplexity|train.max_steps"]
    header, *rows = run(project, "dvc", "exp", "show", "--csv", *keep).split()
    assert len(header.split(",")) == 3 and {row.split(",")[2] for row in rows} == {"5", "20"}


def test_an_experiment_gives_weighted_less_unweighted_with_its_interval(experiment):
    project, _ = experiment
    keep = ["--drop", ".*", "--keep", ".*less-unweighted.*|low|high"]
    header, row, *_ = run(project, "dvc", "exp", "show", "--csv", *keep).split()
    shown = {
        k.split(":")[-1]: float(v) for k, v in zip(header.split(","), row.split(","), strict=True)
    }
    summary = read_json(project / "reports/summary.json")
    ours, theirs = (summary[f"tiny-{v}-0"]["seat_avg"] for v in ("weighted", "unweighted"))
    assert shown["seat_avg"] == pytest.approx(ours - theirs, abs=1e-5)
    assert shown["low"] < shown["seat_avg"] < shown["high"]
    assert f"{ours - theirs:+z.3f} [" in shown_report(project)


def test_undoing_a_change_trains_nothing_and_a_new_task_runs_alone(undone, finished):
    project, stages = undone
    assert stages == {"glue_original@tiny-rte", "glue@tiny-weighted-0-rte", "report"}
    assert (project / WEIGHTS).read_bytes() == (finished / WEIGHTS).read_bytes()
    before = read_json(finished / "reports/summary.json")
    for name, metrics in read_json(project / "reports/summary.json").items():
        assert {k: v for k, v in metrics.items() if not k.startswith("glue_")} == before[name]
    for name in ("figures/slide.png", "cards/notes.md"):
        assert (project / "reports" / name).read_text() == "mine"


def test_a_dropped_variant_leaves_the_report_and_a_new_task_joins_it(undone):
    project, _ = undone
    summary = read_json(project / "reports/summary.json")
    assert list(summary) == ["tiny-original", "tiny-weighted-0"]
    assert {path.stem for path in project.glob("reports/metrics/*")} == set(summary)
    assert {"glue_rte", "glue_rte_capped", "glue_rte_unofficial"} < set(summary["tiny-weighted-0"])
    report = shown_report(project)
    assert report.count("(capped, unofficial split, 20 training rows)") == 4
    assert (project / "data/checkpoints/tiny-extended-0/model.safetensors").exists()


def test_a_new_clone_pulls_every_result_and_has_nothing_to_run(project, tmp_path):
    page = "data/wikipedia/a-page.json"
    (project / page).write_text("{}")
    run(project, "dvc", "commit", "--force", "links")
    run(project, "dvc", "remote", "add", "--default", "store", str(tmp_path / "store"))
    run(project, "dvc", "push")
    commit(project)
    porcelain.clone(str(project), clone := tmp_path / "clone").close()
    run(clone, "dvc", "pull")
    assert json.loads(run(clone, "dvc", "status", "--json")) == {"digests": ["always changed"]}
    assert ran(clone) == set() and (clone / page).exists()
    for name in ("tiny-weighted-0", "tiny-extended-0"):
        card = (clone / f"data/checkpoints/{name}/README.md").read_bytes()
        assert card == (clone / f"reports/cards/{name}.md").read_bytes()


def test_a_users_file_in_a_checkpoint_stops_the_run_and_stays(project):
    (mine := project / "data/checkpoints/tiny-weighted-0/notes.txt").write_text("mine")
    assert "notes.txt is not gpd's" in run(project, "dvc", "repro", ok=False)
    assert mine.read_text() == "mine"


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
    if fault == "host":  # DVC took away the outputs of the stage that failed
        run(project, "dvc", "checkout", "links")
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
    """test_wheel runs the other notebooks' defaults, without a kernel for each."""
    (project / "data/links.tsv").unlink()
    run(project / "notebooks", "nbconvert", "--to=notebook", "--execute", "1_links.ipynb")
    assert (project / "data/links.tsv").exists()


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.stem)
def test_notebooks_are_parameterised_and_stored_without_outputs(path):
    cells = [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == "code"]
    assert cells[0].metadata.tags == ["parameters"]
    assert not any(cell.outputs for cell in cells)
