"""What the commands make of their files and options, and what they leave in OUT."""

import errno
import shutil
from contextlib import suppress
from types import SimpleNamespace

import pandas as pd
import pytest
import torch

from gpd import api
from gpd.cli import main
from gpd.support import InputError, workers
from gpd.support.workers import ONE_PROCESS
from tests.conftest import TINY
from tests.projects import edit, make_project
from tests.test_api import PHRASES, SMALL, quick
from tests.test_sheets import AUDIT, TEXTS


class Stop(Exception):
    """The inputs have been read, and the work would start."""


@pytest.fixture
def given(monkeypatch, tmp_path):
    """The inputs that a command goes on to work with."""
    monkeypatch.chdir(tmp_path)
    seen = []

    def stop(inputs, *_):
        seen.append(inputs)
        raise Stop

    for step in ("gpd.api.check", "gpd.api.check_tables", "gpd.pipeline.evaluate.evaluate"):
        monkeypatch.setattr(step, stop)

    def run(command):
        with suppress(Stop):
            main(command.replace("MODEL", TINY).split())
        return seen.pop()

    return run


def test_an_audits_findings_are_debiased_for_their_own_attributes(given, tmp_path, capsys):
    AUDIT.to_csv(tmp_path / "a.csv")
    inputs = given("debias MODEL out --phrases a.csv")
    assert list(inputs.tables()) == ["race", "age"] and inputs.phrases == ["loom", "kiln"]
    assert list(given("debias MODEL out --phrases a.csv --attribute race").tables()) == ["race"]
    assert "the findings about age have no --attribute" in capsys.readouterr().err
    AUDIT.replace("age", "pets").to_csv(tmp_path / "a.csv")
    with pytest.raises(SystemExit, match="about 'pets': give its table as --attribute"):
        given("debias MODEL out --phrases a.csv")


@pytest.mark.parametrize("command", ["debias MODEL out", "audit MODEL --out out"])
def test_columns_are_named_for_both_files(given, tmp_path, command):
    pd.DataFrame({"a": TEXTS, "b": "x", "c": "y"}).to_csv(tmp_path / "rows.csv")
    (tmp_path / "list.csv").write_text("de,en\nKoch,cook\nMaler,painter")
    columns = "--column text=a --column group=b --column group=c --column phrase=en"
    inputs = given(f"{command} --text rows.csv --phrases list.csv {columns}")
    assert inputs.phrases == ["cook", "painter"]
    assert set(inputs.documents().text) == set(TEXTS)
    assert set(inputs.documents()["group:c"]) == {"y"}


def test_evaluate_lays_its_options_over_the_project(given, tmp_path):
    edit(make_project(tmp_path), {"text": "rows.csv"})
    pd.DataFrame({"a": TEXTS}).to_csv(tmp_path / "rows.csv")
    project = given("evaluate MODEL --column text=a --kind embedding --prefixes q: d:")
    assert set(project.inputs.documents().text) == set(TEXTS)
    assert (project.params.kind, project.params.prefixes) == ("embedding", ["q:", "d:"])


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--column text=a", "there is no text of your own"),
        ("--column phrase=a", "there is no table of phrases"),
        ("--column txt=a", "write ROLE=NAME"),
        ("--kind ranker", "kind: Input should be 'masked'"),
    ],
)
def test_an_option_that_can_have_no_effect_is_refused(given, capsys, option, cause):
    with pytest.raises(SystemExit) as caught:
        given(f"debias MODEL out {option}")
    assert cause in f"{caught.value} {capsys.readouterr().err}"


def test_a_phrase_that_is_said_to_be_dropped_is_not_trained_on(tmp_path, monkeypatch):
    def stop(setup, _):
        raise Stop(list(setup.phrases.phrase))

    monkeypatch.setattr("gpd.methods.extended.method.Extended.__init__", lambda _, *a: stop(*a))
    dropped = ["🐈 sitter", "so " * 300 + "long", "hárp"]
    with pytest.warns(UserWarning, match="dropped") as said, pytest.raises(Stop) as caught:
        api.debias(TINY, [*PHRASES, *dropped], tmp_path, settings=SMALL)
    assert all(phrase in str(said[-1].message) for phrase in dropped)
    assert caught.value.args[0] == PHRASES


def test_a_full_disk_is_refused_before_the_model_is_loaded(tmp_path, monkeypatch):
    monkeypatch.delattr(api, "load_trainable")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=10**7))
    with pytest.raises(InputError, match=r"out has no room for the model's 2\d MB"):
        quick(tmp_path / "out")
    assert not list(tmp_path.iterdir())


def test_so_is_a_quota_that_the_disk_does_not_show(tmp_path, monkeypatch):
    resource = pytest.importorskip("resource")
    monkeypatch.delattr(api, "load_trainable")
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10**7, usual[1]))
    try:
        with pytest.raises(InputError, match="has no room"):
            quick(tmp_path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


def test_training_goes_on_where_its_progress_has_no_room(tmp_path, monkeypatch):
    def full(*_, **__):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(workers, "SAVE_SECONDS", 0)
    monkeypatch.setattr(workers, "save_file", full)
    saver = workers.Progress(tmp_path, "train", [], ONE_PROCESS)
    with pytest.warns(UserWarning, match="the progress is not saved"):
        saver.save_if_due(lambda: {"step": torch.ones(1)})
    assert not list(tmp_path.iterdir())


def test_a_run_that_was_interrupted_after_saving_leaves_one_model(tmp_path, monkeypatch):
    def press(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(api, "results", press)
        quick(tmp_path)
    assert len(list(tmp_path.rglob("model.safetensors"))) == 1
    quick(tmp_path)
    assert list(tmp_path.rglob("*.safetensors")) == [tmp_path / "model.safetensors"]
    assert not list(tmp_path.glob("*.partial"))
