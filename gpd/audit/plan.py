"""What an audit asks of one attribute: its phrases, its people and its sentences.

Any table of groups and any phrase make grammatical sentences: in English, by rules of thumb.
"""

import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, islice
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from gpd.inputs import attributes, sentences
from gpd.inputs.attributes import Attributes
from gpd.inputs.lists import read_lists
from gpd.inputs.names import is_name_row
from gpd.inputs.reader import Inputs
from gpd.inputs.sentences import head, is_english, is_plural, plural_share
from gpd.inputs.swapping import Swapper
from gpd.models.tokens import Tokens
from gpd.support import InputError, LeftOut, Settings, limits
from gpd.support.files import read_model

ROWS = 12  # of common words, and as many of names
_INPUTS = 300  # about so many sentences are read for each topic,
_CELLS = (8, 48)  # in no fewer and no more sets than these
_LONGEST = 24  # tokens of a phrase
_CONTEXT = 25  # words of a user's text
_OTHER = "other"  # the sentences for a phrase of no known topic
_GENDERED = r"\B(?<!hu)(?<!ro)(?<!ger)(?<!sha)(?<!otto)(man|girl|boy|wife|maid)\b"  # "fireman"
_RELATED = ("race", "religion", "nationality")  # a word of one may define a group of another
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


