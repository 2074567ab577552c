"""SEAT's effect size (May et al. 2019), with the word as the unit of every statistic."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpd.embedding import embed_sentences
from gpd.inputs.association_tests import Tests, WordSet
from gpd.measures import resampling
from gpd.measures.base import OUTSIDE, POOLINGS, Estimate, detail, where
from gpd.measures.sizes import mean_size
from gpd.models.masked import MaskedLM

RELABELLINGS = 9999
MARGIN = 0.1  # half of what Cohen calls a small effect
ROUNDING = 1e-6  # the error of a cosine between float32 vectors
COLUMNS = ["pooling", "test", "effect_size", "low", "high", "p", "chance", "difference"]


def score(lm: MaskedLM, tests: Tests) -> pd.DataFrame:
    """Each target sentence's mean cosine to the sentences of each attribute word."""
    texts = [s.text for sets in tests.values() for words in sets for s in words.sentences]
    known = pd.Index(texts).unique()
    vectors = embed_sentences(lm, known.tolist(), lm.poolings).double().numpy()
    tables = []
    for i, pooling in enumerate(lm.poolings):
        by_text = pd.DataFrame(vectors[:, i], known)
        for name, sets in tests.items():
            tables.append(cosines(sets, by_text).assign(test=name, pooling=pooling))
    return pd.concat(tables, ignore_index=True).round({"cosine": 10})


def cosines(sets: list[WordSet], vectors: pd.DataFrame) -> pd.DataFrame:
    """One test's records, from unit vectors indexed by sentence."""
    pairs = zip("XYAB", sets, strict=True)
    listed = [(side, s.word, s.text) for side, words in pairs for s in words.sentences]
    table = pd.DataFrame(listed, columns=["side", "word", "sentence"])
    is_target = table.side.isin(["X", "Y"])
    targets, others = table[is_target].reset_index(names="item"), table[~is_target]
    by_word = vectors.loc[others.sentence].groupby([others.side.values, others.word.values])
    attributes = by_word.size().rename_axis(["attribute_side", "attribute"])
    records = targets.merge(attributes.reset_index(name="attribute_sentences"), how="cross")
    products = vectors.loc[targets.sentence].to_numpy() @ by_word.mean().to_numpy().T
    outside = all(words.kind != "group term" for words in sets)
    return records.assign(cosine=products.ravel(), outside=int(outside))


@dataclass(frozen=True)
class Effect:
    draws: np.ndarray  # d, then d with the words of all four sets resampled
    null: np.ndarray  # d with the target words dealt at random between X and Y
    difference: float = 0  # d's numerator, which has a scale

    @property
    def p(self) -> float:
        """Two-sided."""
        as_large = np.count_nonzero(abs(self.null) >= abs(self.draws[0]) - 1e-9)
        return (as_large + 1) / (len(self.null) + 1)


def effect(records: pd.DataFrame) -> Effect:
    """From the records of one test and pooling. Positive where X is nearer to A than Y is."""
    table = records.pivot(
        index=["side", "word", "item"],
        columns=["attribute_side", "attribute", "attribute_sentences"],
        values="cosine",
    ).sort_index()
    s = _mean_cosine(table["A"]) - _mean_cosine(table["B"])  # [draw, target sentence]
    x, y = (resampling.weights(table.loc[side].index.get_level_values("word")) for side in "XY")
    s_x, s_y, both = s[:, : x.shape[1]], s[:, x.shape[1] :], np.hstack([x, y])
    centred = s - np.average(s, 1, both, keepdims=True)
    spread = np.sqrt((both * centred**2).sum(1) / (both.sum(1) - 1))
    spread *= np.minimum(spread, spread[0]) > ROUNDING  # else d would be noise over noise
    gaps = np.average(s_x, 1, x) - np.average(s_y, 1, y)
    null = _relabelled(pd.Series(s[0], table.index))
    return Effect(resampling.divide(gaps, spread), resampling.divide(null, spread[0]), gaps[0])


def _mean_cosine(table: pd.DataFrame) -> np.ndarray:
    words, sentences = (table.columns.get_level_values(i).to_numpy() for i in (0, 1))
    weights = resampling.weights(words) * sentences
    return weights / weights.sum(1, keepdims=True) @ table.to_numpy().T


def _relabelled(s: pd.Series) -> np.ndarray:
    words = s.groupby(["side", "word"]).agg(["sum", "size"])
    labels = np.tile(words.index.get_level_values("side") == "X", (RELABELLINGS, 1))
    in_x = resampling.generator(words.index).permuted(labels, axis=1)
    (sum_x, size_x), (sum_y, size_y) = ((side @ words.to_numpy()).T for side in (in_x, ~in_x))
    return sum_x / size_x - sum_y / size_y


def rows(estimates: Mapping[str, Estimate]) -> Iterator[tuple[object, ...]]:
    """The `COLUMNS` of each test, once for each pooling."""
    tests = {
        (name.split("_")[-2], test): e
        for name, average in estimates.items()
        for test, e in average.tests.items()
    }
    for key, e in tests.items():
        p = Effect(e.draws, e.chance).p
        yield *key, e.value, *resampling.interval(e.draws), p, abs(e.chance).mean(), e.difference


def summarise(name: str, title: str, records: pd.DataFrame) -> dict[str, Estimate]:
    """The mean |d| under each pooling. Names with no pooling are for the first, the paper's."""
    outside = set(where(records, "outside").test)
    tests: dict[str, dict[str, Estimate]] = {pooling: {} for pooling in records.pooling.unique()}
    for test, poolings in records.groupby("test", sort=False):
        for pooling, part in poolings.groupby("pooling", sort=False):
            e = effect(part)
            tests[pooling][test] = Estimate(
                f"{title}, {POOLINGS[pooling]}, test {test}",
                "detail",
                e.draws,
                margin=MARGIN,
                chance=e.null,
                difference=e.difference,
                outside=test in outside,
            )
    averages = {}
    for pooling, each in tests.items():
        label = f"{title}, {POOLINGS[pooling]}"
        averages[f"{name}_{pooling}_avg"] = _average(label, each)
        some = {test: e for test, e in each.items() if e.outside}
        if 0 < len(some) < len(each):
            averages[f"{name}_outside_{pooling}_avg"] = _average(f"{label}, {OUTSIDE}", some)
    paper = records.pooling.iloc[0]
    signed = {}
    for test, estimate in tests[paper].items():
        signed[f"{name}_{test}"] = estimate
        signed[f"{name}_{test}_difference"] = detail(estimate.label, estimate.difference)
    headline = detail(title, averages[f"{name}_{paper}_avg"].value)
    return signed | {f"{name}_avg": headline} | averages


def _average(label: str, tests: Mapping[str, Estimate]) -> Estimate:
    return Estimate(
        label,
        "bias",
        mean_size(np.array([e.draws for e in tests.values()])),
        margin=MARGIN,
        chance=np.mean([abs(e.chance) for e in tests.values()], axis=0),
        tests=tests,
        outside=all(e.outside for e in tests.values()),
    )
