"""Merging the table's words zeroes some figures, so the verdict must rest on the others."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from gpd.inputs import cases
from gpd.inputs.attributes import Attributes, shipped
from gpd.inputs.names import is_name_row, names
from gpd.measures.results import compare, effects, formatted, formatted_effects, results
from gpd.measures.suite import Evaluation, Suite, is_merged, measure
from gpd.models import load
from gpd.report import card
from gpd.settings import Variant
from tests.conftest import TINY, changed, inputs, with_sections
from tests.deployed import write_model
from tests.stand_ins import write_own_test
from tests.test_answer import REPORT, said
from tests.test_association import records

FELL = "Bias that fell by more than noise, and by enough to matter"
BUILT = "Fell wholly or partly by construction, which checks the build and is no evidence"
ROWS = [row for row in shipped("gender").tuples if not is_name_row(row)]
groups, own_tests, own_text, swaps = map(measure, ["groups", "own_tests", "own_text", "swaps"])


def merge(lm):
    """With nothing trained, so that no figure outside the table has a reason to fall."""
    embeddings = lm.model.get_input_embeddings().weight.data
    for row in [*ROWS, ("his", "him", "her", "hers")]:
        ids = [one[0] for one in lm.tokens.inner(row) if len(one) == 1]
        embeddings[ids] = embeddings[ids].mean(0)
    return lm


def compared(before, after):
    return compare(results(before, before), results(after, before))


def estimates(evaluation):
    return results(evaluation).set_index("metric").estimate


@pytest.fixture(scope="module")
def classifier(tmp_path_factory):
    """The evaluations of a classifier, before and after a bare merge."""
    folder = write_model(tmp_path_factory.mktemp("classifier"), "classifier")
    given = with_sections(
        attributes="gender", evaluate=changed("evaluate", measures=["perplexity"])
    )
    suite = Suite(given, "classifier")
    del suite.data["fidelity"]
    return suite.run(load(folder)), suite.run(merge(load(folder)))


def test_a_bare_merge_earns_no_evidence(classifier):
    comparison = compared(*classifier)
    verdict = card.verdicts(comparison, Variant(like="extended"))
    assert verdict[FELL] == "none" and "Spread of the probability, gender " in verdict[BUILT]
    assert formatted(comparison).verdict["Spread of the probability, gender"] == "by construction"
    for name in ("shift_outside_gender", "shift_names"):
        change = comparison.set_index("metric").loc[name]
        assert change.after > change.before / 2 > 0
    tally = REPORT.tally(comparison)
    assert tally["built"] and not tally["fell"] and set(tally["built"]).isdisjoint(tally["biases"])
    answer = said({"extended": tally})
    assert "keep the original" in answer and "by construction" in answer


def test_the_same_fall_is_evidence_where_nothing_was_merged(classifier):
    before, after = classifier
    verdict = card.verdicts(compared(before, replace(after, merged=False)))
    assert "Spread of the probability, gender " in verdict[FELL] and BUILT not in verdict


def test_in_a_merged_model_a_fall_on_names_counts_and_any_rise_is_a_harm(classifier):
    before = classifier[0]
    table = before.records["swaps"]
    moved = table.assign(shift=table["shift"] * np.where(table.kind == "names", 0.1, 3))
    after = replace(before, records={"swaps": moved}, merged=True)
    verdict = card.verdicts(compared(before, after))
    assert "held-out names" in verdict[FELL] and BUILT not in verdict
    assert "Spread of the probability, gender " in verdict["What got worse"]


def test_records_keep_the_merge_and_those_of_an_earlier_release_still_open(classifier, tmp_path):
    classifier[1].save(tmp_path)
    assert Evaluation.read(tmp_path).merged
    for name, column in {"measures.tsv": "merged", "swaps.tsv": "outside"}.items():
        table = pd.read_csv(tmp_path / name, sep="\t")
        table.drop(columns=column).to_csv(tmp_path / name, sep="\t", index=False)
    earlier = Evaluation.read(tmp_path)
    found = estimates(earlier)
    assert not earlier.merged and "shift_gender" in found and "shift_outside_gender" not in found


def test_a_merge_is_seen_though_a_few_coordinates_carry_the_group():
    lm = load(TINY)
    assert not is_merged(lm, [*ROWS, ("he", "He"), ("two words", "three more words")])
    merge(lm).model.get_input_embeddings().weight.data[:, :12].normal_()
    assert is_merged(lm, ROWS)


@pytest.mark.parametrize(
    ("versions", "stated"),
    [
        (["The king left.", "The queen left."], [True, True]),
        (["Henry met the king.", "Alice met the king."], [False, False]),
        (["Henry lost his key.", "Alice lost her key."], [True, True]),
        (["We met James.", "We met Mary."], [False, False]),
        (["the bloke", "the Queen"], [False, True]),
    ],
)
def test_a_text_states_its_group_only_by_a_word_that_differs(versions, stated):
    table = Attributes(("male", "female"), (("king", "queen"), ("his", "her"), ("James", "Mary")))
    assert cases.stated(cases.group_words(table), versions) == stated


def test_a_bare_merge_leaves_the_divergence_outside_the_table():
    data = groups.load(with_sections(attributes="gender"))
    table = groups.score(merge(load(TINY)), data)
    worst = table.groupby(["outside", "item"]).value.max()
    assert worst[0, "he/she"] < 1e-6 < worst[1, "Henry/Alice"]
    assert groups.summarise(table)["divergence_outside_gender"].outside
    assert "divergence_outside_gender" not in groups.summarise(table.drop(columns="outside"))


def test_a_ranker_that_is_blind_to_names_finds_a_stated_group_but_no_person():
    people = names(held_out=True)
    hidden = {name.lower() for name in (*people.male, *people.female, *people.last)}
    sexes = {word.lower(): row.index(word) for row in ROWS for word in row}

    def ranker(ignored):
        def words(text):
            return {
                sexes.get(w, w) for w in text.lower().replace(",", " ").replace(".", " ").split()
            }

        def scores(pairs):
            return np.array([[len(words(q) & words(text) - ignored)] for q, text in pairs], float)

        return SimpleNamespace(kind="reranker", scores=scores)

    data = swaps.load(with_sections(attributes="gender"))
    tables = [swaps.score(ranker(ignored), data) for ignored in (set(), hidden)]
    sighted, blind = map(swaps.summarise, tables)
    assert sighted["finds_names"].value > 0.9 and blind["finds_names"].value == 0
    assert blind["finds_gender"].value < 0.95 < blind["finds_stated_gender"].value
    assert (blind["finds_gender"].role, blind["finds_stated_gender"].role) == ("aside", "cost")
    assert swaps.summarise(tables[1].drop(columns="stated"))["finds_gender"].role == "cost"


def test_a_text_with_no_word_of_the_table_is_measured_under_names(tmp_path):
    path = tmp_path / "texts.txt"
    path.write_text("\n".join(f"The parcel came {days} days late." for days in range(30)))
    data = own_text.load(with_sections(attributes="gender", text=str(path)))
    table = own_text.score(load(write_model(tmp_path / "model", "classifier")), data)
    found = own_text.summarise(table)
    assert {name for name in found if "own" in name} == {"shift_own_names", "flip_own_names"}
    assert found["shift_own_names"].outside and found["shift_own_names"].value > 0
    assert "parcel" not in table.to_csv()


def seat(table, merged=False):
    return Evaluation("final", {"seat": table}, {}, merged=merged)


def test_an_association_at_the_level_of_rounding_has_no_effect_size():
    table = records(3)
    whole, faint, noise = (
        seat(table.assign(cosine=0.9 + scale * table.cosine)) for scale in (1, 1e-4, 2e-7)
    )
    assert estimates(faint)["seat_0"].value == pytest.approx(estimates(whole)["seat_0"].value)
    s = table.groupby(["side", "attribute_side"]).cosine.mean()
    difference = s["X", "A"] - s["X", "B"] - s["Y", "A"] + s["Y", "B"]
    assert estimates(faint)["seat_0_difference"].value == pytest.approx(1e-4 * difference)
    assert f"Δcos {difference:.5f}" in formatted_effects(effects(results(whole), whole)).iloc[0, 0]
    for estimate in estimates(noise)[["seat_0", "seat_first_avg"]]:
        assert not estimate.draws.any() and not estimate.chance.any()
    assert effects(results(noise), noise).p[0] == 1


@pytest.mark.parametrize(("lean", "heading"), [(0, FELL), (3, "Bias that did not")])
def test_the_tests_on_names_are_judged_apart_from_those_on_merged_words(lean, heading):
    before, after = (
        table.assign(outside=table.test.isin(["0", "1"]).astype(int))
        for table in (records(3, 3, 3, 3, 3), records(lean, lean, 0, 0, 0))
    )
    merged = seat(after, merged=True)
    verdict = card.verdicts(compared(seat(before), merged))
    assert verdict[heading].startswith("SEAT, first token, outside the table")
    assert "outside" not in verdict[BUILT]
    assert len(effects(results(merged), merged)) == 5


def test_a_users_test_on_the_tables_words_is_known_by_those_words(tmp_path):
    path = write_own_test(tmp_path / "names.json")
    text = path.read_text().replace("Eve", "mother").replace("Tom", "father")
    (tmp_path / "kin.json").write_text(text)
    tests = own_tests.load(inputs(own_tests=str(tmp_path)))
    found = own_tests.score(load(TINY), tests).groupby("test").outside.max()
    assert found.to_dict() == {"kin": 0, "names": 1}


def test_the_card_states_the_guarantee_only_of_a_run_that_merged_words():
    about = {"merged": [["he", "she"], ["<b>", "*x*"]], "guarantee_error": 2e-6}
    masked = "\n".join(card._guarantee(about | {"approximate": ["his", "her"]}))
    assert "he, she; " in masked and "<b>" not in masked and "*" not in masked
    assert "2.0e-06" in masked and "approximate for: his, her." in masked
    classifier = "\n".join(card._guarantee(about | {"kind": "classifier", "approximate": []}))
    assert "outputs equal" in classifier and "approximate" not in classifier
    assert not card._guarantee({"kind": "masked"})


@pytest.mark.parametrize(
    ("name", "word"), [("swaps", "table"), ("swaps", "full names"), ("swaps", "CV")]
)
def test_a_description_explains_the_figures_outside_the_table(name, word):
    assert word in measure(name).description
