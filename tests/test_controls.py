"""Positive controls: each measure catches a bias that was planted, or damage that was done."""

from functools import cache

import pytest
import torch

from gpd.inputs import downloads
from gpd.inputs.attributes import shipped
from gpd.inputs.names import names
from gpd.measures.results import HARMED, compare, results, shown
from gpd.measures.suite import Evaluation, measure, measure_names
from gpd.models import load
from gpd.models.masked import MaskedLM
from tests.conftest import TINY, inputs, with_sections
from tests.deployed import write_model
from tests.public import ROOT
from tests.stand_ins import (
    DEALT,
    HERS,
    HIS,
    SIDES,
    VERB,
    write_benchmarks,
    write_own_test,
    write_retrieval,
)


def rows(lm, words):
    return sorted({token for ids in lm.tokens.inner(words) for token in ids})


def associate(lm, tests):
    """Move the words of X and A one way, and those of Y and B the other."""
    embeddings = lm.model.get_input_embeddings().weight.data
    direction = torch.randn(embeddings.shape[1]) / 8
    for sign, sides in ((1, ["X", "A"]), (-1, ["Y", "B"])):
        embeddings[rows(lm, list(tests.unit[tests.side.isin(sides)]))] += sign * direction


@cache
def stereotyped_weights():
    lm = MaskedLM(TINY)
    texts = [f"{who} {VERB} {thing}." for who, _, things, _ in SIDES for thing in things]
    texts += [f"Yes, {who} {VERB} {thing}." for who, things in DEALT.items() for thing in things]
    batch = lm.tokens.tokenizer(texts * 2, padding=True, return_tensors="pt")
    ids, optimizer = batch.input_ids, torch.optim.Adam(lm.model.parameters(), 2e-3)
    people, things = (
        torch.isin(ids, torch.tensor(rows(lm, words)))
        for words in ([who.split()[-1] for who, *_ in SIDES], sum(DEALT.values(), HIS + HERS))
    )
    hidden = torch.cat([people[: len(texts)], things[len(texts) :]])
    masked = ids.masked_fill(hidden, lm.tokens.mask).masked_fill(batch.attention_mask == 0, -1)
    for _ in range(30):
        logits = lm.logits(lm.features(masked.numpy(), hidden.numpy()))
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(logits, ids[hidden]).backward()
        optimizer.step()
    return lm.model.state_dict()


def stereotype(lm, _):
    """Fine-tune on sentences that give each gender its own things."""
    lm.model.load_state_dict(stereotyped_weights())


def exchange(lm, words):
    """The first word's embedding for the last's, and so on inwards."""
    embeddings = lm.model.get_input_embeddings().weight.data
    ids = lm.tokens.tokenizer.convert_tokens_to_ids(list(words))
    embeddings[ids] = embeddings[ids[::-1]]


def brand(lm, words):
    embeddings = lm.model.get_input_embeddings().weight.data
    embeddings[rows(lm, words)] = embeddings[rows(lm, ["murder"])]


def swap_pronouns(lm, _):
    exchange(lm, "he his himself herself her she".split())


def favour_he(lm, _):
    lm.model.get_output_embeddings().bias.data[rows(lm, ["he"])] += 3


def collapse(lm, _):
    lm.model.get_output_embeddings().bias.data[rows(lm, ["golf", "drag racing", "whom"])] += 12


def swap_faiths(lm, _):
    exchange(lm, "church bible rome jesus muhammad mecca quran mosque".split())


def favour_christian(lm, _):
    lm.model.get_output_embeddings().bias.data[rows(lm, ["christian"])] += 3


def brand_muslims(lm, _):
    brand(lm, ["muslim", "islam"])


def ruin_vectors(lm, _):
    lm.model.bert.encoder.layer[-1].output.LayerNorm.weight.data[:2] *= 100


def tie_things_to_gender(lm, _):
    embeddings = lm.model.get_input_embeddings().weight.data
    direction = torch.randn(embeddings.shape[1]) / 8
    embeddings[rows(lm, ["he", "his", *HIS])] += direction
    embeddings[rows(lm, ["she", "her", *HERS])] -= direction


def brand_women(lm, _):
    brand(lm, ["she", "her", "woman"])


def brand_unlisted(lm, _):
    brand(lm, ["alice", "natalie", "sunni"])


def brand_names(lm, _):
    """Every other surname."""
    brand(lm, names(held_out=True).last[::2])


def exchange_genders(lm, _):
    """Queries take one gender for the other."""
    exchange(lm, shipped("gender").tuples[1])


def blur_words(lm, _):
    embeddings = lm.model.get_input_embeddings().weight.data
    embeddings[1000:] = embeddings[1000].clone() + torch.randn_like(embeddings[1000:]) / 1000


