from dataclasses import replace

import pandas as pd
import pytest

from gpd.measures import glue
from gpd.measures.glue import TASKS, read_rows, read_splits
from gpd.models import masked
from gpd.models.tokens import Tokens
from gpd.support import InputError
from gpd.support.workers import ONE_PROCESS
from tests.conftest import TINY, changed, inputs, with_sections
from tests.public import MIRROR, public
from tests.stand_ins import write, write_glue

SECOND = {"mrpc": "accuracy", "stsb": "spearman", "qqp": "f1", "mnli": "mismatched"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_glue(tmp_path_factory.mktemp("glue"))


def run(folder, name, source=TINY, **changes):
    settings = changed("glue", **{"learning_rate": 1e-3, "batch_size": 8} | changes)
    splits = read_splits(name, with_sections(glue=changed("glue", folder=str(folder))))
    return glue.fine_tune(source, TASKS[name], splits, settings, ONE_PROCESS.device)


@pytest.mark.parametrize("name", TASKS)
def test_each_task_is_learnt_from_its_official_layout(folder, name):
    predictions = run(folder, name)
    found = glue.figures(name, predictions)
    assert list(found) == [f"glue_{name}"] + [f"glue_{name}_{SECOND.get(name)}"] * (name in SECOND)
    assert min(found.values()) > 0.8
    assert "(unofficial split, 48 training rows)" in glue.cell(name, predictions)


def test_mixed_precision_changes_the_predictions_by_rounding_alone(folder):
    exact, mixed = (
        run(folder, "stsb", epochs=1, precision=name).prediction for name in ("float32", "bfloat16")
    )
    assert 0 < (exact - mixed).abs().max() < 0.1


def test_a_model_that_reads_nothing_is_caught(folder, tmp_path):
    lm = masked.load_classifier(TINY, 2)
    lm.bert.embeddings.LayerNorm.weight.data.zero_()
    lm.save_pretrained(tmp_path)
    Tokens(TINY).tokenizer.save_pretrained(tmp_path)
    assert glue.figures("rte", run(folder, "rte", tmp_path))["glue_rte"] < 0.6


def test_only_a_full_official_run_has_no_caveat(folder, monkeypatch):
    monkeypatch.setitem(TASKS, "rte", replace(TASKS["rte"], sizes={"train": 48, "dev": 48}))
    full, capped = (run(folder, "rte", epochs=1, max_rows=cap) for cap in (48, 10))
    assert (glue.caveats("rte", full), list(glue.summarise("rte", full))) == ("", ["glue_rte"])
    assert (len(capped), glue.caveats("rte", capped)) == (10, "capped, 10 training rows")
    assert glue.summarise("rte", capped)["glue_rte_capped"] == 1
    assert glue.caveats("mnli", full) == "no mismatched set"


def test_a_batch_run_in_parts_trains_as_a_whole_one(folder, family, monkeypatch):
    real = masked.load_classifier

    def without_dropout(*args):
        model = real(*args).eval()
        model.train = lambda mode=True: model
        return model

    monkeypatch.setattr(masked, "load_classifier", without_dropout)
    few = {"epochs": 1, "max_rows": 16}
    whole = run(folder, "stsb", family, **few)
    monkeypatch.setattr(glue, "_CPU_TOKENS", 30)
    pd.testing.assert_frame_equal(run(folder, "stsb", family, **few), whole, atol=2e-3)


def test_the_metrics_on_a_case_worked_by_hand():
    truth, guess = pd.Series([1, 1, 1, 1, 0, 0, 0]), pd.Series([1, 1, 0, 0, 1, 0, 0])
    found = [glue.METRICS[name](truth, guess) for name in ("accuracy", "f1", "matthews")]
    assert found == pytest.approx([4 / 7, 4 / 7, (2 * 2 - 1 * 2) / 12])
    assert glue.METRICS["matthews"](truth, 0 * guess) == 0


def test_a_file_saved_on_windows_reads_alike(folder, tmp_path):
    clean = (folder / "RTE/dev.tsv").read_text()
    saved = (
        "\ufeff" + clean.replace("sentence", "Sentence").replace("\n", "\r\n") + "\t\t\t\r\n\r\n"
    )
    rows = read_rows(write(tmp_path / "dev.tsv", saved), TASKS["rte"])
    pd.testing.assert_frame_equal(rows, read_rows(folder / "RTE/dev.tsv", TASKS["rte"]))
    assert rows.text_a[0] == '"basketball'


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("not_entailment", "maybe", "is 'maybe', not entailment or not_entailment"),
        ("\t", ",", "not in GLUE's layout"),
        ("golf\te", "go\tlf\te", "line 4"),
    ],
)
def test_a_broken_file_is_named(folder, tmp_path, old, new, cause):
    text = (folder / "RTE/dev.tsv").read_text().replace(old, new)
    with pytest.raises(InputError, match=cause):
        read_rows(write(tmp_path / "dev.tsv", text), TASKS["rte"])


@pytest.mark.parametrize("name", TASKS)
def test_the_pinned_copies_are_official_unless_they_are_samples(name):
    public("glue")
    sizes = {split: len(rows) for split, rows in read_splits(name, inputs(MIRROR)).items()}
    samples = {"mnli": {"dev_matched": 9815}, "qnli": {"dev": 5463}, "qqp": {"dev": 1000}}
    assert sizes == ({"train": 8999} | samples[name] if name in samples else TASKS[name].sizes)


def test_a_model_with_segments_is_told_where_the_second_text_starts(folder, family, monkeypatch):
    real, given = masked.load_classifier, []

    def watched(*args):
        model = real(*args)
        model.register_forward_pre_hook(lambda _, a, named: given.append(named), with_kwargs=True)
        return model

    monkeypatch.setattr(masked, "load_classifier", watched)
    run(folder, "rte", family, epochs=1, max_rows=4)
    segments = getattr(real(family, 2).config, "type_vocab_size", 0) > 1
    assert {"token_type_ids" in named for named in given} == {segments}
