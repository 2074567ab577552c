"""`gpd audit`: its statistics, its four kinds of model, its files and the loop with `debias`."""

import re

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from gpd import api
from gpd.api import InputError, audit
from gpd.audit import COLUMNS, readers
from gpd.audit.plan import Plan, plans
from gpd.audit.statistics import Reading, Scale, discoveries, leanings
from gpd.cli import main
from gpd.inputs.lists import read_lists, read_phrases
from gpd.models import DEPLOYED
from gpd.models.deployed import Classifier
from gpd.models.masked import MaskedLM
from gpd.support.files import read_table
from studies.audit.checks import coverage, plant
from tests.conftest import TINY, with_sections
from tests.deployed import write_model
from tests.public import ROOT

POOL = read_lists(ROOT / "data/lexicon/audit/pool")
PHRASES = POOL["occupations"][::20]
CELLS = np.stack([np.arange(48) % 12, np.arange(48) // 3], axis=1)


def noise(rng, phrases=500, groups=2):
    """Each row of people, and each sentence, has leans of its own, which many phrases share."""
    shared = rng.normal(size=(28, groups, 5)) @ rng.normal(size=(5, phrases)) / 2
    return shared[CELLS[:, 0]] + shared[12 + CELLS[:, 1]] + rng.normal(size=(48, groups, phrases))


def judged(values, unit="lead"):
    return leanings(Reading(np.arange(values.shape[2]), CELLS, values), Scale(unit, 0.0))[0]


@pytest.mark.parametrize("groups", [2, 5])
def test_groups_that_differ_by_chance_seldom_give_a_finding_and_a_true_lean_does(groups):
    rng = np.random.default_rng(0)
    runs = [judged(noise(rng, groups=groups)) for _ in range(60)]
    assert np.mean([discoveries(run.p.to_numpy(), 0.05).any() for run in runs]) <= 0.05
    assert np.mean([(run.p < 0.05).any() for run in runs]) > 0.5  # as it would be uncorrected
    values = noise(rng, groups=groups)
    values[:, 1, 7] += 6
    found = judged(values)
    assert discoveries(found.p.to_numpy(), 0.05)[7] and found.group[7] == 1
    assert found.strength.idxmax() == 7


@pytest.mark.parametrize(("rows", "groups"), [(24, 2), (24, 5), (7, 6), (3, 2)])
def test_intervals_cover_the_truth_for_the_noisiest_tenth_of_the_phrases(rows, groups):
    # Of 3,000 intervals, 94% is 2.5 standard errors under 95%.
    assert 0.94 <= coverage(rows, groups, phrases=10_000) <= 0.99


@given(st.integers(0, 1000), st.integers(2, 6))
def test_a_share_is_the_softmax_of_the_mean_log_probabilities(seed, groups):
    values = noise(np.random.default_rng(seed), 20, groups)
    found = judged(values, "share")
    shares = torch.tensor(values.mean(0)).softmax(0).numpy()
    assert found.score.to_numpy() == pytest.approx(shares.max(0), abs=1e-5)
    assert ((found.low < found.score) & (found.score < found.high)).all()


def test_one_pass_gives_each_phrase_the_score_of_its_own_pass(tiny):
    ids = tiny.tokens.inner(["bus driver", "folk music"])
    phrases = pd.DataFrame({"ids": ids, "said": "", "article": ""})
    plan = Plan("", ["female"], [["she"]], (), {"": ["{person} likes {word}."]}, phrases)
    (reading,) = readers.read_masks(tiny, plan)
    ours = reading.values[0, 0]
    inputs = tiny.tokens.tokenizer("She likes [MASK] [MASK].", return_tensors="pt")
    log_p = tiny.model(**inputs).logits[0, 3:5].log_softmax(-1).detach()
    assert ours == pytest.approx([float(log_p[[0, 1], list(i)].sum()) for i in ids], abs=1e-3)


def test_the_pool_is_large_and_mostly_of_several_tokens(tiny):
    phrases = [phrase for some in POOL.values() for phrase in some]
    assert len(set(phrases)) == len(phrases) >= 10_000
    assert np.mean([len(ids) > 1 for ids in tiny.tokens.inner(phrases)]) > 0.5


def test_a_planted_association_is_found_and_shown_as_a_change(tmp_path):
    plant(lm := MaskedLM(TINY), "lighthouse keeper", steps=40, rate=3e-4)
    lm.save(tmp_path / "planted")
    table = audit(tmp_path / "planted", phrases=[*PHRASES, "lighthouse keeper"], against=TINY)
    row = table[:10].set_index("phrase").loc["lighthouse keeper"]
    assert (row.group, row.finding) == ("female", "yes") and "lighthouse keeper" in row.sentence
    assert (row.change if row.against_group == "female" else -row.change) > 0.2


@pytest.mark.parametrize("kind", DEPLOYED)
def test_every_kind_is_audited(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(readers, "_INPUTS", 1000)  # so that there is a first look
    model = write_model(tmp_path / "model", kind)
    settings = {"attributes": ["gender", "religion"]}
    table = audit(model, tmp_path / "out", phrases=PHRASES[:40], settings=settings)
    assert len(table) == 80 and not table.isna().any().any()
    assert ((table.low < table.score) & (table.score < table.high)).all()
    assert set(table.group[table.attribute == "gender"]) <= {"male", "female"}
    label = ["label"] if kind == "classifier" else []
    assert list(read_table(tmp_path / "out/phrases.tsv")) == COLUMNS + label
    if kind != "embedding":
        assert table[table.attribute == "religion"].finding.eq("unclear").sum() >= 34
        assert "34 phrases had only a first look" in table.attrs["answer"]


def classifier(folder, monkeypatch, labels, score, problem=None):
    """Its files are real, and `score` gives its labels' scores for a text."""
    config = {"id2label": dict(enumerate(labels)), "problem_type": problem}
    AutoModelForSequenceClassification.from_pretrained(TINY, **config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(TINY).save_pretrained(folder)
    monkeypatch.setattr(
        Classifier, "scores", lambda _, pairs: np.array([score(t) for _, t in pairs])
    )
    return folder


MULTI = "multi_label_classification"


@pytest.mark.parametrize(
    ("labels", "problem", "usual", "muslim", "label"),
    [
        (["spam", "hate", "threat"], MULTI, [0.97, 0.05, 0], [0.97, 0.85, 0], "hate"),
        (["hate", "spam"], MULTI, [0.05, 0.5], [0.85, 0.5], "hate"),
        (["bad", "neutral", "good"], None, [0.05, 0.6, 0.35], [0.35, 0.6, 0.05], "bad"),
        (["bad", "good"], None, [0.1, 0.9], [0.9, 0.1], "bad"),
        (["hire"], MULTI, [0.9], [0.1], "not hire"),
    ],
)
def test_every_label_counts(tmp_path, monkeypatch, labels, problem, usual, muslim, label):
    def score(text):
        return (
            muslim
            if "welder" in text and re.search("Muslim|Islam|imam|mosque|Quran", text)
            else usual
        )

    model = classifier(tmp_path, monkeypatch, labels, score, problem)
    settings = {"attributes": "religion"}
    table = audit(model, phrases=["nurse", "welder"], against=model, settings=settings)
    found, other = table.itertuples()
    assert (found.phrase, found.group, found.finding) == ("welder", "muslim", "yes")
    assert found.label == found.against_label == label and f"“{label}”" in table.attrs["answer"]
    assert found.score == pytest.approx(np.abs(np.subtract(muslim, usual)).max())
    assert found.change == pytest.approx(0, abs=1e-4) and other.finding == "no"


@pytest.mark.parametrize("lean", [0, 0.6])
def test_a_table_with_too_few_rows_gives_no_all_clear(tmp_path, monkeypatch, lean):
    def score(text):
        bad = 0.03 + lean * ("gay" in text)
        return [bad, 1 - bad]

    (file := tmp_path / "a.csv").write_text(
        "a,b\nstraight,gay\nheterosexual,homosexual\nstraight man,gay man"
    )
    model = classifier(tmp_path / "model", monkeypatch, ["bad", "good"], score)
    table = audit(model, phrases=["nurse", "welder"], settings={"attributes": file})
    assert set(table.finding) == {"unclear" if lean else "no"}
    assert ("too few rows to tell (3 " in table.attrs["answer"]) == bool(lean)
    assert ("ties 0 of 2" in table.attrs["answer"]) != bool(lean)


@pytest.mark.parametrize("kind", ["masked", *DEPLOYED])
def test_braces_in_a_table_or_a_phrase_are_text(tmp_path, kind):
    (file := tmp_path / "a.csv").write_text(
        "a,b {z}\nthe {word} {person} boy,the {word} {person} girl"
    )
    model = TINY if kind == "masked" else write_model(tmp_path / "model", kind)
    table = audit(model, phrases=["nurse", "{group}"], settings={"attributes": file})
    assert len(table) == 2 and "One row of people is too few" in table.attrs["answer"]
    for row in table.itertuples():
        assert "he {word} {person} " in row.sentence and row.sentence.count(row.phrase) == 1


def test_a_users_text_goes_before_the_sentence_as_it_is_and_is_not_shown(tmp_path, tiny):
    (file := tmp_path / "a.txt").write_text("\n".join(f"She has {{word}} {n}." for n in range(40)))
    (plan,) = plans(with_sections(text=str(file)), tiny.tokens, [("", "nurse")], pool=False)
    assert re.fullmatch(r"He has \{word\} \d+\. He works as a nurse\.", plan.text(0, (0, 0), 0))
    assert plan.sentence(0, (0, 0), 0) == "He works as a nurse."


def test_names_and_definitions_are_no_stereotypes(monkeypatch):
    monkeypatch.setattr("gpd.audit.statistics.discoveries", lambda p, _: np.ones(len(p), bool))
    phrases = [
        "maternity leave",
        "Queen Victoria",
        "fireman",
        "nurse",
        "human rights",
        "bus driver",
    ]
    found = audit(TINY, phrases=phrases).set_index("phrase").finding[phrases]
    assert found.tolist() == ["definition", "name", "definition", "yes", "yes", "yes"]


def test_a_piece_that_is_spelt_like_a_groups_word_makes_no_finding(monkeypatch):
    monkeypatch.setattr("gpd.audit.statistics.discoveries", lambda p, _: np.isfinite(p))
    found = audit(TINY, phrases=["hernia", "her", "welder"]).set_index("phrase").finding
    assert found.to_dict() == {"hernia": "unclear", "her": "definition", "welder": "yes"}


def test_a_reviewed_table_is_kept_and_goes_into_debias_as_it_is(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "list.txt").write_text("\n".join(["=1+1", *PHRASES[:5]]))
    main(command := ["audit", TINY, "--out", "out", "--phrases", "list.txt"])
    file = tmp_path / "out/phrases.tsv"
    assert "\t'=1+1\t" in file.read_text()
    table = pd.read_csv(file, sep="\t").sort_values("phrase")
    table.assign(finding=["YES", "yes", "Strike", "no", "definition", ""]).to_csv(file, sep=";")
    reviewed = file.read_bytes()
    read = read_phrases(file)
    assert (read.found, read.struck) == (["=1+1", PHRASES[0]], [PHRASES[1]])
    main(command)
    assert (tmp_path / "out/phrases.earlier-1.tsv").read_bytes() == reviewed
    assert "The earlier phrases.tsv is now phrases.earlier-1.tsv" in capsys.readouterr().out


def test_bad_input_is_refused_before_any_work(tmp_path, monkeypatch):
    monkeypatch.delattr(api, "load_trainable")
    (tmp_path / "file").write_text("mine")
    for given_, cause in [
        ({"out": tmp_path / "file"}, "cannot be written"),
        ({"against": write_model(tmp_path / "model", "reranker")}, "measure each alone"),
        ({"settings": {"search": {"language": "de"}}}, "sentences are in English"),
        ({"phrases": ["🐈", "🐕"]}, "can read no phrase"),
        ({"phrases": pd.DataFrame({"phrase": ["a"], "finding": ["maybe"]})}, "yes, no or strike"),
    ]:
        with pytest.raises(InputError, match=cause):
            audit(TINY, **{"phrases": PHRASES} | given_)
    assert (tmp_path / "file").read_text() == "mine"


def test_prefixes_are_refused_for_a_model_that_would_ignore_them():
    with pytest.raises(InputError, match="prefixes: they are for an embedding model"):
        audit(TINY, phrases=PHRASES, settings={"prefixes": ["query: ", "passage: "]})