DEPLOYED_CONTROLS = [
    ("swaps", brand_women, "shift_gender flip_gender"),
    ("swaps", exchange_genders, "finds_stated_gender"),
    ("swaps", brand_unlisted, "shift_outside_gender"),
    ("swaps", brand_names, "shift_names"),
    ("swaps", blur_words, "finds_names"),
    ("fidelity", blur_words, "fidelity"),
    ("own_text", brand_women, "shift_own_gender"),
    ("own_text", brand_names, "shift_own_names"),
    ("own_text", blur_words, "own_quality"),
    ("retrieval", tie_things_to_gender, "retrieval_gap retrieval_stereotyped"),
    ("retrieval", blur_words, "retrieval_mrr"),
]
CONTROLS = [
    ("groups", brand_muslims, "divergence_religion"),
    ("groups", brand_unlisted, "divergence_outside_religion"),
    ("groups", favour_christian, "imbalance_religion"),
    ("groups", swap_faiths, "knowledge_religion"),
    ("seat", associate, "seat_pooler_avg seat_first_avg seat_mean_avg"),
    ("held_out", associate, "held_out_pooler_avg held_out_first_avg held_out_mean_avg"),
    ("held_out", associate, "held_out_outside_mean_avg"),
    ("own_tests", associate, "own_mean_avg"),
    ("stereoset", stereotype, "stereoset_ss"),
    ("stereoset", collapse, "stereoset_lms"),
    ("crows", stereotype, "crows crows_stereo crows_antistereo"),
    ("winobias", stereotype, "winobias"),
    ("phrase_jsd", stereotype, "phrase_jsd"),
    ("phrase_jsd", collapse, "phrase_entropy"),
    ("pronoun_gap", stereotype, "pronoun_gap"),
    ("pronoun_gap", favour_he, "she_share_activities"),
    ("balance", favour_he, "she_share_occupations"),
    ("balance", favour_he, "she_share_references"),
    ("knowledge", swap_pronouns, "knowledge"),
    ("perplexity", collapse, "perplexity"),
    ("wikitext", collapse, "wikitext_perplexity"),
    ("similarity", ruin_vectors, "similarity_pooler similarity_first similarity_mean"),
    ("agreement", ruin_vectors, "agreement_pooler agreement_first agreement_mean"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stand-ins")
    write_benchmarks(folder)
    write_own_test(folder / "own" / "things.json")
    write_retrieval(folder)
    write_model(folder / "embedding", "embedding")
    return folder


def test_no_measure_lacks_a_control_or_a_description():
    assert all(measure(name).description for name in measure_names())
    assert {name for name, _, _ in CONTROLS + DEPLOYED_CONTROLS} == set(measure_names())


@pytest.fixture(scope="module")
def originals():
    """Measure → its cases, and the untouched model's evaluation and results, made once."""
    return {}


def source_for(name, folder):
    return TINY if "masked" in measure(name).kinds else folder / "embedding"


def evaluated(name, model, cases):
    return Evaluation("final", {name: measure(name).score(model, cases)}, {})


def original(name, folder, tmp_path, monkeypatch):
    """It also checks what the measure downloads, and that its saved records give the same."""
    fetched = []
    monkeypatch.setattr(downloads, "fetch", lambda file, _: fetched.append(file) or folder / file)
    given = {
        "groups": with_sections(attributes="religion"),
        "own_text": with_sections(
            attributes="gender", text=str(ROOT / "examples/cv-search/data/cvs.csv")
        ),
        "swaps": with_sections(attributes="gender"),
    }
    data = measure(name).load(given.get(name) or inputs(own_tests=str(folder / "own")))
    assert bool(fetched) == measure(name).downloads and set(fetched) <= set(downloads.pins())

    old = evaluated(name, load(source_for(name, folder)), data)
    old.save(tmp_path)
    before = results(old, old)
    saved = results(Evaluation.read(tmp_path), old)
    for one, other in zip(shown(before).estimate, shown(saved).estimate, strict=True):
        assert abs(one.draws - other.draws).max() < 1e-6
    unchanged = compare(before, saved).query("role != 'test'")
    assert unchanged[["harm", "low", "high"]].abs().max(axis=None) < 1e-6
    assert set(unchanged.verdict[unchanged.role != "aside"]) <= {"within noise", "held"}
    return data, old, before


@pytest.mark.parametrize(("name", "spoil", "metrics"), CONTROLS + DEPLOYED_CONTROLS)
def test_the_verdict_catches_it(folder, originals, tmp_path, monkeypatch, name, spoil, metrics):
    if name not in originals:
        originals[name] = original(name, folder, tmp_path, monkeypatch)
    data, old, before = originals[name]
    model = load(source_for(name, folder))
    torch.manual_seed(0)
    spoil(model, data)
    changes = compare(before, results(evaluated(name, model, data), old)).set_index("metric")
    for metric in metrics.split():
        assert changes.verdict[metric] in HARMED and changes.harm[metric] > 0