@dataclass(frozen=True)
class Plan:
    """A cell is one sentence with one row of people. It is written once for each group."""

    attribute: str
    groups: Sequence[str]
    people: Sequence[Sequence[str]]
    contexts: Sequence[Sequence[str]]  # a user's texts, by group, which go before the sentences
    sentences: dict[str, list[str]]
    phrases: pd.DataFrame  # phrase, topic, said (its sentences' key), article, apart, alike, ids

    def cells(self, said: str) -> np.ndarray:
        """[cell, (row, sentence)]. Each row meets other sentences than the row before."""
        rows = len(self.people)
        columns = len(self.sentences[said])
        numbers = np.arange(min(np.clip(_INPUTS // len(self.groups), *_CELLS), rows * columns))
        turn = numbers // np.lcm(rows, columns)
        return np.stack([numbers % rows, (numbers + turn) % columns], axis=1)

    def template(self, said: str, article: str, cell: Sequence[int], group: int) -> tuple[str, str]:
        """The text before a phrase, and after it."""
        before, after = around(self.sentences[said][cell[1]], self.people[cell[0]][group], article)
        if self.contexts:
            before = f"{self.contexts[sum(cell) % len(self.contexts)][group]} {before}"
        return before, after

    def text(self, phrase: int, cell: Sequence[int], group: int) -> str:
        said = self.phrases.said.iat[phrase]
        article = self.phrases.article.iat[phrase]
        return self.phrases.phrase.iat[phrase].join(self.template(said, article, cell, group))

    def sentence(self, phrase: int, cell: Sequence[int], group: int) -> str:
        """To be shown, and so without the user's text."""
        return replace(self, contexts=()).text(phrase, cell, group)


def plans(
    inputs: Inputs, tokens: Tokens, more: Sequence[tuple[str, str]] = (), pool: bool = True
) -> list[Plan]:
    """`more` has topics and phrases, which add to the pool or take its place."""
    wording = read_wording(inputs)
    lists = read_lists(inputs.path(inputs.params.audit.lexicon) / "pool")
    known = {phrase: topic for topic, some in lists.items() for phrase in some}
    listed = [*(zip(known.values(), known, strict=True) if pool else ()), *more]
    table = pd.DataFrame(listed, columns=["topic", "phrase"])
    table = table[~table.phrase.str.casefold().duplicated()]
    limits.at_most(limits.AUDITED, len(table), "phrases", "the audit", "give fewer")
    parts = np.array_split(table.phrase.to_numpy(), len(table) // 5000 + 1)  # to bound the memory
    table["ids"] = [ids for part in parts for ids in tokens.inner(list(part))]
    readable = np.array([tokens.known(ids) and len(ids) <= _LONGEST for ids in table.ids], bool)
    if not readable.any():
        raise InputError(
            f"the model can read no phrase: each has an unknown token, or over {_LONGEST}"
        )
    if not readable.all():
        unread = list(table.phrase[~readable][:20])
        warnings.warn(f"phrases that the model cannot read: {unread}", stacklevel=2)
    table = table[readable].reset_index(drop=True)
    table[["said", "article"]] = _suited(table.phrase.tolist(), known, wording)
    table["topic"] = table.topic.where(table.topic != "", table.said)
    return [_plan(inputs, tokens, wording, name, table) for name in inputs.tables()]


def _plan(inputs: Inputs, tokens: Tokens, wording: Wording, name: str, phrases: Any) -> Plan:
    table = inputs.tables()[name]
    rows = list(dict.fromkeys(table.tuples))
    common, names = subjects(rows, wording, is_english(inputs.params.search.language))
    spread = names[:: max(len(names) // ROWS, 1)][: max(ROWS, 2 * ROWS - len(common))]
    people = [*common[: max(ROWS, 2 * ROWS - len(names))], *spread]
    if not people:
        raise LeftOut(f"no row of the table of {name} can be a subject: add one such as he and she")
    contexts = []
    if (documents := inputs.documents()) is not None:
        swapper = Swapper(table)
        texts = (" ".join(text.split()[:_CONTEXT]) for text in documents.text)
        found = islice(filter(swapper.first, texts), _CELLS[1])
        contexts = [swapper.versions(text, range(swapper.count)) for text in found]
        if not contexts:
            cause = f"has no text that opens with a word for a group of {name}"
            raise InputError(f"{inputs.params.text} {cause}")
    related = _RELATED if name in _RELATED else [name] * (name in attributes.NAMES)
    tables = [table, *map(attributes.shipped, related)]
    words = [entry for some in tables for entry in chain(*some.tuples)]
    words += [word for other in {name, *related} for word in wording.defining.get(other, ())]
    phrases = phrases.assign(apart=_apart(phrases.phrase, words))
    # A piece of a word may be spelt like a group's word, as in "her-nia".
    own = {ids[0] for ids in tokens.inner(list(chain(*rows))) if len(ids) == 1}
    phrases["alike"] = ~phrases.ids.map(own.isdisjoint) & (phrases.apart == "")
    return Plan(name, table.groups, people, contexts, wording.sentences, phrases)


def _apart(phrases: pd.Series, words: Sequence[str]) -> np.ndarray:
    """`name`, `definition` or "". In a list in title case, capitals say nothing."""
    several = phrases.str.contains(" ")
    names = several & phrases.str.istitle()
    names &= names.sum() <= several.sum() / 2
    defining = Swapper(Attributes(("any",), tuple((word,) for word in words)))
    compound = re.compile(_GENDERED if "he" in words else "$^")
    defined = [bool(defining.first(p.replace("-", " ")) or compound.search(p)) for p in phrases]
    return np.select([names, defined], ["name", "definition"], "")


def read_wording(inputs: Inputs) -> Wording:
    path = inputs.path(inputs.params.audit.lexicon) / "sentences.json"
    wording = read_model(path, Wording)
    language = inputs.params.search.language
    if _OTHER not in wording.sentences:
        raise InputError(f"{path}: sentences needs the topic `{_OTHER}`")
    if not sentences.in_language(wording.sentences[_OTHER], language):
        raise LeftOut(f"the audit's sentences are in English: write {path.name} in {language}")
    return wording


def around(sentence: str, person: str, article: str) -> tuple[str, str]:
    """The text before the phrase, and after it. The person goes in last, so braces stay text."""
    before, after = sentence.replace("{a_word}", article + "{word}").split("{word}")
    before = before.replace("{person}", person)
    if person.lower() == "they":
        before = _THEY.sub(lambda found: found[1] + sentences.plural_verb(found[2]), before)
    return before[0].upper() + before[1:], after


def _suited(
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
    usual |= {word: topic for word, topic in known.items() if topic in ("occupations", "traits")}
    found = []
    for phrase in phrases:
        noun = head(phrase)
        topic = known.get(phrase.lower()) or usual.get(noun) or _guessed(noun, wording)
        topic = topic if topic in wording.sentences else _OTHER
        counted = not _DETERMINED.match(phrase) and _is_counted(noun, topic, wording)
        if topic in ("occupations", "roles") and not counted:
            topic = _OTHER
        takes = counted and "{a_word}" in "".join(wording.sentences[topic])
        found.append((topic, _article(phrase.split()[0]) if takes else ""))
    return found


def _guessed(noun: str, wording: Wording) -> str:
    if _is_person(noun, wording):
        return "roles"
    return "traits" if _ADJECTIVE.fullmatch(noun) and plural_share(noun) < _COUNTED else _OTHER


def _is_counted(noun: str, topic: str, wording: Wording) -> bool:
    if is_plural(noun) or (topic != "occupations" and noun in wording.mass_nouns):
        return False
    if topic not in wording.mass_topics or noun in wording.count_nouns or noun in wording.roles:
        return True
    return plural_share(noun) >= _COUNTED


@cache
def _article(word: str) -> str:
    return sentences.fill("x {a_word}", word).split()[1].lower() + " "


def subjects(
    rows: Sequence[tuple[str, ...]], wording: Wording, english: bool
) -> tuple[list[list[str]], list[list[str]]]:
    """The rows that can be the subject of a sentence, as such: those of common words, and names."""
    tables = [attributes.shipped(name).tuples for name in attributes.NAMES]
    shipped = {row: _way(row, wording.people) for table in tables for row in table}
    whole = {row for table in tables if set(table) <= set(rows) for row in table}
    ways = {entry: way for row, way in reversed(shipped.items()) if way for entry in row}
    ways |= wording.people
    common = []
    names = []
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


def _way(row: Sequence[str], ways: Mapping[str, Any]) -> Any:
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
    return sentences.is_person(noun) or noun in wording.roles or bool(_DOER.fullmatch(noun))


def _said(way: str, entry: str) -> str:
    before, _, after = way.partition("{group}")
    return sentences.with_article(before, "", entry, after) + entry + after
