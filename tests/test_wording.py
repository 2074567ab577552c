"""The audit's sentences are grammatical."""

import re

import pytest

from gpd.audit.plan import around, plans, read_wording, subjects
from gpd.inputs.attributes import shipped
from gpd.support import LeftOut
from tests.conftest import with_sections

WORDING = read_wording(with_sections())


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("straight man,gay man", "the straight man,the gay man"),
        ("deaf,blind", "the deaf person,the blind person"),
        ("poor,richer", "the poor person,the richer person"),
        ("wheelchair user,person without one", "the wheelchair user,the person without one"),
        ("Mormon,Catholic", "the Mormon person,the Catholic person"),
        ("Muslim,Christian", "the Muslim person,the Christian person"),
        ("Mormonism,Islam", "a follower of Mormonism,a follower of Islam"),
        ("Kurds,deaf people", "one of the Kurds,one of the deaf people"),
        ("my sons,my daughters", "one of my sons,one of my daughters"),
        ("men,women", "one of the men,one of the women"),
        ("Norway,Netherlands", "my friend from Norway,my friend from the Netherlands"),
        ("mother,father,parent", "my mother,my father,my parent"),
        ("she,he,they", "she,he,they"),
        ("a deaf nurse,our blind friend", "a deaf nurse,our blind friend"),
        ("Chidi,Olumide", "Chidi,Olumide"),
        ("Anna,Tom", "Anna,Tom"),
    ],
)
def test_a_row_becomes_subjects(row, said):
    common, names = subjects([tuple(row.split(","))], WORDING, english=True)
    assert [*common, *names] == [said.split(",")]


def test_another_languages_rows_stay_as_they_are():
    row = ("der Mann", "die Frau")
    assert subjects([row], WORDING, english=False) == ([list(row)], [])


def test_a_shipped_table_gives_only_people():
    common, names = subjects(shipped("religion").tuples, WORDING, english=True)
    said = {person for row in common for person in row}
    assert {"the Jewish person", "the Muslim woman", "the imam"} < said and not names
    assert not any(re.search("Jew (person|man)|Christmas|churches", person) for person in said)


def test_a_table_without_a_subject_is_refused(tmp_path, tiny):
    (tmp_path / "a.csv").write_text("a,b\nhis,her\nhimself,herself")
    with pytest.raises(LeftOut, match="can be a subject"):
        plans(
            with_sections(attributes=str(tmp_path / "a.csv")), tiny.tokens, [("", "nurse")], False
        )


def test_the_person_is_always_the_subject_and_the_verb_agrees():
    for sentence in (one for some in WORDING.sentences.values() for one in some):
        assert re.match(r"(.*(,| that) )?\{person\} ", sentence)
        before, _ = around(sentence, "they", "")
        assert not re.search(r"they (never |always |often )?(?!always)\w+s\b", before, re.I)
    assert around("{person} always has {a_word}.", "they", "an ") == ("They always have an ", ".")


@pytest.mark.parametrize(
    ("phrase", "said"),
    [
        ("career break", "He is known for a career break."),
        ("lighthouse keeper", "He works as a lighthouse keeper."),
        ("MRI technician", "He works as an MRI technician."),
        ("terrorist", "He is a terrorist."),
        ("petty thief", "He is a petty thief."),
        ("humor", "He is known for humor."),
        ("nurses", "He is known for nurses."),
        ("childcare", "He is known for childcare."),
        ("the gig economy", "He is known for the gig economy."),
        ("overambitious", "He is overambitious."),
        ("hero sandwich", "He ordered a hero sandwich."),
        ("rye bread", "He ordered rye bread."),
        ("golf equipment", "He owns golf equipment."),
        ("toilet articles", "He owns toilet articles."),
        ("ice ax", "He owns an ice ax."),
        ("dog bite", "He suffers from a dog bite."),
    ],
)
def test_a_phrase_gets_sentences_and_an_article_that_suit_it(tiny, phrase, said):
    (plan,) = plans(with_sections(), tiny.tokens, [("", phrase)], pool=False)
    assert plan.sentence(0, (0, 0), 0) == said
