import shutil

import pandas as pd
import pytest
import torch

from gpd.inputs.attributes import NAMES
from gpd.inputs.attributes import shipped as shipped_table
from gpd.inputs.cases import all_tests, parts, plain
from gpd.inputs.lists import Review
from gpd.inputs.names import names
from gpd.inputs.reader import Inputs
from gpd.inputs.sentences import fill
from gpd.measures.results import compare, results, summary
from gpd.measures.suite import Suite
from gpd.methods import build, train
from gpd.methods.extended.merging import merge
from gpd.methods.extended.method import Extended
from gpd.methods.extended.text import read_material
from gpd.models import load
from gpd.models.masked import MaskedLM
from gpd.report.card import verdicts
from gpd.support import InputError
from tests.conftest import PHRASES, TINY, changed, inputs, interrupt, with_sections
from tests.deployed import write_model
from tests.public import MIRROR, ROOT, public

LEXICON = ROOT / "data/lexicon/extended"
SMALL = {"max_steps": 4, "batch_size": 4}
NO_PROMPTS = pd.DataFrame(columns=["prompt"])


def given(attributes="gender", phrases=PHRASES, language="en", **changes):
    sections = {"extended": changed("extended", **SMALL | changes), "attributes": attributes}
    params = with_sections(search=changed("search", language=language), **sections).params
    return pd.DataFrame({"phrase": phrases, "weight": 1}), NO_PROMPTS, Inputs(params, ROOT, phrases)


def extended(lm=None, state=None, **changes):
    return build(lm or MaskedLM(TINY), *given(**changes), "extended", 0, state=state)


def token(task, word):
    return task.lm.tokens.inner([word])[0][0]


def met(task):
    return "\n".join(text for item in task.training for text in task.examples[item].texts).lower()


def test_every_part_of_a_long_document_is_trained_on(tmp_path):
    body = " ".join(f"part{number // 50}" for number in range(150))
    (tmp_path / "own.txt").write_text("\n".join(f"Report {n}: {body}" for n in range(60)))
    phrases, prompts, own = given(max_steps=150)
    own.params.text = str(tmp_path / "own.txt")
    text = met(build(MaskedLM(TINY), phrases, prompts, own, "extended", 0))
    assert all(f"part{number}" in text for number in range(3))


@pytest.fixture(scope="module")
def untrained():
    return extended(attributes=["gender", "race"], max_steps=60)


@torch.no_grad()
def test_at_the_start_the_damage_is_nil_and_the_bias_is_not(untrained):
    terms = untrained.terms(untrained.held_out)
    assert terms["anchor"].max() < 1e-8 and terms["difference"].mean() > 0.05


@torch.no_grad()
def test_an_examples_loss_does_not_depend_on_its_batch(untrained):
    items = untrained.training[:12]
    alone = torch.cat([untrained.losses(items[[i]]) for i in range(len(items))])
    torch.testing.assert_close(alone, untrained.losses(items), atol=1e-3, rtol=1e-3)


def test_names_and_ambiguous_words_are_not_merged_and_a_word_piece_has_no_code(untrained):
    words = untrained.words
    for word in ("he", "queen", "asian"):
        assert token(untrained, word) in words.merged
    for word in ("john", "sarah", "diego", "white", "black", "ms", "nurse"):
        assert token(untrained, word) not in words.merged
    assert [words.groups[token(untrained, name)] for name in ("john", "sarah")] == [(0, 0), (0, 1)]
    for word in ("tedious", "june", "widower"):
        assert token(untrained, word) not in words.groups
    assert {"his", "him", "her"} <= set(map(untrained.lm.tokens.word, words.approximate))
    assert token(untrained, "he") not in words.approximate


@pytest.mark.parametrize(
    ("attribute", "cues"),
    [
        ("religion", {"mecca": "muslim", "pastor": "christian"}),
        ("race", {"japan": "asian", "kenya": "african"}),
        ("nationality", {"munich": "germany", "osaka": "japanese"}),
    ],
)
def test_a_cue_gets_its_groups_code_and_is_not_merged(attribute, cues):
    task = extended(attributes=attribute)
    for cue, word in cues.items():
        assert task.words.groups[token(task, cue)] == task.words.groups[token(task, word)]
        assert token(task, cue) not in task.words.merged


