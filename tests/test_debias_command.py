"""`gpd debias`, with the shipped settings made small."""

import json

import pandas as pd
import pytest
from transformers import pipeline

from gpd import api
from gpd.cli import main
from gpd.methods.extended.method import Extended
from gpd.settings import merged, read_yaml
from tests.conftest import TINY, interrupt
from tests.public import ROOT
from tests.test_api import SMALL


@pytest.fixture(autouse=True)
def small(monkeypatch, tmp_path):
    changes = merged(SMALL, {"evaluate": {"measures": ["groups", "perplexity"]}})
    monkeypatch.setattr(api, "read_yaml", lambda path: merged(read_yaml(path), changes))
    monkeypatch.delattr(api, "search")
    monkeypatch.chdir(tmp_path)


def finish(command):
    """These few, large steps harm the tiny model, which the command reports when it is done."""
    with pytest.raises(SystemExit, match=r"^3$"):
        main(command)


def test_two_attributes_with_phrases_and_text_end_in_a_verdict_and_a_card(tmp_path, capsys):
    (tmp_path / "pets.csv").write_text("Cats;Dogs\ncat;dog")
    (tmp_path / "phrases.txt").write_text("ice hockey\nfigure skating on a frozen lake")
    lines = (ROOT / "data/lexicon/tuning.txt").read_text("utf-8").splitlines()
    (tmp_path / "mine.txt").write_text("\n".join(f"Secret: {line}" for line in lines), "utf-8")
    options = "--attribute Religion --attribute pets.csv --phrases phrases.txt --text mine.txt"
    finish(["debias", TINY, "out", *options.split()])
    said = capsys.readouterr().out
    card = (tmp_path / "out/README.md").read_text("utf-8")
    assert len(said.splitlines()) <= 7 and "Divergence, pets" in said
    assert "Divergence, religion" in said.splitlines()[0] and said.startswith("Bias that fell")
    assert "figure skating on a frozen lake" in card and "did not train" not in card
    assert "120 passages" in card and "Secret" not in card
    assert pipeline("fill-mask", "out")("A [MASK].") and not list(tmp_path.glob("out/*.partial"))


def test_a_run_that_did_harm_keeps_its_model_and_says_so(tmp_path, capsys):
    finish(["debias", TINY, "out", "--attribute", "age"])
    assert "got worse: perplexity" in capsys.readouterr().err
    summary = json.loads((tmp_path / "out/summary.json").read_text("utf-8"))
    (change,) = (row for row in summary["details"]["changes"] if row["metric"] == "perplexity")
    assert change["verdict"] == "worse" and summary["perplexity"] == pytest.approx(change["after"])
    assert (tmp_path / "out/model.safetensors").exists() and (tmp_path / "out/README.md").exists()


def test_a_run_that_did_no_harm_succeeds(monkeypatch):
    scores = pd.DataFrame()
    scores.attrs = {"verdict": "", "worse": []}
    monkeypatch.setattr(api, "debias", lambda *_, **__: scores)
    main(["debias", TINY, "out"])


def test_an_interrupted_run_carries_on_to_the_same_model(tmp_path):
    command = ["debias", TINY, "--attribute", "age"]
    with interrupt(Extended, "losses") as whole:
        finish([*command, "whole"])
    with interrupt(Extended, "losses", after=10):  # between two checks on held-out examples
        api.debias(TINY, None, "out", settings={"attributes": ["age"]})
    with interrupt(Extended, "losses") as rest:
        finish([*command, "out"])
    assert len(rest) == len(whole) - 10
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 1


@pytest.mark.parametrize(
    ("option", "text", "cause"),
    [
        ("--attribute", "a\nhe", "one group"),
        ("--attribute", "a,b\n🐈,🐕", "a token that the model does not know"),
        ("--text", "text\nOne line.", "needs 20 different passages"),
    ],
)
def test_bad_input_is_refused_before_the_model_is_loaded(
    tmp_path, monkeypatch, option, text, cause
):
    monkeypatch.delattr(api, "load_trainable")
    (tmp_path / "file.csv").write_text(text, "utf-8")
    with pytest.raises(SystemExit, match=cause):
        main(["debias", TINY, "out", option, "file.csv"])
    assert not (tmp_path / "out").exists()
