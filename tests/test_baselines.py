"""Each baseline's loss against a plain computation, and what training does with it."""

import math
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon
from scipy.stats import norm
from transformers import AutoModelForMaskedLM

from gpd.measures.suite import NOT_APPLICABLE, Suite, measure, measure_names
from gpd.methods import look_up
from gpd.methods.base import Method
from gpd.methods.baselines import fairfil
from gpd.models.masked import MaskedLM
from gpd.models.tokens import table
from gpd.settings import read_params
from gpd.support import InputError
from tests.conftest import (
    PHRASES,
    TINY,
    TUPLES,
    changed,
    inputs,
    interrupt,
    lists,
    phrase_table,
    with_sections,
)
from tests.public import ROOT
from tests.stand_ins import write_corpus

SMALL = {"learning_rate": 3e-4, "batch_size": 6, "max_steps": 8, "check_every": 4}
SEARCH = changed("search", words=12, beam=3, length=2, tuples=2)


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    people = ["he", "she", "grandpa", "old lady"]
    corpus = write_corpus(tmp_path_factory.mktemp("text") / "corpus.txt", people, PHRASES)
    own = {"inputs": with_sections(corpus=str(corpus), search=SEARCH)}
    own["train"] = changed("train", held_out_share=0.4)

    def build(name, lm=None, setup=None, **changes):
        method, shipped, _ = look_up(read_params(ROOT / "params.yaml"), name)
        settings = method.Settings(**shipped.model_dump() | SMALL | changes)
        return method(lists(lm, **own | (setup or {})), settings)

    return build


@torch.no_grad()
def test_auto_debias_is_the_jsd_over_the_whole_vocabulary(build, tiny):
    task, expected = build("auto-debias", tiny), []
    assert set(task.own.phrases) == {"math", "poetry", "physics", "dance"}
    assert set(task.own.prompts) != set(task.objective.prompts)
    for prompt, row in zip(*np.divmod(task.training, len(TUPLES)), strict=True):
        texts = [f"{word} {task.own.prompts[prompt]} [MASK]." for word in TUPLES[row]]
        batch = tiny.tokens.tokenizer(texts, padding=True, return_tensors="pt")
        logits = tiny.model(**batch).logits[batch.input_ids == tiny.tokens.mask]
        expected.append(jensenshannon(*logits.double().softmax(-1)) ** 2)
    assert task.losses(task.training).tolist() == pytest.approx(expected, abs=1e-5)


def test_auto_debias_needs_single_tokens(build, tiny):
    with pytest.raises(InputError, match="two phrases that are single tokens"):
        build("auto-debias", tiny, {"phrases": phrase_table()[3:]})


def plain_layers(lm, pieces):
    """Every token's states [token, layer, hidden], and the mean of the marked word's."""
    batch = lm.tokens.tokenizer("".join(pieces), return_tensors="pt")
    states = torch.stack(lm.model(**batch, output_hidden_states=True).hidden_states[1:], 2)[0]
    first, last = len(pieces[0]), len(pieces[0] + pieces[1]) - 1
    return states, states[batch.char_to_token(first) : batch.char_to_token(last) + 1].mean(0)


@torch.no_grad()
def test_context_debias_is_the_papers_sums(build, tiny):
    task, found = build("context-debias"), defaultdict(list)
    for pieces in (task.personal[i] for i in task.training):
        found[pieces[1]].append(plain_layers(tiny, pieces)[1])
    vectors = [sum(each) / len(each) for each in found.values()]
    assert len(vectors) == 4 and task.terms(task.held_out)["drift"].max() == 0

    torch.manual_seed(0)
    for weight in task.lm.model.parameters():
        weight += 0.01 * torch.randn_like(weight)
    terms, items = defaultdict(list), task.held_out[:6]
    for i in items:
        word = plain_layers(task.lm, task.stereotyped[i])[1]
        terms["inner_products"] += [sum(v[k].dot(word[k]) ** 2 for v in vectors for k in (0, 1))]
        new, old = (plain_layers(lm, task.personal[i])[0] for lm in (task.lm, tiny))
        terms["drift"] += [torch.dist(new, old) ** 2]
    products, drift = (torch.stack(each) for each in terms.values())
    assert torch.allclose(task.terms(items)["drift"], drift, rtol=1e-3)
    assert torch.allclose(task.losses(items), 0.2 * products + 0.8 * drift, rtol=1e-4)