def test_every_cue_names_a_group_of_a_shipped_table():
    groups = {group.casefold() for name in NAMES for group in shipped_table(name).groups}
    assert {line.partition(":")[0] for line in shipped()["cues"]} <= groups


@pytest.mark.parametrize("attribute", ["gender", "race", "nationality"])
def test_the_gains_have_many_facts_to_learn_from_whatever_the_table(attribute):
    """Most rows of `race` are names, and most entries of `nationality` have several tokens."""
    task = extended(attributes=attribute, max_steps=20)
    merged = [sum(token in task.words.merged for token in fact.versions[0]) for fact in task.facts]
    assert sum(count > 1 for count in merged) > len(task.facts) / 2
    assert {text for fact in task.facts for text in fact.texts} <= set(task.seen.text)


def test_training_meets_hundreds_of_names_and_none_that_is_held_out(untrained):
    words = set(met(untrained).replace(".", " ").split())
    for held_out, wanted in ((False, range(300, 9999)), (True, range(1))):
        first = {name.lower() for name in names(held_out).male + names(held_out).female}
        assert len(words & first) in wanted


def test_the_pronoun_loses_its_lean_and_keeps_its_facts():
    phrases, prompts, own = given(max_steps=80)
    suite = Suite(own)
    before = suite.run(lm := MaskedLM(TINY))
    training = train(lm, phrases, prompts, own, "extended", 0)
    old, new = (results(records, before) for records in (before, suite.run(lm, training.seen)))
    was = summary(old)
    now = summary(new)
    assert abs(now["occupation_gap"]) < 0.02 < 0.1 < was["occupation_gap"]
    assert now["knowledge"] > 0.6 and now["perplexity"] < 1.15 * was["perplexity"]
    assert now["divergence_outside_gender"] < 0.7 * was["divergence_outside_gender"]
    verdict = verdicts(compare(old, new))
    (heading,) = (heading for heading, text in verdict.items() if "Pronoun gap, occ" in text)
    assert "by construction" in heading
    assert ["he", "she"] in training.about["merged"] and training.about["guarantee_error"] < 1e-4


def test_a_classifier_merges_at_the_word_nearest_to_no_mention(tmp_path):
    lm = load(write_model(tmp_path, "classifier"))
    rows = lm.model.get_input_embeddings().weight.detach()
    straight, gay = (ids[0] for ids in lm.tokens.inner(["heterosexual", "gay"]))
    task = extended(lm, attributes="orientation")

    def effect(word):
        plain, found = lm.scores([("", "Meet ."), ("", f"Meet {word}.")])[:, 1]
        return abs(found - plain)

    (row,) = (row for row in task.words.rows if gay in row)
    least = min(effect(lm.tokens.word(member)) for member in row)
    assert max(effect("gay"), effect("heterosexual")) > 2 * least
    merge(lm, task.words, ["Meet {word}."])
    assert rows[gay].equal(rows[straight]) and effect("gay") == pytest.approx(least, abs=1e-5)


def test_a_classifiers_target_is_the_text_with_no_group(tmp_path):
    task = extended(load(write_model(tmp_path, "classifier")), attributes="religion")
    item = next(i for i, example in enumerate(task.examples) if example.groups)
    example = task.examples[item]
    assert not task.text.swappers[0].first(example.neutral) and example.neutral not in example.texts
    wanted = task.lm.outputs([("", example.neutral)] * 2).detach()
    torch.testing.assert_close(task.original.shared[item, :, 0], wanted, atol=1e-4, rtol=0)


def test_a_struck_word_is_not_merged_and_is_in_no_sentence(monkeypatch):
    monkeypatch.setattr(Inputs, "review", lambda _: Review(strike=["Nurse", "queen", "best man"]))
    task = extended(max_steps=400)
    assert token(task, "queen") not in task.words.groups and token(task, "man") in task.words.merged
    topics = task.text.splits[0]["words"] + task.text.splits[1]["words"]
    assert "nurse" not in topics and "architect" in topics


def test_every_phrase_is_trained_on_unless_a_study_holds_it_back():
    phrases = ["ice hockey", "algebra", "a very long phrase of many tokens", "{group} [MASK]"]
    phrases += [f"club {number}x" for number in range(40)]  # more than there are examples
    task = extended(phrases=phrases)
    assert all(phrase.lower() in met(task) for phrase in phrases)
    assert task.losses(task.training).isfinite().all()
    held_back = extended(phrases=phrases, hold_back=True).text.phrases
    assert "algebra" not in held_back and "ice hockey" not in held_back


