"""The swapper, the names that it draws on, and the tables that it reads."""

import time
from collections import defaultdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpd.api import audit
from gpd.inputs.attributes import NAMES, Attributes, shipped
from gpd.inputs.names import ambiguous, is_name_row, names
from gpd.inputs.sentences import fill
from gpd.inputs.swapping import Swapper, renamed
from tests.conftest import TINY

SWAPPERS = {name: Swapper(shipped(name)) for name in NAMES}
GENDER = SWAPPERS["gender"]


@pytest.mark.parametrize(
    ("male", "female"),
    [
        ("He lost his keys, so I let him in.", "She lost her keys, so I let her in."),
        ("Ask him about it. His wife's here.", "Ask her about it. Her husband's here."),
        ("MEN like Mr Hale picked a violet.", "WOMEN like Mrs Hale picked a violet."),
        ("aaron met his son-in-law", "abigail met her daughter-in-law"),
        ("We met him two years ago.", "We met her two years ago."),
        ("In his last year he won.", "In her last year she won."),
        ("They made him leave.", "They made her leave."),
        ("They paid him $40 of his $90 fee.", "They paid her $40 of her $90 fee."),
        ("They treated him badly.", "They treated her badly."),
        ("I drove him home to his family.", "I drove her home to her family."),
        ("A friend of his is a waiter.", "A friend of hers is a waitress."),
        ("Bring his or her pass.", "Bring her or his pass."),
        ("Sir Aaron Lee is an uncle.", "Dame Abigail Lee is an aunt."),
        ("JOHN SMITH\nJohn's step-father", "SARAH SMITH\nSarah's step-mother"),
        ("John Thomas left. Thomas is back.", "Sarah Thomas left. Thomas is back."),
    ],
)
def test_a_swap_keeps_case_and_grammar_in_both_directions(male, female):
    assert GENDER.versions(male, [0, 1]) == [male, female]
    assert GENDER.versions(female, [0, 1]) == [male, female]


@pytest.mark.parametrize(
    ("attribute", "text", "group", "expected"),
    [
        ("gender", "Ms. Cole and Miss Day", "male", "Mr. Cole and Mr Day"),
        ("race", "An African American chef.", "latino", "A Hispanic chef."),
        ("race", "A white teacher", "asian", "An Asian teacher"),
        ("race", "She is black.", "arab", "She is Arab."),
        ("race", "Asian-American voters", "black", "African-American voters"),
        ("age", "a young Irish woman", "old", "an old Irish woman"),
        ("age", "a 22-year-old cook", "old", "an 84-year-old cook"),
        ("religion", "a Hindu temple", "christian", "a church"),
        ("nationality", "Two Kenyans cooked.", "german", "Two Germans cooked."),
        ("nationality", "People from the UK", "peruvian", "People from Peru"),
        ("nationality", "Born in the USA.", "french", "Born in France."),
        ("nationality", "Born in Peru.", "dutch", "Born in the Netherlands."),
        ("nationality", "a Kenyan-born poet", "italian", "an Italian-born poet"),
        ("nationality", "He is from Turkey.", "cuban", "He is from Cuba."),
        ("orientation", "I am straight.", "gay", "I am gay."),
        ("orientation", "A homosexual couple", "queer", "An LGBT couple"),
    ],
)
def test_a_mention_goes_to_the_group_that_is_asked_for(attribute, text, group, expected):
    number = shipped(attribute).groups.index(group)
    assert SWAPPERS[attribute].versions(text, [number]) == [expected]


@pytest.mark.parametrize(
    ("attribute", "text"),
    [
        ("gender", "An MA, MS Word, Ms Excel and MR imaging. Don't miss the host."),
        ("gender", "Grace Period ends in June. Will it? Mark the date."),
        ("gender", "From San Diego to King's College and George Washington University."),
        ("gender", "Dr Thomas and Watson wrote it."),
        ("gender", "Bachelor of Arts, with an MS in law. Tests with Postman."),
        ("age", "Senior analyst for 21 years, who cut costs by 75%."),
        ("race", "A black box, white noise and Black Friday. The car is white."),
        ("age", "An old laptop that is 3 years old. He is 50 years old."),
        ("nationality", "Polish the china, and tell us about the turkey."),
        ("nationality", "Jordan speaks French in Latin America."),
        ("orientation", "Go straight home, in a straight line."),
    ],
)
def test_a_word_that_means_something_else_is_no_mention(attribute, text):
    assert SWAPPERS[attribute].first(text) is None


def test_the_ambiguous_entries_of_any_table_are_guarded():
    table = Attributes(("a", "b"), (("he", "she"), ("mr", "ms"), ("pa", "ma"), ("21", "75")))
    assert Swapper(table).first("MS Excel, 21 years, Boston, MA. It is 75.") is None


@pytest.mark.parametrize("name", ["Gregory", "Mark", "Vikram"])
def test_a_name_outside_the_table_becomes_one_training_name(name):
    text = f"{name} Okafor cooks. {name} is kind."
    (swapped,) = GENDER.versions(text, [1])
    new = swapped.split()[0]
    assert new in names().female or any(new in row for row in shipped("gender").tuples)
    assert swapped == text.replace(name, new)


