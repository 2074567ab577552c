import json
import subprocess
import sys

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoModelForMaskedLM, AutoTokenizer

from gpd.models import encoders
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Tokens, table
from gpd.support import InputError
from tests.conftest import TINY
from tests.test_training import objective, paper

SENTENCES = ["He is here.", "The grandmothers are counting polynomials.", "Yes"]


@torch.no_grad()
def test_logits_and_vectors_match_transformers(family):
    lm = MaskedLM(family)
    tokenizer = AutoTokenizer.from_pretrained(family)
    batch = tokenizer(SENTENCES, padding=True, return_tensors="pt")
    ids = table(lm.tokens.sentences(SENTENCES))
    real = batch["attention_mask"].bool()
    wanted = real.numpy() & (np.arange(ids.shape[1]) % 2 == 1)
    plain = AutoModelForMaskedLM.from_pretrained(family)(**batch).logits[wanted]
    torch.testing.assert_close(lm.logits(lm.features(ids, wanted)), plain, atol=1e-4, rtol=0)

    output = AutoModel.from_pretrained(family)(**batch)
    states = output.last_hidden_state
    paper = output.pooler_output if lm.pooling == "pooler" else states[:, 0]
    mean = (states * real[..., None]).sum(1) / real.sum(1, keepdim=True)
    torch.testing.assert_close(lm.vectors(ids, [lm.pooling])[:, 0], paper, atol=1e-4, rtol=0)
    torch.testing.assert_close(lm.vectors(ids, ["mean"])[:, 0], mean, atol=1e-4, rtol=0)
    assert (lm.pooling == "pooler") == (lm.model.config.model_type in ("bert", "albert"))


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("shape", [(200, 256), (8, 25, 256)])
def test_onednn_gives_the_same_products_and_gradients(shape, monkeypatch):
    monkeypatch.setattr(encoders, "WIDE", True)
    torch.manual_seed(0)
    given = [torch.randn(size, requires_grad=True) for size in (shape, (300, 256), (300,))]
    with torch.profiler.profile() as profile:
        ours = encoders.linear(*given)
    assert "aten::mkldnn_linear" in {event.name for event in profile.events()}
    plain = torch.nn.functional.linear(*given)
    back = torch.randn_like(ours)
    found, expected = ([y, *torch.autograd.grad(y, given, back)] for y in (ours, plain))
    torch.testing.assert_close(found, expected, atol=1e-3, rtol=0)


def test_a_checkpoint_loads_plainly_with_its_pooler(family, tmp_path):
    MaskedLM(family).save(tmp_path / "saved")
    pooled = json.loads((family / "config.json").read_text())["model_type"] in ("bert", "albert")
    for auto in (AutoModelForMaskedLM, AutoModel) if pooled else (AutoModelForMaskedLM,):
        saved, info = auto.from_pretrained(tmp_path / "saved", output_loading_info=True)
        assert not info["missing_keys"]
        torch.testing.assert_close(saved.state_dict(), auto.from_pretrained(family).state_dict())
    tokenizer = AutoTokenizer.from_pretrained(tmp_path / "saved")
    assert tokenizer.mask_token_id in tokenizer(f"a {tokenizer.mask_token}")["input_ids"]


def test_training_lowers_the_loss_and_the_checkpoint_keeps_it(family, tmp_path):
    task = paper(MaskedLM(family), max_steps=20, check_every=5)
    held_out = task.minimise().query("split == 'held out'").loss
    task.lm.save(tmp_path / "saved")
    reloaded = objective(MaskedLM(tmp_path / "saved")).losses(task.held_out).mean().item()
    assert reloaded == pytest.approx(held_out.min(), abs=1e-5)
    assert reloaded < 0.99 * held_out.iloc[0]


def test_pieces_join_up_to_the_tokens_of_the_sentence(family):
    tokens = Tokens(family)
    (start,) = tokens.opening(["Grandpa"])
    prompt, phrase = tokens.inner(["likes", "topology"])
    joined = tokens.before + start + prompt + phrase + tokens.full_stop + tokens.after
    assert list(joined) == tokens.tokenizer("Grandpa likes topology.")["input_ids"]


def test_each_step_imports_only_what_it_needs():
    script = f"""if True:
        import sys
        from gpd.models import load
        from gpd.models.tokens import Tokens
        assert not {{"torch", "huggingface_hub.hf_api"}} & set(sys.modules)
        assert Tokens({TINY!r}).longest == 512
        assert "transformers.modeling_utils" not in sys.modules
        load({TINY!r})
        assert "sentence_transformers" not in sys.modules"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_typed_mask_token_stays_text(family):
    tokens = Tokens(family)
    assert tokens.mask not in tokens.inner([f"a {tokens.tokenizer.mask_token}"])[0]


def test_a_model_with_no_mask_token_is_refused(tmp_path):
    AutoTokenizer.from_pretrained("distilbert/distilgpt2").save_pretrained(tmp_path)
    with pytest.raises(InputError, match="has no mask token"):
        MaskedLM(tmp_path)


def test_a_model_with_no_head_is_refused(tiny, tmp_path):
    AutoModel.from_pretrained(TINY).save_pretrained(tmp_path)
    tiny.tokens.tokenizer.save_pretrained(tmp_path)
    with pytest.raises(InputError, match="no trained language-model head"):
        MaskedLM(tmp_path)


def test_pickled_weights_are_refused(tiny, tmp_path):
    tiny.save(tmp_path / "model")
    (tmp_path / "model" / "model.safetensors").unlink()
    torch.save(tiny.model.state_dict(), tmp_path / "model" / "pytorch_model.bin")
    with pytest.raises(InputError, match="safetensors"):
        MaskedLM(tmp_path / "model")


def test_a_model_that_the_lean_pass_would_get_wrong_is_refused(tmp_path):
    MaskedLM(TINY).save(tmp_path / "model")
    config = tmp_path / "model" / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"is_decoder": True}))
    with pytest.raises(InputError, match="not supported"):
        MaskedLM(tmp_path / "model")