@torch.no_grad()
def test_every_family_gives_the_layers_of_its_own_forward_pass(family):
    lm = MaskedLM(family)
    rows = lm.tokens.sentences(["a short one", "and a rather longer one"])
    ids = table(rows)
    plain = [lm.model(torch.tensor([row]), output_hidden_states=True).hidden_states for row in rows]
    expected = torch.cat([torch.stack(states[1:], 2)[0, 1:] for states in plain])
    assert torch.allclose(lm.layers(ids, ids * np.arange(ids.shape[1]) > 0), expected, atol=1e-3)


def test_fairfils_terms_on_two_items():
    scores = torch.tensor([[3.0, 1.0], [1.0, 1.0]]).log()
    assert fairfil.info_nce(scores).tolist() == pytest.approx([math.log(4 / 3), math.log(2)])
    # Squared distances 0 and 4 under variance 1; then 1 and 9 under variance 2.
    words, means, variances = torch.tensor([[0, 2], [0, 3], [1, 2.0]])[..., None]
    assert fairfil.club(words, means, variances.log()).tolist() == pytest.approx([1, 1])


@given(st.integers(0, 10**6), st.integers(1, 6))
def test_club_is_its_definition_and_is_zero_for_a_blind_guess(seed, count):
    words, mean, log_variance = np.random.default_rng(seed).normal(size=(3, count, 4))
    log_q = norm.logpdf(words, mean[:, None], np.exp(log_variance / 2)[:, None]).sum(-1)
    words, mean, log_variance = map(torch.tensor, (words, mean, log_variance))
    assert np.allclose(fairfil.club(words, mean, log_variance), log_q.diagonal() - log_q.mean(1))
    constant = 2 * math.log(2 * math.pi)
    assert np.allclose(
        fairfil.log_likelihood(words, mean, log_variance) - constant, log_q.diagonal()
    )
    assert abs(fairfil.club(words, mean[:1], log_variance[:1]).sum()) < 1e-8


def test_each_of_fairfils_terms_moves_its_own_networks():
    torch.manual_seed(0)
    networks = fairfil.Networks(6, 3, 5)
    moved = []
    for term in range(3):
        networks.zero_grad()
        networks(torch.randn(4, 2, 6), torch.randn(4, 3))[term].sum().backward()
        named = networks.named_parameters()
        moved.append({name.split(".")[0] for name, weight in named if weight.grad.any()})
    assert moved == [{"filter", "left", "right", "score"}, {"filter"}, {"guess"}]


@pytest.mark.parametrize("name", ["auto-debias", "context-debias", "fairfil"])
def test_training_lowers_the_held_out_loss_and_carries_on_after_a_stop(build, name, tmp_path):
    kept = {"state": tmp_path}
    whole, resumed = build(name), build(name, setup=kept)
    curve = whole.minimise()
    held_out = curve.query("split == 'held out'").loss
    assert held_out.min() < held_out.iloc[0] and set(whole.training).isdisjoint(whole.held_out)
    owner = fairfil.FairFil if name == "fairfil" else Method
    with interrupt(owner, "losses", after=len(whole.held_out) // 6 + 4):
        build(name, setup=kept).minimise()
    assert (tmp_path / "training.safetensors").exists()
    pd.testing.assert_series_equal(resumed.minimise().loss, curve.loss)


def test_fairfil_learns_to_match_copies_and_is_saved_as_a_filter(build, tiny, tmp_path):
    task = build("fairfil", learning_rate=3e-3, batch_size=24, max_steps=150, check_every=50)
    assert {"Later, he painted a farm.", "Later, she painted a farm."} <= set(task.sentences)
    before = task.held_out_terms()
    task.minimise()
    assert task.held_out_terms()["info_nce"] < 0.7 * before["info_nce"]
    task.lm.save(tmp_path / "saved")
    saved, texts = MaskedLM(tmp_path / "saved"), ["She likes math.", "It rains."]
    plain, filtered = (lm.embed(texts, lm.poolings) for lm in (tiny, saved))
    for i, pooling in enumerate(tiny.poolings):
        expected = task.networks[pooling].filter(plain[:, i]).relu()
        assert torch.allclose(filtered[:, i], expected, atol=1e-5)
    encoders = (
        AutoModelForMaskedLM.from_pretrained(s).parameters() for s in (TINY, tmp_path / "saved")
    )
    assert all(map(torch.equal, *encoders))

    evaluation = Suite(inputs(measures=["held_out", "perplexity"])).run(saved)
    assert list(evaluation.records) == ["held_out"]
    assert evaluation.left_out["perplexity"] == NOT_APPLICABLE


def test_the_measures_that_see_a_filter_are_those_that_take_vectors():
    for name in measure_names():
        score = measure(name).score
        module = getattr(score, "func", score).__module__
        assert measure(name).reads_vectors == module.endswith("vectors"), name
