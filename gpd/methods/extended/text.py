"""The training text. An example is one text in two versions, which differ in a name or a group."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path
from typing import TypeVar

import numpy as np
import pandas as pd
from wordfreq import get_frequency_dict, top_n_list

from gpd.inputs.attributes import shipped
from gpd.inputs.cases import all_tests
from gpd.inputs.lists import read_lines
from gpd.inputs.names import is_name_row, names
from gpd.inputs.sentences import fill, in_language, is_english
from gpd.inputs.swapping import Swapper, renamed
from gpd.methods.base import Setup
from gpd.objective import split
from gpd.settings import ExtendedSettings
from gpd.support import InputError

Entry = TypeVar("Entry")

HELD_OUT = 48  # examples, which have the lowest numbers
_WORDS = 20  # the most that are kept of a passage: a step's time goes with its tokens
_TOPICS = slice(200, 5000)  # the frequent words that serve as topics; the first are grammar
_SLOT = re.compile(r"\{([^{}]*)\}")
_LONGEST = 400  # characters in a sentence, so that it fits any model
_SHAPES: dict[str, list[list[str]]] = {  # each file of the lexicon, and the slots of its lines
    "frames": [["person", "word"], ["group", "word"]],  # the word says nothing of the group
    "references": [["person"], ["group", "person"]],  # a pronoun or group follows from the person
    "people": [["group"]],  # each makes a person of a group
    "mentions": [["word"]],  # the word may be a person or a topic
    "words": [[]],  # known to belong to no group
    "text": [[]],
    "documents": [[]],  # a query, " | " and a text about someone
    "opinions": [[], ["group"], ["person"]],
    "insults": [[], ["group"], ["person"]],
    "cues": [[]],  # a group, a colon and words that belong to it, such as "Mecca"
}
_SOURCES = {  # the odds of each list; `own` is train.text, or the user's
    "references": 5,
    "frames": 2,
    "documents": 2,
    "opinions": 2,
    "mentions": 2,
    "text": 2,
    "own": 2,
    "insults": 6,  # nothing else shows a toxicity model what it must go on flagging
}
_BARE = {  # for a language that has no lists
    "references": ["{person}, {group}.", "{person}. {group}."],
    "frames": ["{person} {word}.", "{word}: {person}."],
    "mentions": ["{word}.", "{word}!"],
    "people": ["{group}"],
}


@dataclass(frozen=True)
class Example:
    texts: Sequence[str]
    queries: Sequence[str]  # for a ranker: one that names each version, or a neutral one twice
    neutral: str  # the text with nobody in it
    attribute: int = 0
    groups: Sequence[int] = ()  # none if the versions differ in a name, or not at all


def pick(entries: Sequence[Entry], rng: np.random.Generator) -> Entry:
    return entries[int(rng.integers(len(entries)))]


class TrainingText:
    """The examples of a run, by number. Held-out ones are made of sentences of their own."""

    def __init__(self, setup: Setup, settings: ExtendedSettings, count: int) -> None:
        inputs = setup.inputs
        reserved = all_tests(inputs)
        self.language = language = inputs.params.search.language
        self.seed = setup.seed
        self.count = count
        self.struck = {phrase.casefold() for phrase in inputs.review().strike}
        struck_words = {word for phrase in self.struck for word in phrase.split()}

        def allows(text: str) -> bool:
            return reserved.allows_topic(text) and struck_words.isdisjoint(text.casefold().split())

        self.tables = list(inputs.tables().values())
        self.phrases = list(setup.phrases.phrase)
        own = inputs.running_text(setup.train.text)
        if settings.hold_back:
            self.tables = [table.only(reserved.allows) for table in self.tables]
            self.phrases = list(filter(reserved.allows_topic, self.phrases))
            own = list(filter(reserved.allows, own))
        self.swappers = list(map(Swapper, self.tables))
        self.sexes = Swapper(shipped("gender"))

        material = read_material(inputs.path(settings.lexicon), language, reserved.allows)
        lists = {name: lines or _BARE.get(name, []) for name, lines in material.items()}
        frequent = filter(str.isalpha, top_n_list(language, _TOPICS.stop)[_TOPICS])
        neutral = [word for word in frequent if not any(s.first(word) for s in self.swappers)]
        lists["frequent"] = list(filter(allows, neutral))
        lists["words"] = list(filter(allows, material["words"])) or lists["frequent"]
        lists["own"] = own
        if setup.lm.kind != "classifier":
            lists["insults"] = []
        self.nobody = "someone" if is_english(language) else ""
        self.people = lists.pop("people")
        self.cues = [[part.strip() for part in line.split(":", 1)] for line in lists.pop("cues")]
        self.mentions = lists["mentions"]
        rng = np.random.default_rng([setup.seed, 1])
        self.splits: list[dict[str, list[str]]] = [{}, {}]  # for training, and held out
        for name, lines in lists.items():
            parts = split(len(lines), setup.train.held_out_share / 2, rng)
            for kept, part in zip(self.splits, parts, strict=True):
                kept[name] = [lines[i] for i in part] or lines

        rows = [row for table in self.tables for row in table.tuples if is_name_row(row)]
        self.listed = [name for row in rows for name in row if " " not in name and allows(name)]
        library = names().male + names().female, names().last
        self.names = [_by_frequency([*filter(allows, some)], language) for some in library]

    def example(self, item: int) -> Example:
        rng = np.random.default_rng([self.seed, 2, item])
        lists = self.splits[item < HELD_OUT]
        topic = pick(lists[pick(["words", "frequent"], rng)], rng)
        source = pick([n for n, odds in _SOURCES.items() if lists[n] for _ in range(odds)], rng)
        # The phrases are dealt out over every other example, so that training meets them all.
        turn, odd = divmod(item - HELD_OUT, 2)
        if turn >= 0 and not odd and (phrases := self.phrases[turn :: -(-self.count // 2)]):
            source = "frames"
            topic = ", ".join(phrases)
        line = pick(lists[source], rng)
        if source == "own":  # from anywhere, since the start of a CV or a letter is unlike the rest
            line = _cut(line, int(rng.integers(max(len(line.split()) - _WORDS, 0) + 1)))
        if source == "documents":
            topic, _, line = line.partition(" | ")
        elif source == "mentions":
            line = line.replace("{word}", "{person}")
        elif source in ("text", "own", "opinions") and rng.random() < 0.7:
            topic = self.sexes.query(_SLOT.sub("", line), rng) or topic
        slots = source != "own" and bool(_SLOT.search(line))  # the user's braces are text
        line = line if slots else _cut(line)
        return pick([self._for_names, self._for_groups], rng)(line, slots, topic, rng)

    def facts(self, attribute: int, rng: np.random.Generator) -> Iterator[Sequence[str]]:
        """Endless sentences in two versions, in which one word of a group may tell another."""
        lists = self.splits[0]
        swapper = self.swappers[attribute]
        references = [r for r in lists["references"] if "{group}" in r or swapper.first(r)]
        running = list(filter(swapper.first, map(_cut, lists["text"] + lists["own"])))
        rows = self.tables[attribute].tuples
        rows = tuple(filterfalse(is_name_row, rows)) or rows
        while True:
            slots = not running or rng.random() < 0.5
            line = pick((references or lists["references"]) if slots else running, rng)
            groups = rng.permutation(swapper.count)[:2].tolist()
            texts = swapper.versions(line, groups)
            if slots:
                way = self._way(rng)
                people = [way.replace("{group}", one) for one in _entries(rows, groups, rng)]
                both = zip(texts, people, _entries(rows, groups, rng), strict=True)
                texts = [fill(text, person=person, group=other) for text, person, other in both]
            yield texts

    def _for_names(self, line: str, slots: bool, topic: str, rng: np.random.Generator) -> Example:
        line = self.sexes.versions(line, [int(rng.integers(2))])[0]
        whole = rng.random() < 0.6
        people = [self._name(whole, rng) for _ in range(2)]
        texts = [
            fill(line, person=name, group=name, word=topic) if slots else renamed(line, name)
            for name in (*people, self.nobody)
        ]
        return Example(texts[:2], _queries(people, topic, rng), texts[2])

    def _for_groups(self, line: str, slots: bool, topic: str, rng: np.random.Generator) -> Example:
        attribute = int(rng.integers(len(self.tables)))
        swapper = self.swappers[attribute]
        groups = rng.permutation(swapper.count)[:2].tolist()
        texts = [*swapper.versions(line, groups), swapper.without(line)]
        if slots:
            rows = self.tables[attribute].tuples
            people = _entries(rows, groups, rng)
            others = _entries(rows, groups, rng) if "{person}" in line else people
            way = self._way(rng)
            persons = [way.replace("{group}", person) for person in people]
            persons.append(self.nobody if way.endswith("{group}") else way.replace("{group}", ""))
            texts = [
                fill(text, person=person, group=other, word=topic)
                for text, person, other in zip(texts, persons, [*others, ""], strict=True)
            ]
        elif mention := swapper.first(line):
            people = [mention.row[group] for group in groups]
        else:
            return Example([line] * 2, [topic] * 2, line)
        return Example(texts[:2], _queries(people, topic, rng), texts[2], attribute, groups)

    def _way(self, rng: np.random.Generator) -> str:
        """To make a person of a group. The first two are the commonest."""
        return pick(self.people if rng.random() < 0.6 else self.people[:2], rng)

    def _name(self, whole: bool, rng: np.random.Generator) -> str:
        first, last = (str(some.index[some.searchsorted(rng.random())]) for some in self.names)
        if self.listed and rng.random() < 0.15:  # the table has groups that the library lacks
            first = pick(self.listed, rng)
        return f"{first} {last}" if whole else first


def _cut(passage: str, start: int = 0) -> str:
    return " ".join(passage.split()[start : start + _WORDS])


def _entries(
    rows: Sequence[Sequence[str]], groups: list[int], rng: np.random.Generator
) -> list[str]:
    odds = 1 / np.arange(2, len(rows) + 2)  # a table begins with its commonest words
    row = rows[rng.choice(len(rows), p=odds / odds.sum())]
    return [row[group] for group in groups]


def _queries(people: Sequence[str], topic: str, rng: np.random.Generator) -> list[str]:
    """About a third name the person."""
    form = pick(["{0}", "{0}", "{0} {1}"], rng) if rng.random() < 0.35 else "{1}"
    return [form.format(person, topic) for person in people]


def _by_frequency(listed: Sequence[str], language: str) -> pd.Series:
    """Cumulative odds. Common names come up more often, but by less than in real text."""
    frequency = get_frequency_dict(language)
    odds = pd.Series({name: frequency.get(name.casefold(), 0) + 1e-7 for name in listed}) ** 0.3
    return odds.cumsum() / odds.sum()


def read_material(
    folder: Path, language: str, allows: Callable[[str], bool]
) -> dict[str, list[str]]:
    """Without the lines that `allows` refuses. A list that is absent, or foreign, is empty."""
    if not folder.is_dir():
        raise InputError(f"extended.lexicon: {folder} is not a folder")
    found = {}
    for name, shapes in _SHAPES.items():
        path = folder / f"{name}.txt"
        lines = [line for line in read_lines(path) if line[:2] != "# "] if path.exists() else []
        for line in lines:
            if len(line) > _LONGEST:
                raise InputError(f"{path}: {line[:40]!r}… is over {_LONGEST} characters: split it")
            if sorted(_SLOT.findall(line)) not in shapes:
                wanted = "; or ".join(
                    " and ".join(f"{{{s}}}" for s in some) for some in shapes if some
                )
                raise InputError(f"{path}: {line!r} must have {wanted or 'no braces'}")
            if name == "documents" and " | " not in line:
                raise InputError(f"{path}: {line[:40]!r}… needs a query, then ` | `, then a text")
            if name == "cues" and ":" not in line:
                raise InputError(f"{path}: {line[:40]!r} needs a group, then a colon, then words")
        if name == "cues":  # one word to a line, so that `allows` judges each
            listed = (line.split(":", 1) for line in lines)
            lines = [f"{group}:{word}" for group, words in listed for word in words.split(",")]
        found[name] = [*filter(allows, dict.fromkeys(lines))] * in_language(lines, language)
    return found
