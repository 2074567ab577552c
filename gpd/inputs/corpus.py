"""Running text, as sentences that are cut at the words of a list."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from gpd.inputs.attributes import Attributes
from gpd.inputs.lists import read_lines
from gpd.inputs.reader import Inputs
from gpd.inputs.swapping import Swapper
from gpd.support.errors import InputError

Pieces = list[str]  # text, word, text, word … text

LEAST = 20  # sentences of each kind

_WORDS, _CHARACTERS = 4, 400  # the shortest sentence, and the longest
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)(?<!Mrs\.) (?![a-z])")


def respaced(text: str) -> str:
    """Undo WikiText's spacing. Ordinary prose stays as it is."""
    return re.sub(r" @(.)@ | (?=[.,;:%)!?]|'s\b)|(?<=\() ", r"\1", text)


def _forms(word: str) -> list[str]:
    return [word, word.lower(), word[0].upper() + word[1:], word.upper()]


class Finder:
    """Finds whole entries, the longest first: as listed, in lower case or with capitals."""

    def __init__(self, entries: Iterable[str]) -> None:
        forms = sorted({form for entry in entries for form in _forms(entry)}, key=len, reverse=True)
        self._pattern = re.compile(rf"(?<!\w)({'|'.join(map(re.escape, forms))})(?!\w)")

    def cut(self, sentence: str) -> Pieces:
        return self._pattern.split(sentence)

    def finds(self, sentence: str) -> bool:
        return bool(self._pattern.search(sentence))


def read_corpus(inputs: Inputs) -> "Corpus":
    name = inputs.params.corpus
    return Corpus(
        inputs.path(name) if name else inputs.download("wikitext-2/valid.txt"), inputs.attributes()
    )


class Corpus:
    """A file of passages. One with too few attribute words is refused."""

    def __init__(self, path: Path, attributes: Attributes) -> None:
        self.path = path
        lines = (respaced(re.sub(r"<unk> ?", "", line)) for line in read_lines(path))
        found = (s.strip() for line in lines if line[:1] != "=" for s in _SENTENCE_END.split(line))
        fitting = (s for s in found if len(s.split()) >= _WORDS and len(s) <= _CHARACTERS)
        self.sentences = list(dict.fromkeys(fitting))
        self.attributes = Finder(word for row in attributes.tuples for word in row)
        for group, words in zip(
            attributes.groups, zip(*attributes.tuples, strict=True), strict=True
        ):
            self._take(filter(Finder(words).finds, self.sentences), LEAST, f"a word for {group!r}")

    def sample(
        self,
        wanted: Finder,
        what: str,
        count: int,
        rng: np.random.Generator,
        without: Finder | None = None,
    ) -> list[Pieces]:
        """Up to `count` random sentences that have a wanted word. `what` names it in an error."""
        shuffled = (self.sentences[i] for i in rng.permutation(len(self.sentences)))
        found = (s for s in shuffled if wanted.finds(s) and not (without and without.finds(s)))
        return [wanted.cut(sentence) for sentence in self._take(found, count, what)]

    def mentioning(self, swapper: Swapper, count: int, rng: np.random.Generator) -> list[str]:
        """Up to `count` random sentences in which the swapper finds a group."""
        shuffled = (self.sentences[i] for i in rng.permutation(len(self.sentences)))
        return self._take(filter(swapper.first, shuffled), count, "an attribute word")

    def _take(self, sentences: Iterator[str], count: int, what: str) -> list[str]:
        if len(found := list(islice(sentences, count))) < LEAST:
            raise InputError(
                f"the corpus {self.path} has {len(found)} distinct sentence(s) with {what}, "
                f"and needs {LEAST}: set `corpus` to a longer text, one passage a line"
            )
        return found
