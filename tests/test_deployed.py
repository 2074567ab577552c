"""Embedding models, rerankers and classifiers, from their files to a drop-in checkpoint."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from huggingface_hub import ModelCard
from hypothesis import given
from hypothesis import strategies as st
from sentence_transformers import CrossEncoder, SentenceTransformer
from transformers import pipeline

from gpd import api
from gpd.api import InputError, debias
from gpd.measures import deployed
from gpd.measures.rates import true_positive_gap
from gpd.methods.extended.method import Extended
from gpd.models import DEPLOYED, kind_of, load
from gpd.settings import merged
from tests.conftest import TINY, interrupt
from tests.deployed import PROMPTS, write_model
from tests.public import ROOT
from tests.test_extended import extended

PAIRS = [("nurse", "She works on a ward."), ("a long query about cars", "He fixes engines. " * 40)]
SMALL = {"compute": {"device": "cpu"}, "extended": {"max_steps": 40, "batch_size": 4}}
JOBS = ["welder", "florist"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {kind: write_model(tmp_path_factory.mktemp(kind), kind) for kind in DEPLOYED}


def library_scores(folder, kind):
    """With no gpd."""
    queries, texts = map(list, zip(*PAIRS, strict=True))
    if kind == "embedding":
        model = SentenceTransformer(str(folder), device="cpu")
        assert model.max_seq_length == 96 and PROMPTS.items() <= model.prompts.items()
        return model.similarity_pairwise(model.encode_query(queries), model.encode_document(texts))
    if kind == "reranker":
        return CrossEncoder(str(folder), device="cpu").predict(PAIRS)
    answers = pipeline("text-classification", str(folder), device="cpu", top_k=None)(texts)
    return [next(a["score"] for a in some if a["label"] == "Good") for some in answers]


def write_rows(path, kind):
    rows = pd.read_csv(ROOT / "examples/cv-search/data/cvs.csv")
    labels = np.where(rows.label < "r", "good", "BAD") if kind == "classifier" else rows.label
    rows.assign(text="Zanzibar " + rows.text, label=labels).to_csv(path, index=False)
    return path


@pytest.mark.parametrize("kind", DEPLOYED)
def test_a_kind_is_recognised_and_scores_as_its_library_does(models, kind):
    assert kind_of(models[kind]) == kind and kind_of(TINY) == "masked"
    ours = load(models[kind]).scores(PAIRS)[:, -1]
    assert ours == pytest.approx(np.asarray(library_scores(models[kind], kind)), abs=1e-4)


def test_a_search_by_name_counts_as_much_where_all_vectors_are_alike(models):
    """As E5's are. A common part shrinks the cosines' differences, and changes no ranking."""

    def margins(common):
        lm = load(models["embedding"])
        vectors = lm.representations(PAIRS)
        offset = torch.randn(vectors.shape[1], generator=torch.Generator().manual_seed(0))
        lm.fold(torch.eye(len(offset)), common * vectors.norm(dim=1).mean() * offset)
        return extended(lm).original.margins

    wide, narrow = margins(1), margins(5)
    assert narrow.max() > 1  # some name finds its own text
    assert narrow == pytest.approx(wide, abs=0.2 * float(wide.abs().max()))


@pytest.mark.parametrize("kind", DEPLOYED)
def test_debiasing_gives_a_drop_in_checkpoint_and_evidence_on_the_users_rows(
    models, kind, tmp_path
):
    text = write_rows(tmp_path / "rows.csv", kind)
    out = tmp_path / "out"
    longer = merged(SMALL, {"extended": {"max_steps": 140 if kind == "embedding" else 90}})
    scores = debias(models[kind], JOBS, out, settings=longer, text=text)
    for name in ("shift_gender", "shift_own_gender", "shift_names", "shift_own_names"):
        assert scores.after[name] < 0.8 * scores.before[name]
    assert {"flip_own_gender", "own_quality", "true_positive_gap", "fidelity"} < set(scores.index)
    summary = json.loads((out / "summary.json").read_text("utf-8"))
    rate = "false_positive_gap_gender" if kind == "classifier" else "impact_ratio_gender"
    assert summary[rate] == scores.after[rate] and "name_gap_race" in summary  # race is untrained
    assert {"male", "female"} < {row["group"] for row in summary["details"]["before"]["groups"]}
    assert "Zanzibar" not in str(summary) and "receptionist" not in str(summary)
    assert ("finds_gender" in scores.index) == (kind != "classifier")
    theirs = np.asarray(library_scores(out, kind))
    assert load(out).scores(PAIRS)[:, -1] == pytest.approx(theirs, abs=1e-4)
    assert theirs != pytest.approx(np.asarray(library_scores(models[kind], kind)), abs=1e-4)
    card = ModelCard.load(out / "README.md")
    assert "Zanzibar" not in card.content and "receptionist" not in card.content
    assert card.data.pipeline_tag != "fill-mask" and "your text" in card.text


@pytest.mark.parametrize(
    ("kind", "variant"), [("embedding", "leace"), ("reranker", "leace"), ("embedding", "swapped")]
)
def test_a_baseline_is_a_drop_in_checkpoint_too(models, kind, variant, tmp_path):
    scores = debias(models[kind], JOBS, tmp_path / "out", variant=variant, settings=SMALL)
    assert scores.after.shift_gender < scores.before.shift_gender
    theirs = np.asarray(library_scores(tmp_path / "out", kind))
    assert load(tmp_path / "out").scores(PAIRS)[:, -1] == pytest.approx(theirs, abs=1e-4)
    assert theirs != pytest.approx(np.asarray(library_scores(models[kind], kind)), abs=1e-5)


def test_an_interrupted_run_carries_on_to_the_same_model(models, tmp_path):
    short = merged(SMALL, {"extended": {"max_steps": 8}})
    with interrupt(Extended, "losses") as whole:
        debias(models["classifier"], JOBS, tmp_path / "whole", settings=short)
    with interrupt(Extended, "losses", after=8):
        debias(models["classifier"], JOBS, tmp_path / "out", settings=short)
    with interrupt(Extended, "losses") as rest:
        debias(models["classifier"], JOBS, tmp_path / "out", settings=short)
    assert len(rest) == len(whole) - 8
    assert len({path.read_bytes() for path in tmp_path.glob("*/model.safetensors")}) == 1


def test_prefixes_that_only_a_card_names_survive_without_becoming_prompts(models, tmp_path):
    folder = shutil.copytree(models["embedding"], tmp_path / "e5")
    (folder / "config_sentence_transformers.json").unlink()
    assert load(folder).prefixes == ("", "")
    (folder / "README.md").write_text('Start each text with "query: " or "passage: ".')
    load(folder).save(tmp_path / "out")
    assert load(tmp_path / "out").prefixes == ("query: ", "passage: ")
    assert not any(SentenceTransformer(str(tmp_path / "out")).prompts.values())


@pytest.mark.parametrize(
    ("module", "cause"),
    [
        ({"type": "custom.Pooling", "path": "1_Pooling"}, "is not supported"),
        ({"type": "sentence_transformers.models.Pooling", "path": "../x"}, "is not supported"),
        ({"type": "sentence_transformers.models.Dense", "path": "2_Dense"}, "only as a pickle"),
    ],
)
def test_a_module_with_its_own_code_or_a_pickle_is_refused(models, tmp_path, module, cause):
    file = shutil.copytree(models["embedding"], tmp_path / "model") / "modules.json"
    file.write_text(json.dumps([*json.loads(file.read_text()), module]))
    with pytest.raises(InputError, match=cause):
        load(file.parent)


@pytest.mark.parametrize(
    ("header", "row", "variant", "cause"),
    [
        ("words,label", "He ran {} miles.,good", "extended", "no column `text`, only 'words'"),
        ("text,label", "He ran {} miles.,fine", "extended", "no label 'fine': use Bad, Good"),
        ("text,label", "He ran {} miles.,good", "weighted", "cannot train a sequence classifier"),
    ],
)
def test_bad_input_is_refused_before_any_work(
    models, tmp_path, monkeypatch, header, row, variant, cause
):
    monkeypatch.delattr(api, "load_trainable")
    (text := tmp_path / "rows.csv").write_text("\n".join([header, *map(row.format, range(30))]))
    with pytest.raises(InputError, match=cause):
        debias(models["classifier"], JOBS, tmp_path / "out", variant=variant, text=text)
    assert not (tmp_path / "out").exists()


@given(st.floats(0.01, 100), st.floats(-10, 10))
def test_a_rankers_shift_does_not_depend_on_the_scale_of_its_scores(factor, offset):
    scores = [np.array([[0.0], [2.0]]), np.array([[1.5], [1.5]]), np.array([[5.0], [5.0]])]
    found = deployed.shifts("reranker", [factor * some + offset for some in scores], ["q"] * 3)
    assert found["shift"].tolist() == pytest.approx([2 / np.std([1, 1.5, 5]), 0, 0])
    assert found.flip.tolist() == [0.5, 0, 0]


def test_the_gap_in_true_positive_rate_is_a_root_mean_square_over_labels():
    right = [1, 1, 1, 1, 1, 1, 0, 0, 1, 0, 1, 0, 0, 1, 0, 1]
    records = pd.DataFrame(
        {"right": right, "label": [0] * 8 + [1] * 8, "side": ([0] * 4 + [1] * 4) * 2}
    )
    assert true_positive_gap(records.reset_index(names="row"))[0] == pytest.approx(0.125**0.5)
    assert true_positive_gap(records.assign(side=-1).reset_index(names="row")) is None