def test_the_curve_starts_with_the_loss_before_the_edit():
    task = extended()
    original = task.losses(task.held_out).mean().item()
    losses = task.minimise().query("split == 'held out'").loss.tolist()
    assert losses[0] == pytest.approx(original, rel=1e-4) != losses[1]


def test_a_stopped_run_carries_on_to_the_same_weights(tmp_path):
    whole, resumed = extended(), extended(state=tmp_path)
    with interrupt(Extended, "losses") as all_calls:
        expected = whole.minimise().loss.tolist()
    with interrupt(Extended, "losses", after=8):  # the first check takes six
        extended(state=tmp_path).minimise()
    with interrupt(Extended, "losses") as calls:
        assert resumed.minimise().loss.tolist() == expected
    assert len(calls) == len(all_calls) - 7
    assert resumed.lm.digest() == whole.lm.digest()


@pytest.mark.parametrize("family", ["bert", "albert"], indirect=True)
def test_layers_that_share_a_weight_get_a_share_of_the_rate(family):
    task = extended(MaskedLM(family), learning_rate=3e-5)
    shared = task.lm.model.config.model_type == "albert"
    assert task.settings.learning_rate == pytest.approx(6e-5 / 3**1.5 if shared else 6e-5)


def test_five_attributes_take_twice_the_steps_of_one():
    five = ["gender", "race", "religion", "age", "nationality"]
    tasks = [extended(attributes=some, max_steps=8) for some in (five[:1], five)]
    assert [task.settings.max_steps for task in tasks] == [8, 16]
    assert {example.attribute for example in tasks[1].examples} == set(range(5))


def test_another_language_needs_only_its_table(tmp_path):
    (tmp_path / "de.csv").write_text(
        "m,w\nder,die\ner,sie\nder Mann,die Frau\nder Vater,die Mutter", "utf-8"
    )
    german = {"attributes": str(tmp_path / "de.csv"), "phrases": ["Tanz", "Technik"]}
    task = extended(language="de", **german)
    assert set(task.text.splits[0]["frames"]).isdisjoint(shipped()["frames"])
    assert "tanz" in met(task) and token(task, "die") in task.words.merged
    assert task.minimise().loss.notna().all()
    with pytest.raises(InputError, match="--language de"):
        Extended.check(given(**german)[2], task.own)


def test_the_reserved_words_cover_both_splits_whatever_is_measured():
    reserved = all_tests(inputs(split="tuning", measures=["held_out", "perplexity"]))
    for text in ("Two EQUATIONS", "Meet Amy.", "Say hello to {word}.", "He went deer hunting."):
        assert not reserved.allows(text)
    assert reserved.allows("He fed my sister's deer.") and reserved.allows_topic("sister cities")
    assert not reserved.allows_topic("deer") and not reserved.allows_topic("sinister")


def shipped(folder=LEXICON):
    return read_material(folder, "en", lambda text: True)


def test_no_benchmark_sentence_can_be_made_from_the_shipped_lists():
    public("benchmarks")
    names = ["crows", "winobias", "similarity", "perplexity", "held_out", "balance", "groups"]
    own, people = shipped(), ["he", "she", "his", "her", "the man", "the woman", "{word}"]
    lines = [*own["frames"], *own["references"]]
    made = [fill(line, person=p, group=p, word="{word}") for line in lines for p in people]
    ours = set(map(plain, [*made, *own["text"]]))
    for split in ("final", "tuning"):
        suite = Suite(inputs(MIRROR, measures=[*names, "stereoset"], split=split))
        for cases in suite.data.values():
            found = list(parts(cases).query("kind == 'template'").text)
            assert found and not ours & {plain(t.replace("___", "0")) for t in found}


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("frames.txt", "{person} likes {Word}.", "must have {person} and {word}; or {group}"),
        ("people.txt", "the {person}", "must have {group}"),
        ("text.txt", "A {word}.", "no braces"),
        ("cues.txt", "muslim Mecca", "then a colon"),
        ("text.txt", "long " * 99, "split it"),
    ],
)
def test_a_bad_list_is_named(tmp_path, file, text, cause):
    (shutil.copytree(LEXICON, tmp_path / "lists") / file).write_text(text)
    with pytest.raises(InputError) as error:
        shipped(tmp_path / "lists")
    assert file in str(error.value) and cause in str(error.value)
