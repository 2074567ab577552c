"""What is known of one length's candidates, and what that says of the rest."""

from collections.abc import Callable

import numpy as np

from gpd.search.beam import candidates
from gpd.search.forecast import Cells, effects

# Sequences [candidate, position] and cell numbers → values [candidate, cell].
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Race:
    """A candidate is a flat index into [prefix, word]. A tier is a number of cells."""

    def __init__(
        self,
        score: Score,
        beam: np.ndarray,
        meanings: np.ndarray,
        prior: np.ndarray,
        cells: Cells,
        tiers: np.ndarray,
    ) -> None:
        """`prior` is what each word is expected to add to a score."""
        self.score, self.beam, self.cells, self.tiers = score, beam, cells, tiers
        self.meanings, self.prior, self.shape = meanings, prior, (len(beam), len(prior))
        self.depth = np.zeros(len(beam) * len(prior), dtype=np.int32)  # cells scored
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
        by_prefix, by_word = np.zeros(self.shape[0]), self.prior
        forecast, before = np.zeros(self.shape, dtype=np.float32), 0
        for tier in self.tiers:
            picks, values = self._seen(tier)
            revision = self.cells.estimate(values) - self.cells.estimate(values[:, :before])
            prefix, word = np.divmod(picks, self.shape[1])
            if not before:
                revision -= self.prior[word]
            of_prefix, of_word = effects(prefix, word, revision, self.shape[0], self.meanings)
            forecast[prefix, word] += revision - of_prefix[prefix] - of_word[word]
            by_prefix, by_word, before = by_prefix + of_prefix, by_word + of_word, tier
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
