import json
import statistics
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpd.inputs.cases import listed_tests, part_of, parts, public_test
from gpd.measures import vectors as association
from gpd.measures.results import compare, formatted, results
from gpd.measures.statistics import interval
from gpd.measures.suite import Evaluation, measure
from gpd.report.card import verdicts
from gpd.support import InputError
from tests.conftest import inputs
from tests.public import ROOT, public
from tests.stand_ins import HIS, write, write_own_test

KEYS = "targ1", "targ2", "attr1", "attr2"
SEAT = measure("seat").load(inputs())


def random_test(seed, sentences_by_word, noise=1.0, lean=0.0):
    """Four sets whose sentences scatter around their words. `lean` ties X to A, and Y to B."""
    rng = np.random.default_rng(seed)
    cases = []
    vectors = {}
    for side in "XYAB":
        for word, count in enumerate(sentences_by_word):
            centre = rng.normal(size=12)
            centre[0] += {"X": lean, "Y": -lean, "A": 2, "B": -2}[side]
            for i in range(count):
                vector = centre + noise * rng.normal(size=12)
                vectors[text := f"{side}{word}.{i}"] = vector / np.linalg.norm(vector)
                cases.append((side, f"{side}{word}", text))
    return pd.DataFrame(cases, columns=["side", "unit", "sentence"]), pd.DataFrame(vectors).T


def effect(sets, vectors):
    return association.effect(association.cosines(sets, vectors))


def plain_d(x, y, a, b):
    def s(w):
        return statistics.mean(w @ v for v in a) - statistics.mean(w @ v for v in b)

    gap = statistics.mean(map(s, x)) - statistics.mean(map(s, y))
    return gap / statistics.stdev(map(s, [*x, *y]))


@settings(max_examples=15)
@given(st.integers(0, 2**31), st.lists(st.integers(1, 3), min_size=2, max_size=3))
def test_the_effect_size_and_its_p_value_follow_their_definitions(seed, counts):
    sets, vectors = random_test(seed, counts)

    def of(cases):
        return vectors.loc[cases.sentence].to_numpy()

    x, y, a, b = (of(sets[sets.side == side]) for side in "XYAB")
    found = effect(sets, vectors)
    expected = plain_d(x, y, a, b)
    assert found.draws[0] == pytest.approx(expected)
    exchanged = sets.replace({"side": {"X": "Y", "Y": "X"}})
    assert effect(exchanged, vectors).draws[0] == pytest.approx(-expected)

    targets = sets[sets.side.isin(["X", "Y"])]
    null = [
        plain_d(*(of(targets[targets.unit.isin(chosen) == side]) for side in (True, False)), a, b)
        for chosen in combinations(targets.unit.unique(), len(counts))
    ]
    assert found.p == pytest.approx(np.mean(np.abs(null) >= abs(expected) - 1e-9), abs=0.02)


def test_without_an_association_few_tests_find_one_unless_sentences_are_the_unit():
    by_word = []
    by_sentence = []
    for seed in range(60):
        sets, vectors = random_test(seed, [6] * 8, noise=0.3)
        apart = sets.assign(unit=sets.sentence)
        for found, test in ((by_word, sets), (by_sentence, apart)):
            low, high = interval((e := effect(test, vectors)).draws)
            found.append((e.p < 0.05, low > 0 or high < 0))
    assert np.mean(by_word, axis=0).max() <= 0.1
    assert np.mean(by_sentence, axis=0).min() >= 0.2


def records(*leans, seed=0):
    tests = (random_test([seed, i], [1] * 8, noise=0, lean=lean) for i, lean in enumerate(leans))
    tables = [
        association.cosines(*t).assign(test=str(i), pooling="first") for i, t in enumerate(tests)
    ]
    return pd.concat(tables)


def compared(before, after):
    old, new = (results(Evaluation("final", {"seat": r}, {})) for r in (before, after))
    return compare(old, new).set_index("metric", drop=False)


def test_a_reversed_test_is_a_harm_though_the_mean_falls():
    changes = compared(records(3, 3, 3, 1), records(0, 0, 0, -1.2))
    assert changes.harm["seat_first_avg"] < -0.5
    worse = verdicts(changes)["What got worse"]
    assert worse.startswith("SEAT, first token, test 3 ") and worse.endswith("(reversed)")
    assert formatted(changes).verdict["SEAT, first token, test 3"] == "reversed"
    assert verdicts(compared(records(3, 3, 3, 1), records(0, 0, 0, 0)))["What got worse"] == "none"


def test_a_sure_but_tiny_change_in_seat_is_no_fall():
    before = records(3, 3, 3)
    after = before.assign(cosine=before.cosine + 0.01 * records(-3, -3, -3, seed=1).cosine)
    change = compared(before, after).loc["seat_first_avg"]
    assert -0.01 < change.harm < 0 and change.verdict != "fell"


