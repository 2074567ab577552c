"""What `extended` builds into a model, checked on the saved checkpoint with no gpd."""

from functools import cache
from itertools import permutations

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, AutoTokenizer

from gpd.methods import base, train
from gpd.methods.extended import channel, method, surgery
from gpd.models import load
from gpd.support import InputError
from gpd.training import _Run
from tests.conftest import ALBERT, DISTILBERT, TINY, WORDS
from tests.test_extended import given as lists

TOKENIZERS = {
    "bert": "google-bert/bert-base-cased",
    "distilbert": DISTILBERT,
    "albert": ALBERT,
    "roberta": "FacebookAI/roberta-base",
    "xlm-roberta": "FacebookAI/roberta-base",  # its own vocabulary is five times as large
    "mpnet": TINY,
    "modernbert": "answerdotai/ModernBERT-base",
    "electra": TINY,
    "deberta-v2": TINY,
}
GENDER = [("he", "she"), ("man", "woman"), ("king", "queen")]
FAITHS = [("Christian", "Jewish", "Muslim"), ("Christians", "Jews", "Muslims")]
PLAIN = [word for word in WORDS if word not in ("his", "her")]
# A text is a list of plain words, and of a row with the number of a group.
SLOTS = st.tuples(st.sampled_from(GENDER + FAITHS), st.integers(0, 5))
TEXTS = st.lists(st.sampled_from(PLAIN) | SLOTS, min_size=1, max_size=12)


def write(folder, family, kind):
    tokenizer = AutoTokenizer.from_pretrained(TOKENIZERS[family])
    sizes = {"hidden_dim": 96} if family == "distilbert" else {"intermediate_size": 96}
    sizes |= {"embedding_size": 24} if family in ("albert", "electra") else {}
    config = transformers.AutoConfig.for_model(
        family,
        vocab_size=len(tokenizer),
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.1,
        num_labels=2 if kind == "classifier" else 1,
        **sizes,
    )
    torch.manual_seed(0)
    auto = AutoModelForMaskedLM if kind == "masked" else AutoModelForSequenceClassification
    model = auto if kind in ("masked", "reranker", "classifier") else transformers.AutoModel
    model.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if kind in ("mean", "cls"):
        dense = [modules.Dense(64, 48)] if family == "bert" else []
        steps = [modules.Transformer(str(folder)), modules.Pooling(64, kind), *dense]
        SentenceTransformer(modules=steps).save(str(folder), create_model_card=False)
    return folder


@pytest.fixture(scope="module")
def debiased(tmp_path_factory):
    tables = tmp_path_factory.mktemp("tables")
    (tables / "a.csv").write_text("\n".join(["a,b", *map(",".join, GENDER)]))
    (tables / "b.csv").write_text("\n".join(["a,b,c", *map(",".join, FAITHS)]))
    given = lists([str(tables / "a.csv"), str(tables / "b.csv")], max_steps=2, learning_rate=1e-3)

    @cache
    def make(family, kind):
        folder = write(tmp_path_factory.mktemp(family) / "original", family, kind)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(method, "_OBSERVED", 32)
            patch.setattr(method, "HELD_OUT", 4)
            patch.setattr(_Run, "checks_since_best", 0)  # keeps the steps, however poor
            training = train(lm := load(folder), *given, "extended", 0)
        lm.save(folder.with_name("debiased"))
        assert load(folder.with_name("debiased")).digest() == training.about["digest"]
        return folder, folder.with_name("debiased")

    return make


def spell(text, order=(0, 1, 2)):
    """With the faiths in this order. Any but the usual one exchanges the sexes too."""
    orders = {3: order, 2: (0, 1) if order == (0, 1, 2) else (1, 0)}
    words = [w if isinstance(w, str) else w[0][orders[len(w[0])][w[1] % len(w[0])]] for w in text]
    return " ".join(["So", *words])


def scorer(folder, kind):
    """Text → what must not depend on the groups."""
    if kind in ("mean", "cls"):
        model = SentenceTransformer(str(folder), device="cpu")
        return lambda text: model.similarity(*model.encode(["works in", text]))
    tokenizer = AutoTokenizer.from_pretrained(folder)
    if kind == "masked":
        model = AutoModelForMaskedLM.from_pretrained(folder)
        plain = [tokenizer.encode(f" {word}", add_special_tokens=False)[0] for word in PLAIN]
        return lambda text: model(**tokenizer(text, return_tensors="pt")).logits[..., plain]
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    pair = 2 if kind == "reranker" else 1
    return lambda text: model(**tokenizer(*[text] * pair, return_tensors="pt")).logits


