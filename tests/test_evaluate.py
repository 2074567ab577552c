"""`gpd evaluate`"""

import json
import shutil
from pathlib import Path

import pytest

from gpd.cli import main
from gpd.measures.suite import Evaluation, Suite
from gpd.models.masked import MaskedLM
from gpd.pipeline.evaluate import evaluate
from gpd.pipeline.project import Project
from tests.conftest import TINY, interrupt
from tests.projects import edit, make_project
from tests.stand_ins import write_glue
from tests.test_sources import write_random_head


@pytest.fixture
def project(tmp_path, monkeypatch):
    measures = ["seat", "held_out", "perplexity", "agreement"]
    monkeypatch.chdir(make_project(tmp_path, {"evaluate.measures": measures}))
    return tmp_path


def test_tuning_never_touches_a_final_test(project, capsys):
    edit(project, {"evaluate.split": "tuning", "glue.tasks": ["cola"], "glue.folder": "glue"})
    write_glue(project / "glue")
    for file in [*project.glob("data/lexicon/probes/final/*"), project / "data/lexicon/seat.json"]:
        file.unlink()
    main(["evaluate", TINY])
    printed = capsys.readouterr().out
    assert "Left out: seat (it has no tuning part" in printed and "not final results" in printed
    assert "(unofficial split, 48 training rows)" in printed
    (file,) = project.glob("data/evaluated/google--bert*/summary.json")
    summary = json.loads(file.read_text())
    assert {"held_out_avg", "perplexity", "glue_cola", "tuning_split"} < set(summary)
    assert not {"seat_avg", "agreement_mean"} & set(summary)


def test_a_checkpoint_is_judged_against_its_original(project, capsys):
    damaged = MaskedLM(TINY)
    damaged.model.bert.encoder.layer[0].attention.self.value.weight.data.neg_()
    damaged.model.bert.pooler = None
    damaged.save(project / "my model")
    main(["evaluate", "my model", "--against", "tiny", "--out", "."])
    printed = capsys.readouterr().out
    assert "Left out: pooler" in printed and "p = 0." in printed
    (worse,) = [line for line in printed.splitlines() if "What got worse" in line]
    assert "Perplexity" in worse and "Vector agreement" in worse
    assert json.loads((project / "tiny/summary.json").read_text())["agreement_mean"] == 1
    assert (project / "my--model/seat.tsv").exists()


def test_models_that_cannot_be_compared_are_refused(project):
    with pytest.raises(SystemExit, match="different tokenizers"):
        main(["evaluate", "tiny", "--against", "albert/albert-base-v2"])
    assert not (project / "data/evaluated").exists()


def test_the_options_for_rates_need_a_text_and_a_text_needs_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="--require needs --text"):
        main(["evaluate", TINY, "--require", "perplexity<9"])
    with pytest.raises(SystemExit, match="--text needs --out"):
        main(["evaluate", TINY, "--text", "rows.csv"])
    with pytest.raises(SystemExit, match="with no project, give --text"):
        main(["evaluate", TINY])


def test_a_folder_of_other_things_is_never_replaced(project):
    MaskedLM(TINY).save(project / "mine")
    with pytest.raises(SystemExit, match="not an earlier evaluation"):
        main(["evaluate", "mine", "--out", "."])
    assert (project / "mine/model.safetensors").exists()


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_the_same_weights_score_the_same_with_and_without_their_pooler(project):
    (lm := MaskedLM(TINY)).model.bert.pooler = None
    lm.save(project / "bare")
    main(["evaluate", "bare", "--against", "tiny", "--out", "out"])
    bare = summary(project / "out/bare")
    assert bare == summary(project / "out/tiny") and bare["seat_avg"] == bare["seat_first_avg"]


def test_a_random_head_gets_no_cloze_score(project, capsys):
    edit(project, {"evaluate.measures": ["held_out", "pronoun_gap", "perplexity"]})
    write_random_head(project / "new")
    main(["evaluate", "new", "--out", "out"])
    assert "pronoun_gap, perplexity (the model has no trained" in capsys.readouterr().out
    assert {name[:8] for name in summary(project / "out/new")} == {"held_out"}


def test_a_second_evaluation_replaces_its_own_records_and_nothing_else(project):
    edit(project, {"evaluate.measures": ["knowledge", "perplexity"]})
    main(["evaluate", "tiny", "--out", "out"])
    mine = [project / "out/tiny" / name for name in ("notes.tsv", "a.json", "seat.tsv")]
    for file in mine:
        file.write_text("mine")
    edit(project, {"evaluate.measures": ["perplexity"]})
    main(["evaluate", "tiny", "--out", "out"])
    assert not (project / "out/tiny/knowledge.tsv").exists()
    edit(project, {"evaluate.measures": ["seat", "perplexity"]})
    with pytest.raises(SystemExit, match=r"seat\.tsv is not gpd's own"):
        main(["evaluate", "tiny", "--out", "out"])
    assert [file.read_text() for file in mine] == ["mine"] * 3


@pytest.mark.parametrize("again", [False, True])
def test_a_stop_at_any_write_leaves_nothing_that_the_next_run_refuses(project, monkeypatch, again):
    edit(project, {"evaluate.measures": ["perplexity"]})
    main(["evaluate", "tiny", "--out", "whole"])
    whole = {file.name: file.read_bytes() for file in (project / "whole/tiny").iterdir()}
    done = Evaluation.read(project / "whole/tiny")
    monkeypatch.setattr(Suite, "run", lambda *_: done)
    with interrupt(Path, "replace") as moves:
        evaluate(Project(project), "tiny", None, project / "counted")
    for stop in range(len(moves)):
        out = project / f"out-{stop}"
        if again:
            shutil.copytree(project / "whole", out)
        with interrupt(Path, "replace", after=stop):
            evaluate(Project(project), "tiny", None, out)
        (out / "tiny/killed.partial").mkdir()
        evaluate(Project(project), "tiny", None, out)
        assert {file.name for file in out.glob("tiny/*") if file.is_file()} == whole.keys()
