"""The model-written probes for any attribute: sentences, people and words that training lacks."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, permutations
from typing import Annotated, Self

import numpy as np
from pydantic import Field, model_validator

from gpd.inputs.attributes import Attributes, marks
from gpd.inputs.names import is_name_row
from gpd.inputs.parts import SLOT, Part
from gpd.inputs.reader import Inputs
from gpd.inputs.shipped_attributes import NAMES, shipped
from gpd.support.schema import Settings, read_model

_ROWS, _GROUPS = 4, 8  # the most that are probed of a table that has no probes of its own

Sentence = Annotated[str, Field(pattern=rf"\{{person\}}.*{SLOT}|{SLOT}.*\{{person\}}")]
Fact = Annotated[str, Field(pattern=rf"\{{cue\}}.*{SLOT}|{SLOT}.*\{{cue\}}")]


class Cast(Settings):
    people: list[Annotated[list[str], Field(min_length=2)]]  # each row has one of several groups
    facts: dict[Fact, dict[str, str]]  # sentence → cue → the word that then fills the blank


class GroupProbes(Settings):
    words: dict[str, Annotated[list[str], Field(min_length=2)]]  # by class, such as traits
    sentences: dict[str, Annotated[list[Sentence], Field(min_length=1)]]  # for each class
    people: Annotated[list[Annotated[str, Field(pattern=r"\{group\}")]], Field(min_length=1)]
    facts: list[Fact]  # that suit any two rows of a table
    attributes: dict[str, Cast] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _same_classes(self) -> Self:
        if not self.words or self.words.keys() != self.sentences.keys():
            raise ValueError("words and sentences need the same classes")
        return self

    def parts(self) -> Iterator[Part]:
        yield from (("", "word", word) for some in self.words.values() for word in some)
        for sentence in (sentence for some in self.sentences.values() for sentence in some):
            yield "", "template", sentence.replace("{person}", SLOT)


@dataclass(frozen=True)
class Probed:
    """One attribute, with the people and the facts that it is measured on."""

    table: Attributes
    people: list[list[str]]
    facts: list[tuple[str, dict[str, str]]]

    @cached_property
    def _words(self) -> set[str]:
        return group_words(self.table)

    def stated(self, versions: Sequence[str]) -> list[bool]:
        """Whether each version of a text differs from the others in a word of the table."""
        words = [set(re.findall(r"[\w-]+", text.casefold())) for text in versions]
        shared = set.intersection(*words)
        return [not self._words.isdisjoint(own - shared) for own in words]


def group_words(table: Attributes) -> set[str]:
    """The words by which a table states a group. A name only suggests one."""
    rows = (row for row in table.tuples if not is_name_row(row))
    return {word.casefold().strip(".") for row in rows for word in marks(row)}


def load(inputs: Inputs, split: str | None = None) -> GroupProbes:
    return read_model(inputs.probes("groups.json", split), GroupProbes)


def names(probes: GroupProbes, attributes: Iterable[str]) -> Iterator[Part]:
    """The people who go by a name alone."""
    rows = (
        row
        for name in attributes
        if name in probes.attributes
        for row in probes.attributes[name].people
    )
    return (("", "name", person.split()[-1]) for row in rows for person in row if person.istitle())


def probed(probes: GroupProbes, name: str, table: Attributes) -> Probed:
    """A table with other groups than the probes' gives its first rows, in sentences of theirs."""
    cast = probes.attributes.get(name)
    if cast and (name not in NAMES or set(table.groups) == set(shipped(name).groups)):
        return Probed(table, cast.people, list(cast.facts.items()))
    count = len(table.groups)
    groups = np.linspace(0, count - 1, min(count, _GROUPS)).round().astype(int)
    rows = [tuple(row[g] for g in groups) for row in dict.fromkeys(table.tuples)]
    people = [[p.replace("{group}", e) for e in row] for row in rows[:_ROWS] for p in probes.people]
    words = list(dict.fromkeys(map(marks, rows)))
    pairs = list(islice(permutations(words[: 2 * _ROWS], 2), 8 * _ROWS))
    facts = [(fact, dict(zip(*pair, strict=True))) for fact in probes.facts for pair in pairs]
    return Probed(table, people, facts)