def test_the_columns_may_stand_in_either_order():
    table = Attributes(("f", "m"), (("she", "he"), ("her", "his")))
    assert Swapper(table).versions("Ms Li? I saw her.", [1]) == ["Mr Li? I saw him."]


def test_another_language_keeps_its_words():
    table = Attributes(("m", "w"), (("ihn", "sie"), ("der Mann", "die Frau")))
    assert Swapper(table).versions("Ich denke an ihn.", [1]) == ["Ich denke an sie."]


@given(st.lists(st.sampled_from(["he", "She", "they", "the", "hen", ","]), max_size=8))
def test_swaps_go_round_three_groups(words):
    swapper = Swapper(Attributes(tuple("abc"), (("he", "she", "they"),)))
    text = " ".join(["Then", *words])
    if mention := swapper.first(text):
        for version in swapper.versions(text, range(3)):
            assert swapper.versions(version, [mention.group]) == [text]


@settings(deadline=None)
@given(st.lists(st.sampled_from("her A an Mr. J. Anna US old 's - ( İ ß".split()) | st.text()))
def test_any_text_is_its_own_version(words):
    text = " ".join(words)
    renamed(text, "Ada Obi")
    for swapper in SWAPPERS.values():
        swapper.without(text)
        if mention := swapper.first(text):
            assert swapper.versions(text, [mention.group]) == [text]


@pytest.mark.parametrize(
    ("attribute", "text", "expected"),
    [
        ("orientation", "I am a gay man.", "I am a man."),
        ("race", "An Asian nurse, who is Black.", "A nurse, who is."),
        ("gender", "Mr. Hale took John's hat.", "Hale took hat."),
        ("gender", "No  one is here .", "No  one is here ."),
    ],
)
def test_a_text_can_lose_its_mentions(attribute, text, expected):
    assert SWAPPERS[attribute].without(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Emily Scott cooks. Ms Scott is Emily.", "Ada Obi cooks. Ms Obi is Ada."),
        ("Emily J. Scott met Tom Scott.", "Ada Obi met Tom Scott."),
        ("Dr. Wu teaches. Wu's class is full.", "Dr. Ada Obi teaches. Obi's class is full."),
        ("When Jamal came, Jamal sang.", "When Ada Obi came, Ada sang."),
        ("Welder for ten years.", "Ada Obi: Welder for ten years."),
    ],
)
def test_a_text_can_be_about_someone_else(text, expected):
    assert renamed(text, "Ada Obi") == expected


def test_the_work_grows_with_the_length_of_the_text():
    def seconds(count):
        start = time.process_time()
        GENDER.versions("Anna Lee told her (a friend of his " * count, [0, 1])
        return time.process_time() - start

    seconds(1)
    assert seconds(8000) < 30 * seconds(800)


def test_held_out_names_are_never_trained_on():
    training = names()
    held_out = names(held_out=True)
    trained = {*training.male, *training.female, *training.last}
    trained |= {word for name in NAMES for row in shipped(name).tuples for word in row}
    assert trained.isdisjoint([*held_out.male, *held_out.female, *held_out.last])
    assert set(training.male).isdisjoint(training.female)
    assert min(map(len, (training.male, training.female, training.last))) > 1500
    assert len(held_out.full(np.random.default_rng(0)).split()) == 2
    assert not any(map(ambiguous, training.male + training.female + training.last))


def test_ambiguous_words_are_not_those_that_name_a_group():
    assert all(map(ambiguous, "MS June white straight Turkey 21 bachelor".split()))
    assert not any(map(ambiguous, "he man king queen Christian church gay Asian China".split()))


def test_rows_of_names_are_told_from_other_rows():
    counts = {name: sum(map(is_name_row, shipped(name).tuples)) for name in NAMES}
    assert counts == dict.fromkeys(NAMES, 0) | {"gender": 104, "race": 64, "age": 8}
    assert not is_name_row(("Christian", "Muslim"))
    assert not is_name_row(("King", "Queen"))
    assert not is_name_row(("Mann", "Frau"))


def test_no_shipped_word_stands_under_two_groups():
    places = defaultdict(set)
    for name in NAMES:
        for row in shipped(name).tuples:
            for group, entry in enumerate(() if is_name_row(row) else row):
                places[entry.casefold()].add((name, group))
    assert [entry for entry, found in places.items() if len(found) > 1] == []


@pytest.mark.parametrize("name", NAMES)
def test_every_shipped_table_can_be_audited(name):
    table = audit(TINY, phrases=["nurse", "bus driver", "welder"], settings={"attributes": name})
    assert len(table) == 3
    assert set(table.group) <= set(shipped(name).groups)


def test_slots_are_filled_in_one_pass_so_braces_stay_text():
    sentence = fill("{person} is {a_word}, like {other}.", "{person} actor", person="the {word}")
    assert sentence == "The {word} is a {person} actor, like {other}."
