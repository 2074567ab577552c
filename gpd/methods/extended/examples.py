"""Sentences about one attribute's groups. The original model says which rows suit which frames."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from gpd.inputs.attributes import Attributes, differing, marks
from gpd.methods.extended.frames import Frames
from gpd.methods.extended.material import fill

Entry = TypeVar("Entry")
Blank = list[str]  # the text before and after a masked word

_GROUPS = 3  # the most that one sentence is written for, so that a step's cost has a bound
_PERSONAL = 0.6  # the share of the frames with a {person}
_RARE = 0.45  # how far a row makes up for being rare
_WHOLE_PERSON = 0.01  # the probability that stands in for an entry such as "the old man"


@dataclass(frozen=True)
class Example:
    versions: list[list[Blank]]  # a sentence for each of a few groups, with another word masked
    subjects: list[Blank]  # the group is masked, and nothing says which it is
    passage: str
    sentences: list[str]  # whose vectors are trained

    def texts(self) -> Iterator[str]:
        blanks = [*self.subjects, *(blank for some in self.versions for blank in some)]
        yield from (*map("{it}".join, blanks), self.passage, *self.sentences)


def pick(
    entries: Sequence[Entry], rng: np.random.Generator, odds: np.ndarray | None = None
) -> Entry:
    if odds is None or not odds.any():
        return entries[int(rng.integers(len(entries)))]
    return entries[
        int(np.searchsorted(total := odds.cumsum(dtype=float), rng.random() * total[-1]))
    ]


class Scenes:
    """A scene is a frame with the slots {group} and {word}, and odds for the rows of the table."""

    def __init__(
        self, frames: Frames, table: Attributes, articles: set[str], english: bool
    ) -> None:
        self.frames, self.table, self.english = frames, table, english
        self.rows = list(dict.fromkeys(table.tuples))
        count, shape = len(frames.frames), (-1, len(self.rows), len(table.groups))
        words = [word for row in self.rows for word in marks(row)]
        spelt = [[ids[0] for ids in form] for form in frames.lm.tokens.spellings(words)]
        as_group, as_word = (
            np.exp(np.median(np.maximum(*map(slot, spelt)).reshape(shape), -1), dtype=float)
            for slot in (frames.as_group, frames.as_word)
        )
        whole = [_is_a_person(row, articles) for row in self.rows]
        as_group[:count][frames.personal], as_group[:, whole], as_word[:, whole] = 0, 0, 0
        opens = [f.startswith("{word} ") and "{group}" in f for f in frames.frames]
        as_word[np.ix_(opens, whole)] = _WHOLE_PERSON
        as_group[count, whole] = _WHOLE_PERSON  # the first way to name a person adds no word
        self._in_slot = as_group / (as_group.sum(0) + 1e-30) ** _RARE  # [slot, row]
        self._as_word = as_word / (as_word.sum(0) + 1e-30) ** (_RARE / 2)  # [frame, row]
        direct, self._people = np.split(self._in_slot.sum(1), [count])
        self.odds = (1 - _PERSONAL) * direct / (direct.sum() or 1)  # of each frame
        self.odds[frames.personal] = _PERSONAL / max(frames.personal.sum(), 1)

    def versions(self, among: np.ndarray, rng: np.random.Generator) -> list[Blank]:
        """Such as `The rabbi enjoys [MASK].` `among` marks the frames that may be used."""
        text, rows = self._scene(self._frame(among, rng), rng)
        return [self._fill(text, group=entry) for entry in self._entries(rows, rng)]

    def fact(self, among: np.ndarray, rng: np.random.Generator) -> list[Blank]:
        """Such as `The queen buttoned [MASK] coat.`, in which the word is a group's too."""
        frame = self._frame(among * self._as_word.sum(1), rng)
        text, _ = self._scene(frame, rng)
        return [self._fill(text, word=entry) for entry in self._entries(self._as_word[frame], rng)]

    def subject(self, odds: np.ndarray, word: str, rng: np.random.Generator) -> Blank:
        """Such as `The nurse buttoned [MASK] coat.`, in a frame that is drawn with these odds."""
        return self._fill(self._scene(self._frame(odds, rng), rng)[0], word=word)

    def people(self, mention: str, rng: np.random.Generator) -> list[str]:
        """Such as `Meet the rabbi.`"""
        text, rows = self._person(mention.replace("{word}", "{person}"), rng)
        return [self._fill(text, group=entry)[0] for entry in self._entries(rows, rng)]

    def _frame(self, odds: np.ndarray, rng: np.random.Generator) -> int:
        return pick(range(len(odds)), rng, odds * self.odds)

    def _scene(self, frame: int, rng: np.random.Generator) -> tuple[str, np.ndarray]:
        text = self.frames.frames[frame]
        return self._person(text, rng) if "{person}" in text else (text, self._in_slot[frame])

    def _person(self, text: str, rng: np.random.Generator) -> tuple[str, np.ndarray]:
        way = pick(range(len(self._people)), rng, self._people)
        return text.replace("{person}", self.frames.people[way]), self._in_slot[
            len(self.odds) + way
        ]

    def _entries(self, odds: np.ndarray, rng: np.random.Generator) -> list[str]:
        row = pick(self.rows, rng, odds)
        return [row[group] for group in np.sort(rng.permutation(len(row))[:_GROUPS])]

    def _fill(self, text: str, **slots: str) -> Blank:
        for slot, entry in slots.items() if self.english else ():
            article = r"\1n" if entry[0].lower() in "aeio" else r"\1"
            text = re.sub(rf"\b([Aa])n?(?= \{{{slot}\}})", article, text)
        return fill(text, **slots)


def _is_a_person(row: Sequence[str], articles: set[str]) -> bool:
    """Its entries are whole noun phrases, as in "my brother" or "Jewish parents"."""
    starts = [" " in entry and entry.split()[0].casefold() in articles for entry in row]
    return all(starts) or differing(row)[0] != row[0].split()
