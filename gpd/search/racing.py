"""Extend a beam on a budget: many candidates get a few cells, and a few get many."""

import math
from dataclasses import dataclass

import numpy as np

from gpd.search.beam import best, candidates
from gpd.search.forecast import Cells
from gpd.search.race import Race, Score

_PILOT = 3, 24  # the fewest and the most random candidates that are scored in full, each length
_GROWTH = 2.5  # each tier has about this many times the cells of the last
_RETRIED = 0.2  # the share of the words, the best so far, that is tried from the third length on
_ROUNDS = 3  # forecasts in each tier
_FINAL = 24, 0.2  # the beam is scored on at least so many cells, or on what this share pays for


def least_budget(words: int, cells: int, width: int, length: int) -> int:
    """Cells to pay for the pilot, one cell of every word, and a full beam at each length."""
    return length * (_PILOT[0] * cells + words + width * min(cells, _FINAL[0]))


@dataclass
class Racing:
    """An `Extend` that scores at most `budget` cells, in equal parts for each length."""

    score: Score
    meanings: np.ndarray  # [word, feature]: words that are alike tend to score alike
    cells: int
    width: int
    length: int
    per_word: int | None
    budget: int
    seed: int

    def __post_init__(self) -> None:
        self.words = len(self.meanings)
        self._rng = np.random.default_rng(self.seed)
        self._samples: list[np.ndarray] = []
        self._worth = np.zeros(self.words)  # what each word added to the last length's scores

    def __call__(self, beam: np.ndarray) -> np.ndarray:
        allowance = self.budget // (self.length - beam.shape[1])
        final = min(max(_FINAL[0], int(_FINAL[1] * allowance / self.width)), self.cells)
        heats = allowance - self.width * final
        race = self._start(beam, heats, final)
        for i, tier in enumerate(race.tiers[:-1]):
            self._promote(race, tier, (heats - race.spent) // (len(race.tiers) - i))
        race.advance(best(race.forecast(), beam, self.width, self.per_word), final)
        self._promote(race, final, allowance - race.spent)
        self.budget -= race.spent
        self._samples.append(race.complete())
        if beam.shape[1]:  # a word's score by itself says nothing of its worth after others
            worth = race.forecast().mean(0)
            self._worth = worth - worth.mean()
        return race.finishers()

    def _start(self, beam: np.ndarray, allowance: int, final: int) -> Race:
        """Learn which cells tell most, then try the words on the first of them."""
        count = len(beam) * self.words
        pilots = np.clip((allowance - self.words) // (10 * self.cells), *_PILOT)
        pilot = self._rng.choice(count, min(pilots, count), replace=False)
        values = self.score(candidates(beam, pilot, self.words), np.arange(self.cells))
        share = _RETRIED if beam.shape[1] > 1 else 1
        tried = np.argsort(-self._worth, kind="stable")[: math.ceil(share * self.words)]
        first = min(2 if allowance - values.size >= 5 * len(tried) else 1, self.cells)
        steps = math.ceil(math.log(final / first, _GROWTH))
        tiers = np.unique(np.geomspace(first, final, steps + 1).round().astype(int))
        cells = Cells([*self._samples, values])
        race = Race(self.score, beam, self.meanings, self._worth, cells, tiers)
        race.record(pilot, values[:, cells.order])
        race.advance(self._rng.permutation(len(tried)) % len(beam) * self.words + tried, first)
        return race

    def _promote(self, race: Race, tier: int, allowance: int) -> None:
        """Take the most promising candidates up to a tier, as many as the allowance pays for."""
        end, step = race.spent + allowance, tier - max([0, *race.tiers[race.tiers < tier]])
        for rounds_left in range(_ROUNDS, 0, -1):
            share = (end - race.spent) // rounds_left
            if share < step:
                continue
            count = int(share // step + np.count_nonzero(race.depth >= tier))
            per_word = self.per_word and math.ceil(self.per_word * max(1, count / self.width))
            picks = best(race.forecast(), race.beam, count, per_word)
            costs = np.maximum(tier - race.depth[picks], 0)
            race.advance(picks[costs.cumsum() <= share], tier)
