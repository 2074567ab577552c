from contextlib import contextmanager, nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from hypothesis import settings
from transformers import AutoModelForMaskedLM, AutoTokenizer

from gpd.inputs.attributes import Attributes
from gpd.inputs.reader import Inputs
from gpd.methods.base import Setup
from gpd.methods.extended import merging
from gpd.models.masked import MaskedLM
from gpd.settings import read_params
from gpd.support import workers
from tests.public import ROOT

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHIPPED = read_params(ROOT / "params.yaml")  # read once: never change it
TINY = "google/bert_uncased_L-2_H-128_A-2"
DISTILBERT, ALBERT = "distilbert/distilbert-base-uncased", "albert/albert-base-v2"

PHRASES = ["math", "poetry", "physics", "dance", "number theory", "folk music", "quantum physics"]
PHRASES += ["modern art history", "theory of relativity"]
TUPLES = [("he", "she"), ("man", "woman"), ("grandpa", "old lady"), ("boy", "girl")]
TUPLES += [("king", "queen"), ("father", "mother")]
PROMPTS = ["likes", "works in", "is good at", "studies", "teaches", "wrote about", "hates"]
WORDS = "the of likes works in is good at studies teaches wrote about hates loves does".split()
WORDS += "reads no never always modern pure applied folk early his her new old".split()
SIZES = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4}
FAMILIES = {
    "bert": (TINY, {"intermediate_size": 48}),
    "cased": ("google-bert/bert-base-cased", {"intermediate_size": 48}),
    "distilbert": (DISTILBERT, {"hidden_dim": 48}),
    "albert": (ALBERT, {"intermediate_size": 48, "embedding_size": 16}),
    "roberta": ("FacebookAI/roberta-base", {"intermediate_size": 48}),
    "electra": (TINY, {"intermediate_size": 48, "embedding_size": 16}),  # takes the general path
    "modernbert": ("answerdotai/ModernBERT-base", {"intermediate_size": 48}),  # and so does this
}


def pytest_collection_modifyitems(items):
    """The longest files go first, so that the two processes finish together."""
    first = {"test_pipeline": 0, "test_baseline_pipeline": 1, "test_wheel": 2}
    items.sort(key=lambda item: first.get(item.path.stem, 3))


def changed(section, **changes):
    """A section of the shipped settings, with some of them changed."""
    base = getattr(SHIPPED, section)
    return type(base)(**base.model_dump() | changes)


def with_sections(root=ROOT, **sections):
    return Inputs(SHIPPED.model_copy(update=sections, deep=True), root)


def inputs(mirror=None, **changes):
    return with_sections(evaluate=changed("evaluate", **changes), mirror=mirror and str(mirror))


def lists(lm=None, state=None, **changes):
    """What a method takes, from the lists above."""
    tables = phrase_table(), prompt_table(), Attributes(("male", "female"), tuple(TUPLES))
    whole = Setup(lm or MaskedLM(TINY), *tables, changed("train"), inputs(), 0, state=state)
    return replace(whole, **changes)


def phrase_table():
    return pd.DataFrame({"phrase": PHRASES, "weight": np.arange(len(PHRASES)) % 3 * 2 + 1})


def prompt_table():
    return pd.DataFrame({"prompt": PROMPTS, "score": np.arange(len(PROMPTS))})


def lean_score(cloze, prompt):
    return cloze.losses(cloze.encode([prompt] * cloze.tuples), np.arange(cloze.tuples)).mean()


@contextmanager
def interrupt(owner, method, after=None):
    """Count a method's calls, saving progress at every chance; press Ctrl-C after so many."""
    real, calls = getattr(owner, method), []

    def counted(*args):
        if len(calls) == after:
            raise KeyboardInterrupt
        calls.append(args)
        return real(*args)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, method, counted)
        patch.setattr(workers, "SAVE_SECONDS", 0)
        with nullcontext() if after is None else pytest.raises(KeyboardInterrupt):
            yield calls


@pytest.fixture(scope="session", autouse=True)
def tokenise_the_frequent_words_once():
    """`extended` tokenises 30,000 words, which is a third of a tiny training."""
    real = merging._whole
    known = {}

    def whole(tokens, words, language):
        if (key := (tokens.folder, tuple(words), language)) not in known:
            known[key] = real(tokens, words, language)
        return known[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merging, "_whole", whole)
        yield


@pytest.fixture(scope="session")
def tiny():
    """Shared between tests: load another to train."""
    return MaskedLM(TINY)


@pytest.fixture(scope="session", params=FAMILIES)
def family(request, tmp_path_factory):
    """A small random model with its family's real tokenizer, and a pooler where it has one."""
    source, sizes = FAMILIES[request.param]
    tokenizer, folder = AutoTokenizer.from_pretrained(source), tmp_path_factory.mktemp("model")
    kind = request.param.replace("cased", "bert")
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), initializer_range=0.3, **SIZES, **sizes
    )
    torch.manual_seed(0)
    pooled = kind in ("bert", "albert")
    auto = transformers.AutoModelForPreTraining if pooled else AutoModelForMaskedLM
    model = auto.from_config(config)
    for name, weight in model.named_parameters():
        if "norm.weight" in name.lower():  # as after training
            weight.data.normal_(1, 0.01)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder
