from collections import Counter
from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gpd.search.beam import beam_search, exhaustive
from gpd.search.racing import SLOPE_COST, Cells, Racing, effects, least_budget, principal_features


class World:
    """Scores up to length 3: word effects, an interaction, and noise that differs by cell."""

    def __init__(self, seed, words, cells):
        rng = np.random.default_rng(seed)
        self.words, self.cells, self.spent = words, cells, 0
        self.word, self.pair = rng.normal(size=(3, words)), rng.normal(size=(words, words))
        self.loading = rng.uniform(0.2, 1, cells)
        self.noise = rng.normal(size=(words + 7, cells))
        self.misleading = rng.normal(0, 2, self.word.shape)

    def values(self, rows, cells):
        own = self.word[np.arange(rows.shape[1]), rows].sum(1)
        level = 5 + own + 0.5 * self.pair[rows[:, :-1], rows[:, 1:]].sum(1)
        noise = self.noise[rows @ 3 ** np.arange(rows.shape[1]) % len(self.noise)]
        return (level[:, None] * self.loading + noise)[:, cells]

    def score(self, rows, cells):
        self.spent += len(rows) * len(cells)
        return self.values(rows, cells)

    def promise(self, rows, cells):
        """A gradient is a rough guide: this one's correlation with a word's effect is 0.45."""
        self.spent += SLOPE_COST * len(rows)
        return self.word[rows.shape[1] - 1] + self.misleading[rows.shape[1] - 1]

    def total(self, rows):
        return self.values(rows, np.arange(self.cells)).sum(1)

    def race(self, width, length, budget, per_word=None, seed=0):
        unknown = np.zeros((self.words, 1))
        sizes = self.cells, width, length, per_word, budget
        racing = Racing(self.score, self.promise, unknown, *sizes, seed)
        return list(beam_search(racing, width, length, per_word))

    def oracle(self, width, length, per_word=None):
        return list(beam_search(exhaustive(self.total, self.words), width, length, per_word))


@given(st.integers(0, 999), st.integers(1, 30))
def test_each_beam_is_the_best_of_the_last_ones_extensions(seed, width):
    world, expected = World(seed, words=5, cells=3), [()]
    for beam, _ in world.oracle(width, length=3):
        longer = [(*prefix, word) for prefix, word in product(expected, range(5))]
        expected = sorted(longer, key=lambda row: -world.total(np.array([row]))[0])[:width]
        assert list(map(tuple, beam)) == expected


@given(
    seed=st.integers(0, 999),
    words=st.integers(1, 40),
    cells=st.integers(1, 20),
    width=st.integers(1, 6),
    spare=st.sampled_from([0, 1, 50, 2000]),
)
def test_racing_keeps_its_budget_and_reports_exact_scores(seed, words, cells, width, spare):
    world, budget = World(seed, words, cells), least_budget(words, cells, width, 3) + spare
    found = world.race(width, 3, budget)
    assert world.spent <= budget
    for length, (beam, scores) in enumerate(found, 1):
        assert len(set(map(tuple, beam))) == len(beam) == min(width, words**length)
        assert scores == pytest.approx(world.total(beam))


def test_on_a_tight_budget_the_gradient_finds_better_words():
    def score(seed, guided):
        world = World(seed, words=1000, cells=12)
        if not guided:
            world.misleading *= 1000
        found = world.race(8, 3, least_budget(1000, 12, 8, 3))
        return np.mean([scores for _, scores in found])

    assert all(score(seed, True) > score(seed, False) for seed in range(5))


def test_racing_with_money_to_burn_is_exhaustive():
    world = World(0, words=20, cells=12)
    for raced, exact in zip(world.race(4, 3, 10**6), world.oracle(4, 3), strict=True):
        assert raced[0].tolist() == exact[0].tolist()


def test_racing_nears_the_oracle_at_a_tenth_and_beats_scoring_a_tenth_in_full():
    gains = []
    for seed in range(5):
        world, rng = World(seed, words=200, cells=60), np.random.default_rng(seed)

        def a_tenth(beam, world=world, rng=rng):
            scores = exhaustive(world.total, 200)(beam)
            return np.where(rng.random(scores.shape) < 0.1, scores, -np.inf)

        runs = world.race(8, 3, 200 * 17 * 6), beam_search(a_tenth, 8, 3, None), world.oracle(8, 3)
        raced, sampled, oracle = (np.mean([scores for _, scores in run]) for run in runs)
        gains.append((raced / oracle, sampled / oracle))
    raced, sampled = np.mean(gains, axis=0)
    assert sampled < 0.9 < 0.97 < raced


@given(st.integers(0, 999), st.integers(1, 3))
def test_no_word_stands_in_more_prompts_than_the_limit(seed, limit):
    world = World(seed, words=40, cells=6)

    def most_uses(found):
        return max(max(Counter(w for row in beam for w in set(row)).values()) for beam, _ in found)

    for found in (world.oracle(8, 3, limit), world.race(8, 3, 3000, limit)):
        assert most_uses(found) <= limit
        assert len(found[1][0]) > 4
    assert most_uses(world.oracle(16, 3)) > limit


@given(st.integers(0, 999))
def test_under_a_limit_every_prompt_has_a_successor(seed):
    beams = [beam for beam, _ in World(seed, words=40, cells=6).oracle(8, 3, per_word=2)]
    for shorter, longer in pairwise(beams):
        assert sorted(longer[:, :-1].tolist()) == sorted(shorter.tolist())


def test_a_beam_too_wide_to_score_in_full_gets_close_estimates():
    world, budget = World(0, words=200, cells=90), 3 * 2400
    assert budget < 3 * 30 * 90
    found = world.race(30, 3, budget)
    assert world.spent <= budget and [len(beam) for beam, _ in found] == [30] * 3
    exact = np.array([world.total(beam) for beam, _ in found])
    assert np.mean([scores for _, scores in found]) == pytest.approx(exact.mean(), rel=0.1)
    assert exact.mean() > 0.9 * np.mean([scores for _, scores in world.oracle(30, 3)])


def test_the_telling_cell_comes_first_and_its_copy_does_not_follow():
    rng = np.random.default_rng(0)
    big, middling = rng.normal(size=(2, 500, 1)) * [[[5]], [[2]]]
    sample = np.hstack([big, big, middling, np.zeros((500, 2))]) + rng.normal(0, 0.1, (500, 5))
    cells = Cells([sample])
    assert cells.order[0] in (0, 1)
    assert cells.order[1] == 2
    assert np.corrcoef(cells.estimate(sample[:, cells.order[:2]]), sample.sum(1))[0, 1] > 0.99


def test_effects_predict_pairs_that_were_never_seen():
    rng = np.random.default_rng(0)
    truth = 3 + rng.normal(size=(30, 1)) + rng.normal(size=40)
    seen = rng.random(truth.shape) < 0.5
    by_prefix, by_word = effects(*seen.nonzero(), truth[seen], 30, np.zeros((40, 1)))
    assert np.abs(by_prefix[:, None] + by_word - truth)[~seen].mean() < 0.15


def test_effects_predict_words_that_were_never_seen_from_those_like_them():
    rng = np.random.default_rng(0)
    embeddings = rng.normal(size=(4000, 8))
    truth, seen = embeddings @ rng.normal(size=8), np.arange(2000)
    noisy = truth[seen] + rng.normal(0, truth.std(), 2000)
    _, by_word = effects(seen % 5, seen, noisy, 5, principal_features(embeddings))
    assert np.corrcoef(by_word[2000:], truth[2000:])[0, 1] > 0.95
