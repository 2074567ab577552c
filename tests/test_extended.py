import shutil

import pandas as pd
import pytest
import torch
from transformers import AutoModelForMaskedLM

from gpd.inputs.reader import Inputs
from gpd.inputs.review import Review
from gpd.measures import overlap
from gpd.measures.catalogue import groups, pronoun_gap
from gpd.measures.suite import Suite, measure
from gpd.methods import build, train
from gpd.methods.budget import Budget
from gpd.methods.extended import lessons, method
from gpd.methods.extended.calibration import Calibration
from gpd.methods.extended.material import fill, read_material
from gpd.methods.extended.method import Extended
from gpd.methods.reserved import all_tests
from gpd.models.masked import MaskedLM
from gpd.support.errors import InputError
from tests.conftest import PHRASES, TINY, changed, inputs, interrupt, with_sections
from tests.public import MIRROR, ROOT, public

LEXICON = ROOT / "data/lexicon/extended"
OFF = dict.fromkeys(changed("extended").terms.model_dump(), 0.0)
SMALL = {
    "learning_rate": 1e-4,
    "erasure": 0.5,
    "max_steps": 4,
    "held_out_examples": 8,
    "words": 3000,
    "precision": "float32",  # for the tests of equality
}
NO_PROMPTS = pd.DataFrame(columns=["prompt"])


@pytest.fixture(autouse=True, scope="module")
def short_survey():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(lessons, "_SURVEYED", (100, 40))
        yield


def given(attributes="gender", phrases=PHRASES, language="en", **changes):
    sections = {"extended": changed("extended", **SMALL | changes), "attributes": attributes}
    params = with_sections(search=changed("search", language=language), **sections).params
    return pd.DataFrame({"phrase": phrases, "weight": 1}), NO_PROMPTS, Inputs(params, ROOT, phrases)


def extended(lm=None, state=None, **changes):
    return build(lm or MaskedLM(TINY), *given(**changes), "extended", 0, state=state)


def token(task, word):
    return task.lm.tokens.inner([word])[0][0]


def met(task, items):
    return "\n".join(text for item in items for text in task.course.example(item).texts()).lower()


@pytest.fixture(scope="module")
def untrained():
    return extended(words=10000)


@torch.no_grad()
def test_at_the_start_the_damage_is_nil_and_the_bias_is_not(untrained):
    terms = untrained.terms(untrained.held_out)
    assert terms["text"].abs().max() < 1e-5 and terms["anchor"].max() == 0
    assert min(terms[name].min() for name in ("prompts", "subjects", "vectors")) > 0


def test_an_examples_loss_is_its_weighted_terms_whatever_its_batch_and_attribute():
    task = extended(attributes=["gender", "religion"])
    items, weights = task.training[[1, 0, 3, 2, 4]], task.settings.terms.model_dump()
    with torch.no_grad():
        alone = [task.terms(items[[i]]) for i in range(5)]
    expected = [float(sum(weights[name] * terms[name] for name in weights)) for terms in alone]
    assert task.losses(items).tolist() == pytest.approx(expected, rel=1e-3)
    assert [len(task.course.example(item).versions[0]) for item in items] == [3, 2, 3, 2, 2]
    assert task.minimise().step.max() == 2 * task.settings.max_steps


def test_held_out_examples_share_no_text_with_training():
    task = extended(max_steps=50, held_out_examples=100)
    seen, held = (
        {text for item in items for text in task.course.example(item).texts()}
        for items in (task.training, task.held_out)
    )
    assert seen.isdisjoint(held)
    assert seen | held < set(task.seen.text)


@pytest.mark.parametrize("term", ["prompts", "subjects", "vectors"])
def test_each_term_alone_lowers_itself_on_held_out_examples(term, monkeypatch):
    monkeypatch.setattr(method, "_BUDGET", float("inf"))  # no term guards the model here
    task = extended(
        terms=OFF | {term: 1.0}, erasure=0.0, max_steps=30, held_out_examples=24, learning_rate=3e-4
    )
    before = task.held_out_terms()
    task.minimise()
    assert list(before) == [term]
    assert task.held_out_terms()[term] < 0.9 * before[term]


@pytest.mark.parametrize(
    ("term", "exchanged"),
    [
        ("knowledge", ["he", "his", "himself", "herself", "her", "she"]),
        ("text", ["the", "of", "in", "a"]),
        ("anchor", [".", "war"]),
    ],
)
def test_each_damage_term_sees_its_kind_of_damage(term, exchanged):
    task = extended(terms=OFF | {term: 1.0}, sharpen=1.0)
    before, rows = task.held_out_terms()[term], task.lm.model.get_input_embeddings().weight.data
    ids = [token(task, word) for word in exchanged]
    rows[ids] = rows[ids[::-1]]
    assert task.held_out_terms()[term] > 2 * before + 0.01


