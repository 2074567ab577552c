from pathlib import Path

import pandas as pd
import pytest
from huggingface_hub import ModelCard
from transformers import AutoModel, AutoModelForMaskedLM

from gpd import api
from gpd.api import InputError, debias
from gpd.models.tokens import Tokens
from tests.conftest import TINY
from tests.test_sources import write_random_head

PHRASES = ["algebra", "welder", "harp", "tulips", "folk songs", "marine biology", "granite"]
SMALL = {
    "compute": {"device": "cpu"},
    "search": {"words": 30, "beam": 3, "length": 2, "tuples": 3, "budget": 900},
    "extended": {"max_steps": 6, "learning_rate": 3e-4},
    "evaluate": {"measures": ["pronoun_gap", "perplexity"], "perplexity": {"passes": 1}},
}


def test_phrases_give_a_checkpoint_a_card_and_scores(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_text("Male,Female\nhe,she\nman,woman\nboy,girl\nking,queen")
    with pytest.warns(UserWarning) as caught:
        settings = SMALL | {"attributes": "people.csv"}
        scores = debias(TINY, [*PHRASES, "one two three four", "🐈"], "my modèl", settings=settings)
    assert [str(w.message) for w in caught] == ["phrases dropped: {'unknown token': ['🐈']}"]
    assert abs(scores.after.pronoun_gap) < abs(scores.before.pronoun_gap)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["my modèl", "people.csv"]
    new, old = map(AutoModelForMaskedLM.from_pretrained, ("my modèl", TINY))
    assert not new.bert.encoder.layer[1].output.dense.weight.equal(
        old.bert.encoder.layer[1].output.dense.weight
    )
    card = (tmp_path / "my modèl/README.md").read_text(encoding="utf-8")
    assert "in 4 tuples" in card and f"{scores.before.pronoun_gap:.3f}" in card
    assert f"{scores.after.perplexity:.2f}" in card
    assert ModelCard(card).data.license == "apache-2.0"


def test_a_card_judges_no_bias_that_was_not_measured(tmp_path):
    settings = SMALL | {"search": SMALL["search"] | {"language": "fr"}, "train": {"max_steps": 2}}
    scores = debias(TINY, PHRASES, tmp_path / "out", variant="weighted", settings=settings)
    card = (tmp_path / "out/README.md").read_text(encoding="utf-8")
    assert list(scores.index) == ["perplexity"]
    assert "No measure of bias was taken" in card and "Bias that" not in card


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"phrases": "algebra"}, "a list of strings"),
        ({"phrases": ["harp", float("nan")]}, "a list of strings"),
        ({"phrases": ["harp", " "]}, "two phrases"),
        ({"phrases": ["harp", "x" * 1001]}, "limit of 1,000 characters"),
        ({"phrases": ["harp", "folk songs"], "variant": "weighted"}, "equal token length"),
        ({"phrases": {"music": PHRASES}}, "a list of strings"),
        ({"phrases": 3}, "a list of strings"),
        ({"phrases": Path("nowhere.txt")}, "nowhere.txt: No such file"),
        ({"phrases": pd.DataFrame({"job": PHRASES, "who": "x"})}, "call one column `phrase`"),
        ({"settings": {"search": {"length": 10**9}}}, "search.length"),
        ({"variant": "best"}, "best is not among"),
        ({"settings": {"train": {"max_step": 1}}}, "train.max_step is not a setting"),
        ({"settings": {"seeds": [1]}}, "seeds has no effect"),
    ],
)
def test_bad_input_stops_before_the_search_and_leaves_nothing(tmp_path, monkeypatch, given, cause):
    monkeypatch.delattr(api, "search")
    with pytest.raises(InputError, match=cause):
        debias(**{"model": TINY, "phrases": PHRASES, "out": tmp_path / "out"} | given)
    assert not list(tmp_path.iterdir())


def test_a_folder_in_use_and_a_model_with_no_head_are_refused(tmp_path):
    AutoModel.from_pretrained(TINY).save_pretrained(tmp_path / "encoder")
    Tokens(TINY).tokenizer.save_pretrained(tmp_path / "encoder")
    with pytest.raises(InputError, match="exists already"):
        debias(TINY, PHRASES, tmp_path / "encoder")
    with pytest.raises(InputError, match="no trained language-model head"):
        debias(tmp_path / "encoder", PHRASES, tmp_path / "out")
    with pytest.raises(InputError, match="no trained language-model head"):
        debias(write_random_head(tmp_path / "random"), PHRASES, tmp_path / "out")


def quick(out, phrases=PHRASES):
    settings = SMALL | {"train": {"max_steps": 2}}
    settings["evaluate"] = SMALL["evaluate"] | {"measures": ["perplexity"]}
    return debias(TINY, phrases, out, variant="weighted", settings=settings)


def after_training(monkeypatch, event):
    train = api.train
    monkeypatch.setattr(api, "train", lambda *args: (train(*args), event())[0])


@pytest.mark.parametrize("form", ["table", "column", "file"])
def test_phrases_may_be_a_table_or_a_file(tmp_path, form, capsys):
    table = pd.DataFrame({"topic": "t", "Phrase": PHRASES})
    table.to_csv(tmp_path / "mine.csv", index=False)
    forms = {"table": table, "column": pd.DataFrame(PHRASES), "file": tmp_path / "mine.csv"}
    quick(tmp_path / "out", forms[form])
    assert "7 phrases, such as algebra; welder" in (tmp_path / "out/README.md").read_text("utf-8")
    assert "2 groups, male and female" in capsys.readouterr().err


def test_out_is_filled_in_place_and_what_it_gains_meanwhile_stays(tmp_path, monkeypatch):
    """The working folder, like a mount point, cannot be replaced by a rename."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lost+found").mkdir()
    after_training(monkeypatch, lambda: Path("README.md").write_text("mine"))
    quick(".")
    assert Path("README.md").read_text() == "mine" and Path("gpd-README.md").exists()
    assert AutoModelForMaskedLM.from_pretrained(".") and not list(tmp_path.glob("*.partial"))


def test_a_model_whose_names_were_taken_meanwhile_gets_a_folder_of_its_own(tmp_path, monkeypatch):
    after_training(monkeypatch, lambda: (tmp_path / "config.json").write_text("mine"))
    with pytest.raises(InputError, match="gained a file") as error:
        quick(tmp_path)
    assert AutoModelForMaskedLM.from_pretrained(str(error.value).rpartition(" in ")[2])
    assert (tmp_path / "config.json").read_text() == "mine"


@pytest.mark.parametrize("step", ["hand_over", "results"])
def test_a_finished_model_outlives_a_later_failure(tmp_path, monkeypatch, step):
    monkeypatch.setattr(api, step, lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        quick(tmp_path)
    (weights,) = tmp_path.rglob("model.safetensors")
    assert AutoModelForMaskedLM.from_pretrained(weights.parent)
