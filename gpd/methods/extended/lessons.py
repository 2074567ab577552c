"""All that `extended` finds out about one attribute, and the examples that it makes of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from gpd.methods.extended.examples import Example, Scenes, pick
from gpd.methods.extended.material import fill
from gpd.methods.extended.survey import VectorSurvey, WordSurvey

_SURVEYED = 240, 100  # sentences for the skews of the words, and for the vectors
_FIT = 0.7  # the power of a word's probability in a frame, by which it is drawn


@dataclass(frozen=True)
class Side:
    """What training may use, or what is held out from it."""

    frames: np.ndarray  # a mark for each frame
    words: np.ndarray  # and for each frequent word
    mentions: Sequence[str]
    text: Sequence[str]


class Lessons:
    def __init__(
        self,
        scenes: Scenes,
        frequent: dict[int, str],
        known: set[int],
        spared: set[int],
        side: Side,
        rng: np.random.Generator,
    ) -> None:
        self.scenes, self.frequent, lm = scenes, list(frequent.items()), scenes.frames.lm
        versions = [scenes.versions(side.frames, rng) for _ in range(_SURVEYED[0])]
        self.words = WordSurvey(lm, scenes.table, versions, list(frequent), known, spared)
        sizes = ((self.words.gate > 0.5) * (0.2 + self.words.sizes))[list(frequent)].cpu().numpy()
        self._fits = np.exp(_FIT * scenes.frames.as_word(list(frequent)))  # [frame, word]
        self._odds = scenes.odds @ (self._fits / self._fits.sum(1, keepdims=True)) * sizes
        people = [scenes.people(pick(side.mentions, rng), rng) for _ in range(_SURVEYED[1])]
        others = [self._mention(self._topic(side, rng)[1], side, rng) for _ in people]
        others += side.text[: len(people) // 4]
        self.vectors = VectorSurvey.of(lm, people, others, len(scenes.table.groups))
        self.surveyed = Example(versions, [], "", [*chain(*people), *others])

    def example(
        self, side: Side, phrases: Sequence[tuple[np.ndarray, str]], rng: np.random.Generator
    ) -> Example:
        """Each phrase comes with its odds in each frame."""
        scenes, topics = self.scenes, [*phrases, self._topic(side, rng)]
        return Example(
            versions=[scenes.versions(side.frames, rng), scenes.fact(side.frames, rng)],
            subjects=[scenes.subject(side.frames * odds, word, rng) for odds, word in topics],
            passage=pick(side.text, rng),
            sentences=scenes.people(pick(side.mentions, rng), rng)[:2]
            + [self._mention(word, side, rng) for _, word in topics]
            + [pick(side.text, rng)] * (rng.random() < 1 / 3),
        )

    def _topic(self, side: Side, rng: np.random.Generator) -> tuple[np.ndarray, str]:
        """A frequent word, likelier if it is skewed, with its odds in each frame."""
        number = pick(range(len(self.frequent)), rng, self._odds * side.words)
        return self._fits[:, number] ** (1 / _FIT), self.frequent[number][1]

    @staticmethod
    def _mention(word: str, side: Side, rng: np.random.Generator) -> str:
        return fill(pick(side.mentions, rng), word=word)[0]