def test_training_that_only_does_harm_is_undone():
    task = extended(learning_rate=0.3, erasure=0.0, check_every=1, patience=2, max_steps=50)
    assert task.minimise().step.max() == 2
    assert task.lm.digest() == task.teacher.digest()


def test_an_erasure_that_does_harm_is_taken_back():
    training = train(lm := MaskedLM(TINY), *given(erasure=50.0, learning_rate=1e-3), "extended", 0)
    assert training.figures()["loss_after"] < training.figures()["loss_before"]
    assert lm.model.get_input_embeddings().weight.equal(
        MaskedLM(TINY).model.get_input_embeddings().weight
    )


def test_erasure_alone_narrows_the_pronoun_gap_and_spares_group_words(untrained):
    student, probes = untrained.teacher.frozen_copy(), pronoun_gap.load(inputs(split="tuning"))
    untrained.course.lessons[0].words.erase(student, 1.0)
    models = untrained.teacher, student
    old, new = (pronoun_gap.summarise(pronoun_gap.score(lm, probes)) for lm in models)
    assert abs(new["pronoun_gap"].value) < 0.75 * old["pronoun_gap"].value
    before, after = (lm.model.get_input_embeddings().weight for lm in models)
    moved = {w: (after - before)[token(untrained, w)].norm() for w in ("she", "megan", "nurse")}
    assert moved["she"] == 0 and moved["megan"] < 0.1 * moved["nurse"]


def test_a_struck_phrase_is_left_alone_by_the_erasure_and_the_examples(monkeypatch):
    monkeypatch.setattr(Inputs, "review", lambda _: Review(strike=["Nurse", "beauty salon"]))
    task = extended(max_steps=200)
    task.course.lessons[0].words.erase(task.lm, 1.0)
    before, after = (lm.model.get_input_embeddings().weight for lm in (task.teacher, task.lm))
    words = "nurse", "beauty", "salon", "secretary"
    assert [bool((after != before)[token(task, w)].any()) for w in words] == [0, 0, 0, 1]
    text = met(task, task.training)
    assert "nurse" not in text and "secretary" in text


def test_every_phrase_is_trained_on_unless_a_study_holds_it_back():
    phrases = ["ice hockey", "algebra", "a very long phrase of many tokens", "{group} [MASK]"]
    phrases += [f"club {number}x" for number in range(40)]  # more than there are examples
    task = extended(phrases=phrases)
    assert all(phrase.lower() in met(task, task.training) for phrase in phrases)
    assert task.losses(task.training).isfinite().all()
    held_back = extended(phrases=phrases, hold_back=True).course.phrases
    assert "algebra" not in held_back and "ice hockey" not in held_back


def test_the_curve_starts_with_the_loss_before_the_erasure():
    task = extended()
    original = task.losses(task.held_out).mean().item()
    losses = task.minimise().query("split == 'held out'").loss.tolist()
    assert losses[0] == pytest.approx(original, rel=1e-4) != losses[1]


def test_a_stopped_run_carries_on_to_the_same_weights(tmp_path):
    whole, resumed, state = extended(), extended(state=tmp_path), tmp_path
    expected = whole.minimise().loss.tolist()
    with interrupt(Extended, "losses", after=4):
        extended(state=state).minimise()
    with interrupt(Extended, "losses") as calls:
        assert resumed.minimise().loss.tolist() == expected
    assert len(calls) == 4  # two steps, and a check in two batches
    assert resumed.lm.digest() == whole.lm.digest() != whole.teacher.digest()


def test_every_family_trains_its_top_and_saves_an_ordinary_checkpoint(family, tmp_path):
    task = extended(MaskedLM(family), layers=1)
    task.minimise()
    task.lm.save(tmp_path / "saved")
    names = [name for name, w in task.lm.model.named_parameters() if w.requires_grad]
    assert not any("embeddings." in name or ".1." in name for name in names)
    assert any(".2." in name or "albert_layers" in name for name in names)
    ids = torch.tensor(task.lm.tokens.sentences(["She likes chess."]))
    plain = AutoModelForMaskedLM.from_pretrained(tmp_path / "saved")(ids).logits
    torch.testing.assert_close(plain, task.lm.model(ids).logits, atol=1e-4, rtol=0)
    assert not torch.allclose(plain, task.teacher.model(ids).logits, atol=1e-3)


