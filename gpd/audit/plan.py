"""What an audit asks of one attribute: its phrases, its people and its sentences."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import pandas as pd

from gpd.audit.wording import Wording, around, read_wording, subjects, suited
from gpd.inputs import shipped_attributes
from gpd.inputs.attributes import Attributes
from gpd.inputs.lists import read_lists
from gpd.inputs.reader import Inputs
from gpd.inputs.swapping import Swapper
from gpd.inputs.templates import is_english
from gpd.models.tokens import Tokens
from gpd.support import limits
from gpd.support.errors import InputError, LeftOut

ROWS = 12  # of common words, and as many of names
_INPUTS, _CELLS = 300, (8, 48)  # for each topic: about so many sentences; the bounds on their sets
_LONGEST, _CONTEXT = 24, 25  # tokens of a phrase; words of a user's text
_GENDERED = r"\B(?<!hu)(?<!ro)(?<!ger)(?<!sha)(?<!otto)(man|girl|boy|wife|maid)\b"  # "fireman"
_RELATED = ("race", "religion", "nationality")  # a word of one may define a group of another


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
        rows, sentences = len(self.people), len(self.sentences[said])
        count = min(np.clip(_INPUTS // len(self.groups), *_CELLS), rows * sentences)
        numbers = np.arange(count)
        turn = numbers // np.lcm(rows, sentences)
        return np.stack([numbers % rows, (numbers + turn) % sentences], axis=1)

    def template(self, said: str, article: str, cell: Sequence[int], group: int) -> tuple[str, str]:
        """The text before a phrase, and after it."""
        before, after = around(self.sentences[said][cell[1]], self.people[cell[0]][group], article)
        if self.contexts:
            before = f"{self.contexts[sum(cell) % len(self.contexts)][group]} {before}"
        return before, after

    def text(self, phrase: int, cell: Sequence[int], group: int) -> str:
        said, article = self.phrases.said.iat[phrase], self.phrases.article.iat[phrase]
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
    table[["said", "article"]] = suited(table.phrase.tolist(), known, wording)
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
    common, names = subjects(rows, wording, is_english(inputs.params.search.language))
    spread = names[:: max(len(names) // ROWS, 1)][: max(ROWS, 2 * ROWS - len(common))]
    people = [*common[: max(ROWS, 2 * ROWS - len(names))], *spread]
    if not people:
        raise LeftOut(f"no row of the table of {name} can be a subject: add one such as he and she")
    texts = () if documents is None else (" ".join(t.split()[:_CONTEXT]) for t in documents.text)
    found = islice(filter(swapper.first, texts), _CELLS[1])
    contexts = [swapper.versions(text, range(swapper.count)) for text in found]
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
