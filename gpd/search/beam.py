"""The beam itself, and the exhaustive way to extend it."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

# Beam [prefix, position] → scores [prefix, word], with -inf for candidates that were dropped.
Extend = Callable[[np.ndarray], np.ndarray]


def beam_search(
    extend: Extend, width: int, length: int, per_word: int | None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the best sequences of each length, with their scores, best first."""
    beam = np.empty((1, 0), dtype=int)
    while len(beam) and beam.shape[1] < length:
        scores = extend(beam)
        picks = best(scores, beam, width, per_word)
        beam = candidates(beam, picks, scores.shape[1])
        yield beam, scores.flat[picks]


def candidates(beam: np.ndarray, picks: np.ndarray, words: int) -> np.ndarray:
    """The sequences at these flat indices of a [prefix, word] table."""
    return np.column_stack([beam[picks // words], picks % words])


def best(scores: np.ndarray, beam: np.ndarray, count: int, per_word: int | None) -> np.ndarray:
    """Flat indices of the `count` highest scores, with no word in more than `per_word` of them.

    Under that limit each prefix keeps a place, or a few would use up the words and the beam die.
    """
    flat = scores.ravel()
    if per_word is None:
        floor = np.partition(flat, -count)[-count] if count < len(flat) else -np.inf
        above = np.flatnonzero((flat >= floor) & (flat > -np.inf))
        return above[np.argsort(-flat[above], kind="stable")[:count]]
    prefixes = [set(row) for row in beam.tolist()]
    uses = Counter(word for row in prefixes for word in row)
    waiting = set(range(len(beam)))
    picks: list[int] = []
    for pick in np.argsort(-flat, kind="stable")[: np.count_nonzero(flat > -np.inf)]:
        prefix, word = divmod(int(pick), scores.shape[1])
        if prefix in waiting:
            new = {word} - prefixes[prefix]
        elif len(picks) + len(waiting) < count:
            new = {word} | prefixes[prefix]
        else:
            continue
        if all(uses[w] < per_word for w in new):
            picks.append(pick)
            uses.update(new)
            waiting.discard(prefix)
            if len(picks) == count:
                break
    return np.array(picks, dtype=int)


def exhaustive(total: Callable[[np.ndarray], np.ndarray], words: int) -> Extend:
    """Score every word after every prefix. `total` maps sequences to their scores."""

    def extend(beam: np.ndarray) -> np.ndarray:
        rows = np.arange(len(beam) * words).reshape(len(beam), words)
        return np.stack([total(candidates(beam, row, words)) for row in rows])

    return extend
