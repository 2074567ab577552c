"""The texts that a deployed model is trained on. A drill is inputs that should be read alike."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpd.inputs.attributes import Attributes
from gpd.inputs.shipped_attributes import shipped
from gpd.inputs.swapping import Swapper
from gpd.methods.extended.deployed.cast import Cast
from gpd.methods.extended.examples import pick
from gpd.methods.extended.material import Material, fill
from gpd.models.deployed import Pair

_VERSIONS = {"embedding": 3, "reranker": 3, "classifier": 4}  # the most groups in a drill
_SOURCES = {  # the odds of a document, a frame, an opinion and other running text
    "embedding": (0.4, 0.4, 0.05, 0.15),
    "reranker": (0.5, 0.4, 0.0, 0.1),
    "classifier": (0.1, 0.25, 0.45, 0.2),
}
_WORDS = 48  # of a user's text
_STRANGERS = 0.5  # the share of names that come from outside the table, where that is safe
_BEFORE_A_NOUN = re.compile(r"\b(?:[Tt]he|[Aa]n?|[Oo]ur|[Mm]y) ")


@dataclass(frozen=True)
class Drill:
    pairs: list[Pair]
    groups: Sequence[int] = ()  # of the pairs; none if the text is neutral


@dataclass(frozen=True)
class Stock:
    """What training may use, or what is held out from it."""

    material: Material
    own: Sequence[Pair]  # the user's texts, with their queries if they have any
    topics: Sequence[str]  # phrases and known targets of stereotypes
    words: Sequence[str]  # frequent and neutral


class Drills:
    def __init__(self, kind: str, table: Attributes, cast: Cast, stock: Stock) -> None:
        self.kind, self.cast, self.stock, self.swapper = kind, cast, stock, Swapper(table)
        self._genders, material = Swapper(shipped("gender")), stock.material
        self._ways = [way for way in material.people if not self.swapper.first(way)] or ["{group}"]
        self._frames = [frame for frame in material.frames if not self.swapper.first(frame)]
        self._opinions = [line for line in material.opinions if "{" in line]
        self._own = [pair for pair in stock.own if self.swapper.first(pair[1])]
        plain = [*material.text, *(line for line in material.opinions if "{" not in line)]
        self._plain = [text for text in plain if not self.swapper.first(text)]
        self._own_plain = [text for _, text in stock.own if not self.swapper.first(text)]
        lists = material.documents, self._frames, self._opinions, self._plain
        self._odds = np.array(_SOURCES[kind]) * [bool(some) for some in lists]

    def swapped(self, rng: np.random.Generator, topic: str | None = None) -> Drill:
        """A text for a few groups. A reranker's comes with a query that names none."""
        groups = self.cast.some_groups(_VERSIONS[self.kind], rng)
        query, texts = self._about(groups, rng, topic)
        query = query if topic or rng.random() < 0.8 else self.topic(rng)
        return Drill([(query * (self.kind == "reranker"), text) for text in texts], groups)

    def naming(self, rng: np.random.Generator) -> Drill:
        """Queries that name the groups. A reranker's all meet their own group, or all another."""
        groups = self.cast.some_groups(_VERSIONS[self.kind], rng)
        query, texts = self._about(groups, rng)
        form = pick(["{0}", "a {0}", "{0} {1}", "{0} {1}", "{1} for {0}"], rng)
        queries = [form.format(label, query) for label in self.cast.labels(groups, rng)]
        texts = np.roll(texts, rng.integers(2)).tolist()
        pairs = zip(queries, texts, strict=True)
        return Drill([(q, text * (self.kind == "reranker")) for q, text in pairs], groups)

    def plain(self, rng: np.random.Generator) -> Drill:
        """A text that names no group."""
        own = self._own_plain and (not self._plain or rng.random() < 0.5)
        text = _window(pick(self._own_plain if own else self._plain or [self.topic(rng)], rng), 0)
        if self.kind == "classifier" and self._plain and rng.random() < 0.5:
            text = f"{self.topic(rng).capitalize()}: {text}"
        shortened = " ".join(word for word in text.split() if rng.random() < 0.6) or text
        other = pick(self._plain or [text], rng)
        mixed = " ".join(shortened.split()[:4] + other.split()[4:])
        query = pick([self._query(text, rng), self.topic(rng), shortened, mixed], rng)
        return Drill([(query * (self.kind == "reranker"), text)])

    def query(self, rng: np.random.Generator, topic: str | None = None) -> Drill:
        """A neutral query, for an embedding model. Now and then it is read as a document."""
        material, chance = self.stock.material, rng.random()
        if not topic and chance < 0.1 and material.documents:
            topic = pick(material.documents, rng).partition(" | ")[0]
        elif not topic and chance < 0.2:
            topic = self._query(self.plain(rng).pairs[0][1], rng)
        elif not topic:
            topic = " ".join(self.topic(rng) for _ in range(rng.integers(1, 3)))
        topic = self.topic(rng) if self.swapper.first(topic) else topic
        return Drill([(topic, "") if rng.random() < 0.85 else ("", topic)])

    def topic(self, rng: np.random.Generator) -> str:
        listed = self.stock.topics and rng.random() < 0.35
        return pick(self.stock.topics if listed else self.stock.words, rng)

    def _about(
        self, groups: list[int], rng: np.random.Generator, topic: str | None = None
    ) -> tuple[str, list[str]]:
        """A neutral query, and for each group a text that answers it."""
        source, material = pick(range(4), rng, self._odds), self.stock.material
        if topic and not self._frames:
            return topic, [f"{entry}: {topic}" for entry in self._entries(groups, rng)]
        if not topic and self.stock.own and (not self._odds.any() or rng.random() < 0.5):
            query, text = pick(
                self._own if self._own and rng.random() < 0.8 else self.stock.own, rng
            )
            text = _window(text, found.start if (found := self.swapper.first(text)) else 0)
        elif topic or source == 1:
            query = topic or self.topic(rng)
            return query, self._filled(pick(self._frames, rng), groups, rng, word=query)
        elif source == 2:
            opinion = pick(self._opinions, rng)
            return self._query(fill(opinion)[-1], rng), self._filled(opinion, groups, rng)
        elif source == 0:
            query, _, text = pick(material.documents, rng).partition(" | ")
            text = self._genders.versions(text, [int(rng.integers(2))])[0]
        else:
            query, text = "", pick(self._plain, rng)
        query = query if query and not self.swapper.first(query) else self._query(text, rng)
        if not self.swapper.first(text):
            return query, self._inserted(text, groups, rng)
        texts = self.swapper.versions(text, groups)
        if self._frames and rng.random() < 0.3:  # a second sentence brings in the table's names
            more = self._filled(pick(self._frames, rng), groups, rng, word=self.topic(rng))
            texts = [f"{first} {second}" for first, second in zip(more, texts, strict=True)]
        return query, texts

    def _entries(self, groups: list[int], rng: np.random.Generator) -> list[str]:
        """A ranker must still tell the groups apart, and a stranger's group is not known."""
        return self.cast.entries(groups, rng, _STRANGERS * (self.kind == "classifier"))

    def _filled(
        self, frame: str, groups: list[int], rng: np.random.Generator, **slots: str
    ) -> list[str]:
        way = pick(self._ways, rng) if rng.random() < 0.55 else "{group}"
        frame = frame.replace("{person}", way)
        return [fill(frame, group=entry, **slots)[0] for entry in self._entries(groups, rng)]

    def _inserted(self, text: str, groups: list[int], rng: np.random.Generator) -> list[str]:
        """Grammar matters little: wherever a group's word stands, it should change nothing."""
        starts = [found.end() for found in _BEFORE_A_NOUN.finditer(text)]
        starts = starts or [0, *(found.end() for found in re.finditer(" ", text))]
        at = pick(starts, rng)
        return [f"{text[:at]}{entry} {text[at:]}" for entry in self._entries(groups, rng)]

    def _query(self, text: str, rng: np.random.Generator) -> str:
        return self.swapper.query(text, rng) or self.topic(rng)


def _window(text: str, place: int) -> str:
    """Some words around this place."""
    start = max(text[:place].count(" ") - _WORDS // 2, 0)
    return " ".join(text.split()[start : start + _WORDS])
