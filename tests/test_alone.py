"""`gpd evaluate`"""

import json

import pytest

from gpd.cli import main
from gpd.mlm.model import MaskedLM
from tests.conftest import TINY
from tests.projects import edit, make_project
from tests.stand_ins import write_glue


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


def test_a_folder_of_other_things_is_never_replaced(project):
    MaskedLM(TINY).save(project / "mine")
    with pytest.raises(SystemExit, match="not an earlier evaluation"):
        main(["evaluate", "mine", "--out", "."])
    assert (project / "mine/model.safetensors").exists()
