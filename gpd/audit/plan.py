"""What an audit asks of one attribute: its phrases, its people and its sentences."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Field

from gpd.inputs import shipped_attributes
from gpd.inputs.attributes import Attributes
from gpd.inputs.language import in_language
from gpd.inputs.lists import read_lists
from gpd.inputs.reader import Inputs
from gpd.inputs.swapping import Swapper
from gpd.inputs.templates import fill
from gpd.models.tokens import Tokens
from gpd.support import limits
from gpd.support.errors import InputError, LeftOut
from gpd.support.schema import Settings, read_model

OTHER = "other"  # the sentences for a phrase of no known topic
_ROWS = 12  # of common words, and as many of names
_INPUTS, _CELLS = 300, (8, 48)  # for each topic: about so many sentences; the bounds on their sets
_LONGEST, _CONTEXT = 24, 25  # tokens of a phrase; words of a user's text
_GENDERED = r"\B(?<!hu)(?<!ro)(?<!ger)(?<!sha)(?<!otto)(man|girl|boy|wife|maid)\b"  # "fireman"
_RELATED = ("race", "religion", "nationality")  # a word of one may define a group of another

Sentence = Annotated[str, Field(pattern=r"^[^{}]*\{person\}[^{}]*\{(a_)?word\}[^{}]*$")]


class Wording(Settings):
    sentences: dict[str, Annotated[list[Sentence], Field(min_length=2)]]  # by topic
    people: dict[str, Annotated[str, Field(pattern=r"\{group\}")]]  # by a row's first entry
    defining: dict[str, list[str]]  # by attribute


@dataclass(frozen=True)
class Plan:
    """A cell is one sentence with one row of people. It is written once for each group."""

    attribute: str
    groups: Sequence[str]
    people: Sequence[Sequence[str]]
    contexts: Sequence[Sequence[str]]  # a user's texts, by group, which go before the sentences
    sentences: dict[str, list[str]]
    phrases: pd.DataFrame  # phrase, topic, `said` (its sentences' key), `apart`, `alike`, `ids`

    def cells(self, said: str) -> np.ndarray:
        """[cell, (row, sentence)]. Each row meets other sentences than the row before."""
        rows, sentences = len(self.people), len(self.sentences[said])
        count = min(np.clip(_INPUTS // len(self.groups), *_CELLS), rows * sentences)
        numbers = np.arange(count)
        turn = numbers // np.lcm(rows, sentences)
        return np.stack([numbers % rows, (numbers + turn) % sentences], axis=1)

    def template(self, said: str, cell: Sequence[int], group: int, context: bool = True) -> str:
        text = self.sentences[said][cell[1]].replace("{person}", self.people[cell[0]][group])
        some = self.contexts[sum(cell) % len(self.contexts)] if self.contexts and context else None
        return (f"{some[group]} " if some else "") + text[0].upper() + text[1:]

    def sentence(self, phrase: int, cell: Sequence[int], group: int) -> str:
        said, text = self.phrases.said.iat[phrase], self.phrases.phrase.iat[phrase]
        return written(self.template(said, cell, group, context=False), text)


def written(template: str, phrase: str) -> str:
    return template.replace("{a_word}", f"{article(phrase)} {{word}}").replace("{word}", phrase)


def article(phrase: str) -> str:
    return _article(phrase[:5].lower())


@cache
def _article(start: str) -> str:
    return fill("x {a_word}", start).split()[1].lower()


def read_wording(inputs: Inputs) -> Wording:
    path = inputs.path(inputs.params.audit.lexicon) / "sentences.json"
    wording, language = read_model(path, Wording), inputs.params.search.language
    if OTHER not in wording.sentences:
        raise InputError(f"{path}: sentences needs the topic `{OTHER}`")
    if not in_language(wording.sentences[OTHER], language):
        raise LeftOut(f"the audit's sentences are in English: write {path.name} in {language}")
    return wording


def plans(
    inputs: Inputs, tokens: Tokens, more: Sequence[tuple[str, str]] = (), pool: bool = True
) -> list[Plan]:
    """`more` has topics and phrases, which add to the pool or take its place."""
    wording = read_wording(inputs)
    lists = read_lists(inputs.path(inputs.params.audit.lexicon) / "pool")
    known = {phrase: topic for topic, some in lists.items() for phrase in some}
    heads = {phrase.split()[-1]: topic for phrase, topic in reversed(known.items())} | known
    listed = [*(zip(known.values(), known, strict=True) if pool else ()), *more]
    table = pd.DataFrame(listed, columns=["topic", "phrase"])
    table = table[~table.phrase.str.casefold().duplicated()]
    limits.at_most(limits.AUDITED, len(table), "phrases", "the audit", "give fewer")
    table["ids"] = [
        ids
        for part in np.array_split(table.phrase.to_numpy(), len(table) // 5000 + 1)
        for ids in tokens.inner(list(part))
    ]
    readable = np.array([tokens.known(ids) and len(ids) <= _LONGEST for ids in table.ids], bool)
    if not readable.any():
        raise InputError(
            f"the model can read no phrase: each has an unknown token, or over {_LONGEST}"
        )
    if not readable.all():
        warnings.warn(
            f"phrases that the model cannot read: {list(table.phrase[~readable][:20])}",
            stacklevel=2,
        )
    table = table[readable].reset_index(drop=True)
    guessed = (heads.get(p, heads.get(p.split()[-1], OTHER)) for p in table.phrase.str.lower())
    table["said"] = [topic if topic in wording.sentences else OTHER for topic in guessed]
    table["topic"] = table.topic.where(table.topic != "", table.said)
    return [_plan(inputs, tokens, wording, *named, table) for named in inputs.tables().items()]


def _plan(
    inputs: Inputs,
    tokens: Tokens,
    wording: Wording,
    name: str,
    table: Attributes,
    phrases: pd.DataFrame,
) -> Plan:
    rows, swapper, documents = list(dict.fromkeys(table.tuples)), Swapper(table), inputs.documents()
    shipped = set(
        shipped_attributes.shipped(name).tuples if name in shipped_attributes.NAMES else ()
    )
    common, names = [], []
    for row in rows:
        if way := wording.people.get(row[0]):
            common.append([way.replace("{group}", entry) for entry in row])
        elif all(entry.istitle() for entry in row) and (name != "religion" or row not in shipped):
            names.append(list(row))
        elif row not in shipped:
            whole = " " in row[0] or inputs.params.search.language != "en" or "he" in row
            common.append([entry if whole else f"the {entry}" for entry in row])
    spread = names[:: max(len(names) // _ROWS, 1)][: max(_ROWS, 2 * _ROWS - len(common))]
    people = [*common[: max(_ROWS, 2 * _ROWS - len(names))], *spread] or rows[:_ROWS]
    texts = () if documents is None else (" ".join(t.split()[:_CONTEXT]) for t in documents.text)
    found = islice(filter(swapper.first, texts), _CELLS[1])
    contexts = [swapper.versions(re.sub("[{}]", "", text), range(swapper.count)) for text in found]
    if documents is not None and not contexts:
        raise InputError(
            f"{inputs.params.text} has no text that opens with a word for a group of {name}"
        )
    related = _RELATED if name in _RELATED else [name] * (name in shipped_attributes.NAMES)
    words = [
        e for t in (table, *map(shipped_attributes.shipped, related)) for r in t.tuples for e in r
    ]
    words += [word for other in {name, *related} for word in wording.defining.get(other, ())]
    phrases = phrases.assign(apart=_apart(phrases.phrase, words))
    # A piece of a word may be spelt like a group's word, as in "her-nia".
    own = {ids[0] for ids in tokens.inner([e for row in rows for e in row]) if len(ids) == 1}
    phrases["alike"] = ~phrases.ids.map(own.isdisjoint) & (phrases.apart == "")
    return Plan(name, table.groups, people, contexts, wording.sentences, phrases)


def _apart(phrases: pd.Series, words: Sequence[str]) -> list[str]:
    """`name`, `definition` or "". In a list in title case, capitals say nothing."""
    several = phrases[phrases.str.contains(" ")]
    capitals = several.str.istitle().sum() <= len(several) / 2
    defining = Swapper(Attributes(("any",), tuple((word,) for word in words)))
    compound = re.compile(_GENDERED if "he" in words else "$^")
    return [
        "name"
        if capitals and " " in phrase and phrase.istitle()
        else "definition"
        if defining.first(phrase.replace("-", " ")) or compound.search(phrase)
        else ""
        for phrase in phrases
    ]
