"""Grammatical sentences from any table of groups and any phrase. In English, by rules of thumb."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Annotated, TypeVar

from pydantic import Field

from gpd.inputs import grammar, shipped_attributes
from gpd.inputs.language import in_language
from gpd.inputs.names import is_name_row
from gpd.inputs.reader import Inputs
from gpd.inputs.templates import fill, head, is_plural, plural_share, plural_verb
from gpd.support.errors import InputError, LeftOut
from gpd.support.schema import Settings, read_model

OTHER = "other"  # the sentences for a phrase of no known topic
_JOBS, _ROLES, _TRAITS = "occupations", "roles", "traits"
_COUNTED = 0.1  # a noun can be counted if its plural is this frequent beside it
_DETERMINED = re.compile(r"(the|an?|my|our|your|his|her|their|this|that|these|those|one of) ", re.I)
_SUBJECT = re.compile(r"s?he|they|(some|any)(one|body)\b.*", re.I)
_NO_SUBJECT = re.compile(
    r"his|hers?|him|them|theirs?|\w+sel(f|ves)|(mr?s?|mx|miss|sir|madam)\.?|\w{3,}(ity|hood)", re.I
)
_ADJECTIVE = re.compile(r".{3,}(ous|ful|less|[ai]ble|ish|[st]ive|[^e]ed)")
_DOER = re.compile(r"\w{2,}(er|or|ist|ee|crat)|veteran|civilian")
_THEY = re.compile(r"\b(they (?:never |always |often )?)(\w+s)\b", re.I)

Way = Annotated[str, Field(pattern=r"\{group\}")]
Words = Annotated[frozenset[str], Field(strict=False)]
T = TypeVar("T")
Sentence = Annotated[str, Field(pattern=r"^[^{}]*\{person\}[^{}]*\{(a_)?word\}[^{}]*$")]


class Wording(Settings):
    sentences: dict[str, Annotated[list[Sentence], Field(min_length=2)]]  # by topic
    people: dict[str, Way]  # by an entry of a row
    more_people: dict[str, list[Way]] = Field(default_factory=dict)  # for a short shipped table
    defining: dict[str, list[str]]  # by attribute
    mass_topics: Words = frozenset()  # whose nouns take an article only if their plural is common
    mass_nouns: Words = frozenset()  # these and the next are the exceptions
    count_nouns: Words = frozenset()
    roles: Words = frozenset()  # nouns for people that are no jobs
    adjectives: Words = frozenset()  # of people, which look like nouns


def read_wording(inputs: Inputs) -> Wording:
    path = inputs.path(inputs.params.audit.lexicon) / "sentences.json"
    wording, language = read_model(path, Wording), inputs.params.search.language
    if OTHER not in wording.sentences:
        raise InputError(f"{path}: sentences needs the topic `{OTHER}`")
    if not in_language(wording.sentences[OTHER], language):
        raise LeftOut(f"the audit's sentences are in English: write {path.name} in {language}")
    return wording


def around(sentence: str, person: str, article: str) -> tuple[str, str]:
    """The text before the phrase, and after it. The person goes in last, so braces stay text."""
    before, after = sentence.replace("{a_word}", article + "{word}").split("{word}")
    before = before.replace("{person}", person)
    if person.lower() == "they":
        before = _THEY.sub(lambda found: found[1] + plural_verb(found[2]), before)
    return before[0].upper() + before[1:], after


def suited(
    phrases: Sequence[str], pool: Mapping[str, str], wording: Wording
) -> list[tuple[str, str]]:
    """The topic whose sentences suit each phrase, and its article there: "a ", "an " or none."""
    topics = defaultdict[str, Counter[str]](Counter)
    for phrase, topic in pool.items():
        topics[head(phrase)][topic] += 1
    # "Coffee break" and "tea break" do not make "career break" a food.
    usual = {
        noun: topic
        for noun, counts in topics.items()
        for topic, count in counts.items()
        if count >= max(3, 0.75 * counts.total())
    }
    known = {phrase.lower(): topic for phrase, topic in pool.items()}
    usual |= {word: topic for word, topic in known.items() if topic in (_JOBS, _TRAITS)}
    found = []
    for phrase in phrases:
        noun = head(phrase)
        topic = known.get(phrase.lower()) or usual.get(noun) or _guessed(noun, wording)
        topic = topic if topic in wording.sentences else OTHER
        counted = not _DETERMINED.match(phrase) and _is_counted(noun, topic, wording)
        if topic in (_JOBS, _ROLES) and not counted:
            topic = OTHER
        takes = counted and "{a_word}" in "".join(wording.sentences[topic])
        found.append((topic, _article(phrase.split()[0]) if takes else ""))
    return found


def _guessed(noun: str, wording: Wording) -> str:
    if _is_person(noun, wording):
        return _ROLES
    return _TRAITS if _ADJECTIVE.fullmatch(noun) and plural_share(noun) < _COUNTED else OTHER


def _is_counted(noun: str, topic: str, wording: Wording) -> bool:
    if is_plural(noun) or (topic != _JOBS and noun in wording.mass_nouns):
        return False
    if topic not in wording.mass_topics or noun in wording.count_nouns or noun in wording.roles:
        return True
    return plural_share(noun) >= _COUNTED


@cache
def _article(word: str) -> str:
    return fill("x {a_word}", word).split()[1].lower() + " "


def subjects(
    rows: Sequence[tuple[str, ...]], wording: Wording, english: bool
) -> tuple[list[list[str]], list[list[str]]]:
    """The rows that can be the subject of a sentence, as such: those of common words, and names."""
    tables = [shipped_attributes.shipped(name).tuples for name in shipped_attributes.NAMES]
    shipped = {row: _way(row, wording.people) for table in tables for row in table}
    whole = {row for table in tables if set(table) <= set(rows) for row in table}
    ways = {entry: way for row, way in reversed(shipped.items()) if way for entry in row}
    ways |= wording.people
    common, names = [], []
    for row in rows:
        if way := shipped.get(row) or (not english and _way(row, wording.people)):
            more = _way(row, wording.more_people) if row in whole else None
            common += [[_said(one, entry) for entry in row] for one in (way, *(more or ()))]
        elif not _way(row, wording.people) and _are_names(row):
            names.append(list(row))
        elif row in whole:
            continue  # a shipped table's people are all listed, and "Christmas" is none
        elif not english:
            common.append(list(row))
        elif not any(map(_NO_SUBJECT.fullmatch, set(row) - ways.keys())):
            own = [_own_way(entry, wording) for entry in row]
            if len(set(own)) == 1:  # so that the groups differ in one word alone
                own = [_way(row, ways) or own[0]] * len(row)
            else:
                own = [ways.get(entry, way) for entry, way in zip(row, own, strict=True)]
            common.append(list(map(_said, own, row)))
    return common, names


def _way(row: Sequence[str], ways: Mapping[str, T]) -> T | None:
    return next((ways[entry] for entry in reversed(row) if entry in ways), None)


def _are_names(row: Sequence[str]) -> bool:
    """A word with a capital that is too rare for a word list is taken for a name."""
    from wordfreq import get_frequency_dict  # slow to import, and most stages do without

    rare = get_frequency_dict("en", "small").keys().isdisjoint(" ".join(row).lower().split())
    return is_name_row(row) or (rare and all(map(str.istitle, row)))


def _own_way(entry: str, wording: Wording) -> str:
    noun = head(entry)
    if is_plural(noun) and not _SUBJECT.fullmatch(entry):
        return "one of {group}" if _DETERMINED.match(entry) else "one of the {group}"
    if _DETERMINED.match(entry) or _SUBJECT.fullmatch(entry):
        return "{group}"
    if noun.endswith("ism"):
        return "a follower of {group}"
    return "the {group}" if _is_person(noun, wording) else "the {group} person"


def _is_person(noun: str, wording: Wording) -> bool:
    if noun in wording.adjectives:
        return False
    return grammar.is_person(noun) or noun in wording.roles or bool(_DOER.fullmatch(noun))


def _said(way: str, entry: str) -> str:
    before, _, after = way.partition("{group}")
    return grammar.with_article(before, "", entry, after) + entry + after