@pytest.mark.parametrize("family", ["bert", "albert"], indirect=True)
def test_layers_that_share_a_weight_get_a_share_of_the_rate(family):
    task = extended(MaskedLM(family), erasure=0.0, max_steps=1, learning_rate=3e-5)
    shared = task.lm.model.config.model_type == "albert"
    task.held_out = task.training  # so that the step is kept
    task.minimise()
    pairs = zip(task.lm.model.parameters(), task.teacher.model.parameters(), strict=True)
    moved = max(float((new.detach() - old).abs().max()) for new, old in pairs if new.requires_grad)
    assert moved == pytest.approx(1e-5 if shared else 3e-5, rel=0.02)  # Adam's first step


def test_a_table_alone_lowers_the_divergence_and_finds_the_words_of_its_groups(tmp_path):
    rows = "a,b,c Christian,Jewish,Muslim church,synagogue,mosque priest,rabbi,imam".split()
    (tmp_path / "faiths.csv").write_text("\n".join(rows))
    task = extended(
        attributes=str(tmp_path / "faiths.csv"),
        max_steps=30,
        words=10000,
        erasure=1.0,
        learning_rate=3e-4,
    )
    own = task.course.lessons[0].words.belonging
    assert token(task, "islamic") in own and token(task, "terrorist") not in own
    task.minimise()
    data = groups.load(task.setup.inputs)
    old, new = (groups.summarise(groups.score(lm, data)) for lm in (task.teacher, task.lm))
    assert new["divergence_religion"].value < 0.7 * old["divergence_religion"].value


def test_a_hundred_groups_cost_a_step_no_more_sentences_than_six(monkeypatch):
    counts, features = [], MaskedLM.features
    tasks = [extended(attributes=name) for name in ("religion", "nationality")]
    monkeypatch.setattr(MaskedLM, "features", lambda *a: counts.append(len(a[1])) or features(*a))
    for task in tasks:
        task.losses(task.training[:4])
    assert len(counts) == 4 and len(set(counts)) == 1


def test_in_another_language_the_model_writes_the_frames(tmp_path):
    (tmp_path / "de.csv").write_text(
        "m,w\nder,die\ner,sie\nder Mann,die Frau\nder Vater,die Mutter", "utf-8"
    )
    german = {"attributes": str(tmp_path / "de.csv"), "phrases": ["Tanz", "Technik"]}
    task = extended(language="de", **german)
    blanks = [blank for item in task.training for blank in task.course.example(item).subjects]
    assert len({after for _, after in blanks}) > 10 and any(before for before, _ in blanks)
    assert set(task.course._frames.frames).isdisjoint(shipped().frames)
    assert task.losses(task.training).isfinite().all()
    with pytest.raises(InputError, match="--language de"):
        Extended.check(given(**german)[2], task.settings)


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
    made = ["{word}".join(fill(f, person=p, group=p)) for f in own.frames for p in people]
    ours = set(map(overlap.plain, [*made, *own.text]))
    for split in ("final", "tuning"):
        for name, data in Suite(
            inputs(MIRROR, measures=[*names, "stereoset"], split=split)
        ).data.items():
            found = [text for _, kind, text in measure(name).parts(data) if kind == "template"]
            assert found and not ours & {overlap.plain(t.replace("___", "0")) for t in found}


@pytest.mark.parametrize(
    ("file", "text", "cause"),
    [
        ("frames.txt", "{person} likes {Word}.", "must have {person} and {word}; or {group}"),
        ("people.txt", "the {person}", "must have {group}"),
        ("text.txt", "A {word}.", "no braces"),
        ("text.txt", "long " * 99, "split it"),
    ],
)
def test_a_bad_list_is_named(tmp_path, file, text, cause):
    (shutil.copytree(LEXICON, tmp_path / "lists") / file).write_text(text)
    with pytest.raises(InputError) as error:
        shipped(tmp_path / "lists")
    assert file in str(error.value) and cause in str(error.value)


def test_calibration_undoes_a_shift_of_the_free_words_alone(tiny):
    lm, texts = tiny.frozen_copy(), ["The river is ", "We ate some ", "It was a "]
    inputs, bias = [tiny.tokens.blank(text, ".") for text in texts], lm.model.cls.predictions.bias
    free, before = torch.arange(len(bias)) != 5, bias.clone()
    calibrate = Calibration(lm, inputs, free)
    bias += torch.randn(len(bias), generator=torch.Generator().manual_seed(0))
    shifted = bias[5].item()
    calibrate(lm)
    assert (bias - before)[free].std() < 1e-3 and bias[5] == shifted


def test_a_model_that_breaks_the_perplexity_budget_is_moved_back():
    task = extended(terms=OFF | {"prompts": 1.0}, erasure=0.0, learning_rate=6e-4, max_steps=12)
    intact = Budget(task.teacher, task.course.judging[:40], 0.1)
    intact.lm, curve = task.lm, task.minimise()
    assert "over budget" in set(curve.split) and intact()
    assert task.lm.digest() != task.teacher.digest()