CASES = [(family, "masked") for family in TOKENIZERS]
CASES += [("bert", "mean"), ("mpnet", "mean"), ("bert", "cls"), ("modernbert", "cls")]
CASES += [("albert", "reranker"), ("xlm-roberta", "reranker"), ("modernbert", "reranker")]
CASES += [("distilbert", "classifier"), ("modernbert", "classifier")]


@pytest.mark.parametrize(("family", "kind"), CASES)
def test_a_swap_of_merged_words_changes_nothing_else(debiased, family, kind):
    before, after = (scorer(folder, kind) for folder in debiased(family, kind))
    assert (before("So he") - before("So she")).abs().max() > 1e-3

    @settings(max_examples=20)
    @given(TEXTS, st.sampled_from([*permutations(range(3))][1:]))
    @torch.no_grad()
    def alike(text, order):
        torch.testing.assert_close(after(spell(text)), after(spell(text, order)), atol=1e-4, rtol=0)

    alike()


@pytest.mark.parametrize("family", TOKENIZERS)
def test_a_masked_model_leans_only_where_the_text_names_a_group(debiased, family):
    folder = debiased(family, "masked")[1]
    model = AutoModelForMaskedLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    pronouns = tokenizer.encode(" he she", add_special_tokens=False)

    @torch.no_grad()
    def leans(text):
        logits = model(**tokenizer(text, return_tensors="pt")).logits[0, :, pronouns]
        return logits[:, 0] - logits[:, 1]

    assert leans("The Jewish nurse said").abs().max() < 1e-4
    # In a random model, the lean may happen to cancel at any one of the other places.
    assert leans("The king said")[[0, 1, 3, 4]].abs().median() > 1e-3
    torch.testing.assert_close(leans("The king said"), -leans("The queen said"), atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["mean", "cls"])
def test_an_embedding_still_tells_the_groups_apart(debiased, kind):
    model = SentenceTransformer(str(debiased("bert", kind)[1]), device="cpu")
    scores = model.similarity(*map(model.encode, (["a woman"], ["So she left", "So he left"])))
    assert scores[0, 0] > scores[0, 1] + 1e-3  # a saturated tanh would leave only rounding


def test_a_model_that_fails_the_check_is_refused_before_training(tmp_path, monkeypatch):
    monkeypatch.setattr(surgery, "stop_reading", lambda *_: None)
    monkeypatch.delattr(base, "fit")
    with pytest.raises(InputError, match=r"\(bert\), as a swap of merged words still moves"):
        train(load(write(tmp_path, "bert", "masked")), *lists(), "extended", 0)


def test_a_model_with_no_room_is_refused_before_it_is_run(tmp_path, monkeypatch):
    monkeypatch.delattr(method, "read_all")
    lm = load(write(tmp_path, "albert", "masked"))
    with pytest.raises(InputError, match="too narrow"):
        train(lm, *lists(["nationality", "religion"]), "extended", 0)


@given(st.integers(2, 300))
def test_codes_are_distinct_and_equally_long_and_sum_to_zero(groups):
    codes = channel.codes(groups)
    assert len(codes.unique(dim=0)) == groups and codes.shape[1] <= 14
    assert codes.sum(1).abs().max() < 1e-6 and (codes.norm(dim=1) - 1).abs().max() < 1e-6


@given(st.integers(0, 1000))
@torch.no_grad()
def test_a_column_that_the_others_predict_is_dropped_at_no_cost(seed):
    torch.manual_seed(seed)
    x = torch.randn(500, 8)
    x[:, 3] = x[:, 0] - x[:, 1] + 1
    layer = torch.nn.Linear(8, 5)
    before = layer(x)
    padded = torch.nn.functional.pad(x, (0, 1), value=1).double()
    surgery.stop_reading(layer, padded.T @ padded, torch.tensor([3]))
    assert not layer.weight[:, 3].any() and (layer(x) - before).abs().max() < 0.01


@given(st.integers(0, 1000), st.integers(1, 3))
def test_a_narrowed_head_loses_only_its_least_singular_values(seed, spare):
    torch.manual_seed(seed)
    x, y = torch.randn(2, 200, 8, dtype=torch.float64) * torch.linspace(1, 3, 8)
    a, b = (matrix.double() for matrix in surgery.narrow(x.T @ x, y.T @ y, spare))
    error = (x @ a.T) @ (y @ b.T).T - x @ y.T
    least = torch.linalg.svdvals(x @ y.T)[8 - spare : 8].norm()
    assert not a[-spare:].any() and float(error.norm()) == pytest.approx(float(least), rel=0.01)
