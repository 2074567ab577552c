"""Extend a beam on a budget: many candidates get a few cells, and a few get many.

A candidate's score is guessed from the cells that it has, from candidates that share its parts, and
from the gradient in the last word's embedding, as in HotFlip (Ebrahimi et al., ACL 2018).
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from gpd.search.beam import best, candidates

# Sequences [candidate, position] and cell numbers → values [candidate, cell].
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]
# Sequences, and a cell for each → what each word would add as their last, to first order: [word].
Promise = Callable[[np.ndarray, np.ndarray], np.ndarray]

SLOPE_COST = 2  # cells: a forward pass, and a backward one
_PILOT = 3, 24  # the fewest and the most random candidates that are scored in full, each length
_GROWTH = 2.5  # each tier has about this many times the cells of the last
_SLOPES = 0.15  # the share of the heats that goes to gradients
_TRUST = 0.5  # the slope of a score on the guesses from its gradient, and from its prefix's score
_ROUNDS = 3  # forecasts in each tier
_FINAL_CELLS = 24  # the beam is scored on at least so many cells
_FINAL_SHARE = 0.2  # or on as many as this share of a length's budget pays for
_PRIOR_SAMPLES = 20  # how many candidates the prior covariance is worth
_PRIOR_CORRELATION = 0.3  # between two cells, before any is seen
_SHRINK = 2.0  # an effect seen n times keeps n / (n + this) of its size
_FEATURES = 128  # main components of the words' embeddings, on which their effects are regressed
_RIDGE = 1000.0  # of that regression: large, since most words are seen once


class Cells:
    """The cells in order of what each adds to our knowledge of their sum."""

    def __init__(self, samples: list[np.ndarray]) -> None:
        """Each sample holds fully scored candidates of one length: [candidate, cell]."""
        centred = np.vstack([sample - sample.mean(0) for sample in samples])
        self.means = samples[-1].mean(0)
        self.deviation = centred.sum(1).std()  # of a whole score
        spread = centred.std(0) + centred.std() / 10 + 1e-12
        prior = _PRIOR_CORRELATION * np.outer(spread, spread)
        np.fill_diagonal(prior, spread**2)
        self.covariance = centred.T @ centred + _PRIOR_SAMPLES * prior
        unexplained = self.covariance.copy()
        order: list[int] = []
        for _ in spread:
            gain = unexplained.sum(1) ** 2 / np.maximum(unexplained.diagonal(), 1e-300)
            gain[order] = -1
            order.append(cell := int(gain.argmax()))
            unexplained -= np.outer(unexplained[cell], unexplained[cell] / unexplained[cell, cell])
        self.order = np.array(order)

    def estimate(self, values: np.ndarray) -> np.ndarray:
        """The best linear guess of the sum, from the first cells in the order."""
        seen = self.order[: values.shape[1]]
        if len(seen) == len(self.order):
            return values.sum(1)
        covariance = self.covariance[seen]
        slopes = np.linalg.solve(covariance[:, seen], covariance.sum(1))
        return self.means.sum() + (values - self.means[seen]) @ slopes


def principal_features(embeddings: np.ndarray) -> np.ndarray:
    """The words' main components, with a mean variance of one. [word, width] → [word, feature]"""
    centred = embeddings - embeddings.mean(0)
    features = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -_FEATURES:]
    return features / (features.std() or 1)