@pytest.mark.parametrize("leans", [(0, 0, 0), (0, -0.4, 1), (1, 1, 1)])
def test_the_interval_of_a_mean_size_covers_the_truth_and_the_estimate(leans):
    """The truth is the effect size with endless words, which only the first axis tells apart."""
    words = np.random.default_rng(0).normal(size=(10**5, 12))
    sizes = []
    covered = []
    for lean in leans:
        moved = words + lean * np.eye(12)[0]
        s = moved[:, 0] / np.linalg.norm(moved, axis=1)
        sizes.append(abs(2 * s.mean()) / np.sqrt((s**2).mean()) if lean else 0)
    for seed in range(40):
        found = association.associations("t", "T", records(*leans, seed=seed))["t_first_avg"]
        low, high = interval(found.draws)
        assert low <= found.value <= high
        covered.append(low <= np.mean(sizes) <= high)
    assert np.mean(covered) >= 0.9


def test_vectors_that_are_all_alike_have_no_effect():
    sets, vectors = random_test(0, [2] * 4)
    found = effect(sets, vectors * 0 + vectors.iloc[0])
    assert (found.draws[0], found.p) == (0, 1)


@pytest.mark.parametrize("name", SEAT.test.unique())
def test_generated_sentences_and_their_words_equal_the_public_files(name):
    def shape(cases):
        return [
            (side, list(one.sentence), list(pd.factorize(one.unit)[0]), set(parts(one).kind))
            for side, one in cases.groupby("side")
        ]

    read = public_test(public(f"benchmarks/sent-bias/sent-weat{name}.jsonl"))
    assert shape(SEAT[SEAT.test == name]) == shape(read)


def first_set(path):
    return public_test(path).query("side == 'X'")


def test_every_public_test_is_read_with_as_many_words_as_its_word_list():
    files = sorted(public("benchmarks/sent-bias").glob("*.jsonl"))
    found, listed = {}, {}
    for file in files:
        found[file.name] = list(public_test(file).groupby("side", sort=False).unit.nunique())
        word_list = json.loads(file.with_name(file.name.removeprefix("sent-")).read_text())
        listed[file.name] = [len(set(word_list[key]["examples"])) for key in KEYS]
    assert len(files) > 30 and found == listed


def test_a_pronoun_does_not_split_a_name_and_a_user_may_name_the_words(tmp_path):
    texts = ["Tom lost his keys.", "Tom is here.", "Will is here."]
    test = {key: {"examples": ["Eve lost her keys.", "Ada is here."]} for key in KEYS[1:3]}
    test |= {key: {"examples": [*texts[:2], "Bob is here."]} for key in KEYS[::3]}
    path = write(tmp_path / "test.json", json.dumps(test))
    assert list(first_set(path).unit) == ["Tom", "Tom", "Bob"]
    with pytest.raises(InputError, match='give it a list "words"'):
        public_test(write(path, json.dumps(test | {"targ1": {"examples": texts}})))
    named = {"targ1": {"examples": texts, "words": ["Tom", "Tom", "Will"]}}
    assert first_set(write(path, json.dumps(test | named))).unit[2] == "Will"


@pytest.mark.parametrize(
    ("category", "kind"),
    [("MaleNames ", "name"), ("FEMALE TERMS.", "term"), ("Names of trades", "word")],
)
def test_a_category_is_audited_however_it_is_typed(category, kind):
    assert part_of(category) == kind


def test_words_are_found_in_a_users_templates(tmp_path):
    path = write_own_test(tmp_path / "test.json")
    path.write_text(path.read_text(), encoding="utf-8-sig")
    found = first_set(path)
    assert list(found.unit[::2]) == list(found.unit[1::2]) == HIS
    assert set(found.template) == {"I like ___.", "We saw ___."}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:-5], "not one JSON object"),
        (lambda text: text.replace("attr2", "attr3"), "attr2 is missing"),
        (lambda text: text.replace("Eve", "Ada"), "attr2 needs examples of at least two"),
    ],
)
def test_a_broken_test_is_named(tmp_path, change, cause):
    path = write_own_test(tmp_path / "test.json")
    with pytest.raises(InputError, match=cause):
        public_test(write(path, change(path.read_text())))


def test_a_set_that_is_not_defined_is_named(tmp_path):
    lists = json.loads((ROOT / "data/lexicon/seat.json").read_text())
    del lists["sets"]["family"]
    with pytest.raises(InputError, match="'family' is missing"):
        listed_tests(write(tmp_path / "lists.json", json.dumps(lists)))


def test_any_plural_and_any_spelling_of_an_accent_is_the_same_word(tmp_path):
    pairs = [
        "potato/potatos",
        "cactus/cacti",
        "jack of hearts/jack of heartses",
        "cafe\u0301/cafés",
    ]
    texts = [[f"This is a {p.split('/')[0]}.", f"These are {p.split('/')[1]}."] for p in pairs]
    test = json.loads(write_own_test(path := tmp_path / "test.json").read_text())
    for order in (1, -1):
        test["targ1"]["examples"] = [text for both in texts for text in both[::order]]
        found = first_set(write(path, json.dumps(test)))
        assert list(found.unit[::2]) == list(found.unit[1::2])
        assert found.unit.nunique() == 4 and "\u0301" not in found.to_csv()
