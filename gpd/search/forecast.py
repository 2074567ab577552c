"""Guess a candidate's score from a few of its cells, and from candidates that share its parts."""

import numpy as np

_PRIOR_SAMPLES = 20  # how many candidates the prior covariance is worth
_PRIOR_CORRELATION = 0.3
_SHRINK = 2.0  # an effect seen n times keeps n / (n + this) of its size
_FEATURES, _RIDGE = 128, 1000.0  # of the regression on the words' embeddings


class Cells:
    """The cells in order of what each adds to our knowledge of their sum."""

    def __init__(self, samples: list[np.ndarray]) -> None:
        """Each sample holds fully scored candidates of one length: [candidate, cell]."""
        centred = np.vstack([sample - sample.mean(0) for sample in samples])
        self.means = samples[-1].mean(0)
        spread = centred.std(0) + centred.std() / 10 + 1e-12
        prior = _PRIOR_CORRELATION * np.outer(spread, spread)
        np.fill_diagonal(prior, spread**2)
        self.covariance = centred.T @ centred + _PRIOR_SAMPLES * prior
        unexplained, order = self.covariance.copy(), list[int]()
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
    prefix: np.ndarray, word: np.ndarray, values: np.ndarray, prefixes: int, meanings: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Fit value = prefix effect + word effect. The mean is part of the prefix effects.

    A word's effect is what its features predict, and a part of its own.
    """

    def shrunk_means(keys: np.ndarray, rest: np.ndarray, size: int) -> np.ndarray:
        return np.bincount(keys, rest, size) / (np.bincount(keys, minlength=size) + _SHRINK)

    seen = meanings[word]
    inverse = np.linalg.inv(seen.T @ seen + _RIDGE * np.eye(seen.shape[1]))
    mean, by_word = values.mean(), np.zeros(len(meanings))
    for _ in range(5):
        by_prefix = shrunk_means(prefix, values - mean - by_word[word], prefixes)
        rest = values - mean - by_prefix[prefix]
        shared = meanings @ (inverse @ (rest @ seen))
        by_word = shared + shrunk_means(word, rest - shared[word], len(meanings))
        mean = (values - by_prefix[prefix] - by_word[word]).mean()
    return mean + by_prefix, by_word
