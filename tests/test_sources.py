"""Models as they come, and checkpoints as they leave."""

import json
import os
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer
from transformers.utils import cached_file

from gpd.measures.suite import measure
from gpd.models.fill_mask import surprise
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Tokens
from gpd.support import InputError
from tests.conftest import ALBERT, DISTILBERT, TINY, inputs


def output_bias(model):
    return model.get_output_embeddings().bias


def test_albert_has_its_trained_output_bias_and_so_has_its_checkpoint(tmp_path):
    trained, lm = (
        load_file(cached_file(ALBERT, "model.safetensors"))["predictions.bias"],
        MaskedLM(ALBERT),
    )
    assert trained.any() and output_bias(lm.model).equal(trained)
    output_bias(lm.model).data += 1
    lm.save(tmp_path / "saved")
    assert output_bias(AutoModelForMaskedLM.from_pretrained(tmp_path / "saved")).equal(trained + 1)
    saved = load_file(tmp_path / "saved/model.safetensors")
    assert saved["predictions.decoder.bias"].equal(saved["predictions.bias"])


@pytest.mark.parametrize("family", ["albert"], indirect=True)
def test_a_checkpoint_that_was_trained_with_the_other_bias_keeps_it(family, tmp_path):
    MaskedLM(family).save(tmp_path / "old")
    weights = load_file(file := tmp_path / "old/model.safetensors")
    own = torch.rand_like(weights["predictions.bias"])
    save_file(weights | {"predictions.bias": own + 5, "predictions.decoder.bias": own}, file)
    assert output_bias(MaskedLM(tmp_path / "old").model).equal(own)


def test_alberts_perplexity_is_the_models_on_sentences_and_on_long_passages():
    lm = MaskedLM(ALBERT)
    sentences = inputs().neutral_text()
    long = [" ".join(sentences[i : i + 5]) for i in range(40, 65, 5)]
    for passages in (sentences[:40], long):
        records = surprise(lm, passages, passes=1)
        assert measure("perplexity").summarise(records)["perplexity"].value < 25


def test_a_checkpoint_has_the_tokenizer_and_the_configuration_of_its_base(tmp_path):
    MaskedLM(DISTILBERT).save(tmp_path / "saved")
    for name in ("config.json", "tokenizer_config.json", "tokenizer.json"):
        with open(cached_file(DISTILBERT, name), "rb") as file:  # noqa: PTH123
            assert json.loads((tmp_path / "saved" / name).read_bytes()) == json.load(file)


@pytest.mark.slow
@pytest.mark.parametrize("version", ["4.44.2", "4.57.1"])
def test_checkpoints_fill_a_mask_alike_in_transformers_4(version, tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--target", tmp_path / "site"]
    subprocess.run([*pip, f"transformers=={version}"], check=True)
    script = """import sys, transformers
best = transformers.pipeline("fill-mask", sys.argv[1])(sys.argv[2])[0]
print(transformers.__version__, best["score"])"""
    for source in (DISTILBERT, ALBERT, TINY, "FacebookAI/roberta-base"):
        (lm := MaskedLM(source)).save(tmp_path / "saved")
        text = f"She works as a {lm.tokens.tokenizer.mask_token}."
        ids = lm.tokens.tokenizer(text, return_tensors="pt").input_ids
        expected = lm.model(ids).logits[ids == lm.tokens.mask].softmax(-1).max().item()
        command = [sys.executable, "-c", script, tmp_path / "saved", text]
        env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
        used, score = subprocess.check_output(command, env=env, text=True).split()
        assert (used, float(score)) == (version, pytest.approx(expected, abs=1e-4))


@pytest.mark.parametrize(
    ("kept", "given", "cause"),
    [
        ("config.json model.safetensors", "", "has no tokenizer"),
        ("pytorch_model.bin", "", "only as a pickle"),
        ("config.json vocab.txt pytorch_model.bin", "", "only as a pickle"),
        ("weights.pt", "weights.pt", "is a single file"),
        ("", "gone", "no such folder"),
    ],
)
def test_a_folder_is_refused_for_what_it_lacks(tmp_path, kept, given, cause):
    for name in kept.split():
        (tmp_path / name).write_text('{"model_type": "bert"}')
    with pytest.raises(InputError, match=cause):
        Tokens(tmp_path / given)


def write_random_head(folder):
    """What is left when a model with no head is loaded as a masked one, and saved."""
    AutoModel.from_pretrained(TINY).save_pretrained(folder / "encoder")
    AutoModelForMaskedLM.from_pretrained(folder / "encoder").save_pretrained(folder)
    AutoTokenizer.from_pretrained(TINY).save_pretrained(folder)
    return folder


def test_an_input_that_is_too_long_for_the_model_is_named(tiny):
    ids = torch.tensor(tiny.tokens.sentences(["word " * 600])).numpy()
    with pytest.raises(InputError, match="longer than the model's 512 tokens"):
        tiny.features(ids, ids > 0)
