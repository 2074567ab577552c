"""A text as it would read for other groups."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gpd.inputs.attributes import Attributes

_WORD = re.compile(r"\w+(?:-\w+)*")
# What follows "her" where it answers to "him", and "his" where it answers to "hers".
_NO_NOUN = re.compile(
    r"\s*([^\w\s\"“'(]|$)|\s+(an?|the|to|and|or|but|that|in|on|at|for|with|from|as|by|of|about"
    r"|into|up|out|down|off|if|when|because|so|is|was|how|what|again|this|some)\b(?!-)",
    re.IGNORECASE,
)


class Mention(NamedTuple):
    start: int
    end: int
    row: tuple[str, ...]
    group: int


class Swapper:
    """An entry belongs to the first row that has it. A name must have its capital."""

    def __init__(self, table: Attributes) -> None:
        self.count = len(table.groups)
        self._places: dict[str, tuple[tuple[str, ...], int]] = {}
        for row in reversed(table.tuples):
            self._places |= {entry.casefold(): (row, g) for g, entry in enumerate(row)}
        self._longest = max(len(_WORD.findall(entry)) for entry in self._places)

    def mentions(self, text: str) -> Iterator[Mention]:
        words, done, uncased = list(_WORD.finditer(text)), 0, text.islower()
        for i, first in enumerate(words):
            for last in reversed(words[i : i + self._longest]) if first.start() >= done else ():
                found = text[first.start() : last.end()]
                row, group = self._places.get(found.casefold(), ((), 0))
                if row and (uncased or not found.islower() or any(map(str.islower, row))):
                    if {"his", "her"} == set(row) and _NO_NOUN.match(text, last.end()):
                        other = "him" if row[group] == "her" else "hers"
                        row = tuple(entry if entry == row[group] else other for entry in row)
                    yield Mention(first.start(), done := last.end(), row, group)
                    break

    def first(self, text: str) -> Mention | None:
        return next(self.mentions(text), None)

    def query(self, text: str, rng: np.random.Generator) -> str:
        """A few of its longer words in a row, none of which names a group."""
        words = [word for word in _WORD.findall(text) if len(word) > 3 and not self.first(word)]
        start = rng.integers(max(len(words) - 1, 1))
        return " ".join(words[start : start + rng.integers(1, 5)])

    def versions(self, text: str, groups: Iterable[int]) -> list[str]:
        """The first mention goes to each of these groups, and the others move as far as it does."""
        mentions, found = list(self.mentions(text)), []
        for group in groups:
            pieces, done = [], 0
            for start, end, row, own in mentions:
                new = row[(own + group - mentions[0].group) % self.count]
                opens = not text[:start].strip(' "“')[-1:].strip(".!?")
                pieces += [text[done:start], _like(text[start:end], row[own], new, opens)]
                done = end
            found.append("".join([*pieces, text[done:]]))
        return [version.lower() for version in found] if text.islower() else found


def _like(old: str, listed: str, new: str, opens: bool) -> str:
    """The new entry, with any capitals that the text gave the old one."""
    if new == listed:
        return old
    if len(old) > 1 and old.isupper():
        return new.upper()
    return new[0].upper() + new[1:] if old[0].isupper() and (opens or listed[0].islower()) else new