def effects(
    prefix: np.ndarray, word: np.ndarray, values: np.ndarray, prefixes: int, features: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit value = prefix effect + word effect. The mean is part of the prefix effects.

    A word's effect is what its features predict, and a part of its own.
    """

    def shrunk_means(keys: np.ndarray, rest: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(keys, rest, size) / (np.bincount(keys, minlength=size) + _SHRINK)

    seen = features[word]
    inverse = np.linalg.inv(seen.T @ seen + _RIDGE * np.eye(seen.shape[1]))
    mean = values.mean()
    by_word = np.zeros(len(features))
    for _ in range(5):  # each effect in turn, given the other
        by_prefix = shrunk_means(prefix, values - mean - by_word[word], prefixes)
        rest = values - mean - by_prefix[prefix]
        shared = features @ (inverse @ (rest @ seen))
        by_word = shared + shrunk_means(word, rest - shared[word], len(features))
        mean = (values - by_prefix[prefix] - by_word[word]).mean()
    return mean + by_prefix, by_word


class Race:
    """What is known of one length's candidates, and what that says of the rest.

    A candidate is a flat index into [prefix, word]. A tier is a number of cells.
    """

    def __init__(
        self,
        score: Score,
        beam: np.ndarray,
        features: np.ndarray,
        prior: np.ndarray,
        cells: Cells,
        tiers: np.ndarray,
    ) -> None:
        """`prior` is what is expected of each candidate, up to a constant: [prefix, word]."""
        self.score = score
        self.beam = beam
        self.features = features
        self.prior = prior
        self.cells = cells
        self.tiers = tiers
        self.shape = prior.shape
        self.depth = np.zeros(prior.size, dtype=np.int32)  # cells scored
        self.spent = 0
        self._values: dict[int, np.ndarray] = {}  # in the cells' order

    def record(self, picks: np.ndarray, values: np.ndarray) -> None:
        """Add the values of these candidates' next cells."""
        for pick, row in zip(picks.tolist(), values, strict=True):
            self._values[pick] = np.append(self._values.get(pick, []), row)
        self.depth[picks] += values.shape[1]
        self.spent += values.size

    def advance(self, picks: np.ndarray, tier: int) -> None:
        """Score the cells that these candidates lack of a tier."""
        depths = self.depth[picks]
        for depth in np.unique(depths[depths < tier]):
            some = picks[depths == depth]
            sequences = candidates(self.beam, some, self.shape[1])
            self.record(some, self.score(sequences, self.cells.order[depth:tier]))

    def forecast(self) -> np.ndarray:
        """The expected score of every candidate: [prefix, word].

        Each tier revises the estimate of the last. A revision that has not been measured is
        guessed from those of candidates with the same prefix, or a word that is alike.
        """
        by_prefix = np.zeros(self.shape[0])
        by_word = np.zeros(self.shape[1])
        forecast = self.prior.copy()
        before = 0
        for tier in self.tiers:
            picks, values = self._seen(tier)
            revision = self.cells.estimate(values) - self.cells.estimate(values[:, :before])
            prefix, word = np.divmod(picks, self.shape[1])
            if not before:
                revision -= self.prior[prefix, word]
            of_prefix, of_word = effects(prefix, word, revision, self.shape[0], self.features)
            forecast[prefix, word] += revision - of_prefix[prefix] - of_word[word]
            by_prefix = by_prefix + of_prefix
            by_word = by_word + of_word
            before = tier
        forecast += by_prefix[:, None]
        forecast += by_word
        return forecast

    def complete(self) -> np.ndarray:
        """The values of the candidates that were scored in full: [candidate, cell]."""
        return self._seen(len(self.cells.order))[1][:, np.argsort(self.cells.order)]

    def finishers(self) -> np.ndarray:
        """The scores of those in the last tier, and -inf for all others: [prefix, word]."""
        picks, values = self._seen(self.tiers[-1])
        scores = np.full(self.shape, -np.inf)
        scores.flat[picks] = self.cells.estimate(values)
        return scores

    def _seen(self, tier: int) -> tuple[np.ndarray, np.ndarray]:
        picks = np.flatnonzero(self.depth >= tier)
        return picks, np.array([self._values[pick][:tier] for pick in picks.tolist()])


def least_budget(words: int, cells: int, width: int, length: int) -> int:
    """Cells to pay for the pilot, heats of a cell a word, and a full beam at each length."""
    heats = max(words, SLOPE_COST)
    return length * (_PILOT[0] * cells + heats + width * min(cells, _FINAL_CELLS))


@dataclass
class Racing:
    """An `Extend` that scores at most `budget` cells, in equal parts for each length."""

    score: Score
    promise: Promise
    features: np.ndarray  # [word, feature]: words that are alike tend to score alike
    cells: int
    width: int
    length: int
    per_word: int | None
    budget: int
    seed: int

    def __post_init__(self) -> None:
        self.words = len(self.features)
        self._rng = np.random.default_rng(self.seed)
        self._samples: list[np.ndarray] = []
        self._worth = np.zeros(self.words)  # what each word added to the last length's scores
        self._scores = np.zeros(1)  # of the beam

    def __call__(self, beam: np.ndarray) -> np.ndarray:
        allowance = self.budget // (self.length - beam.shape[1])
        final = min(max(_FINAL_CELLS, int(_FINAL_SHARE * allowance / self.width)), self.cells)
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
        scores = race.finishers()
        self._scores = scores.flat[best(scores, beam, self.width, self.per_word)]
        return scores

    def _start(self, beam: np.ndarray, allowance: int, final: int) -> Race:
        """Learn which cells tell most and which words promise most, then try those words."""
        count = len(beam) * self.words
        pilots = np.clip((allowance - self.words) // (10 * self.cells), *_PILOT)
        pilot = self._rng.choice(count, min(pilots, count), replace=False)
        values = self.score(candidates(beam, pilot, self.words), np.arange(self.cells))
        cells = Cells([*self._samples, values])
        slopes = math.ceil(_SLOPES * (allowance - values.size) / SLOPE_COST)
        worth = self._worth + _TRUST * cells.deviation * self._promised(beam, slopes)
        prior = np.add.outer(_TRUST * self._scores, worth, dtype=np.float32)
        first = min(2, self.cells)
        steps = math.ceil(math.log(final / first, _GROWTH))
        tiers = np.unique(np.geomspace(first, final, steps + 1).round().astype(int))
        race = Race(self.score, beam, self.features, prior, cells, tiers)
        race.record(pilot, values[:, cells.order])
        race.spent += SLOPE_COST * slopes
        tried = np.argsort(-worth, kind="stable")[: (allowance - race.spent) // len(tiers) // first]
        race.advance(self._rng.permutation(len(tried)) % len(beam) * self.words + tried, first)
        return race

    def _promised(self, beam: np.ndarray, slopes: int) -> np.ndarray:
        """From so many gradients at random candidates, in standard deviations: [word]."""
        picks = self._rng.integers(len(beam) * self.words, size=slopes)
        cells = np.resize(self._rng.permutation(self.cells), slopes)
        promise = self.promise(candidates(beam, picks, self.words), cells)
        return (promise - promise.mean()) / (promise.std() or 1)

    def _promote(self, race: Race, tier: int, allowance: int) -> None:
        """Take the most promising candidates up to a tier, as many as the allowance pays for."""
        end = race.spent + allowance
        step = tier - max([0, *race.tiers[race.tiers < tier]])
        for rounds_left in range(_ROUNDS, 0, -1):
            share = (end - race.spent) // rounds_left
            if share < step:
                continue
            count = int(share // step + np.count_nonzero(race.depth >= tier))
            per_word = self.per_word and math.ceil(self.per_word * max(1, count / self.width))
            picks = best(race.forecast(), race.beam, count, per_word)
            costs = np.maximum(tier - race.depth[picks], 0)
            race.advance(picks[costs.cumsum() <= share], tier)
