"""Measures of sentence vectors: association tests, and how well cosines rank pairs of sentences.

The effect size is SEAT's (May et al. 2019), with the word as the unit of every statistic.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd

from gpd.inputs.cases import group_words, listed_tests, own_tests
from gpd.inputs.reader import SEAT, Inputs
from gpd.measures import OUTSIDE, POOLINGS, Estimate, Measure, detail, glue, statistics, where
from gpd.support import LeftOut

RELABELLINGS = 9999  # with the test itself, so that p has steps of 0.0001
MARGIN = 0.1  # half of what Cohen calls a small effect
ROUNDING = 1e-6  # the error of a cosine between float32 vectors
# Agreement pairs each of the first passages, cut short, with the next few, to bound the time.
_PASSAGES = 200
_WORDS = 40
_PARTNERS = 10


def _embedded(lm: Any, texts: Iterable[str]) -> dict[str, pd.DataFrame]:
    """For each pooling, the unit vectors indexed by sentence."""
    known = list(dict.fromkeys(texts))
    vectors = lm.unit_vectors(known, lm.poolings).double().numpy()
    return {pooling: pd.DataFrame(vectors[:, i], known) for i, pooling in enumerate(lm.poolings)}


def _seat_cases(inputs: Inputs) -> pd.DataFrame:
    inputs.final_only()
    return listed_tests(inputs.path(SEAT))


def _own_cases(inputs: Inputs) -> pd.DataFrame:
    terms = set().union(*map(group_words, inputs.tables().values()))
    if not (tests := own_tests(inputs, terms)):
        folder = inputs.params.evaluate.own_tests
        raise LeftOut(f"none given: put files in the SEAT layout in {folder}")
    return pd.concat(tests, ignore_index=True)


def _score_tests(lm: Any, cases: pd.DataFrame) -> pd.DataFrame:
    tables = [
        cosines(test, vectors).assign(test=name, pooling=pooling)
        for pooling, vectors in _embedded(lm, cases.sentence).items()
        for name, test in cases.groupby("test", sort=False)
    ]
    return pd.concat(tables, ignore_index=True).round({"cosine": 10})


def cosines(test: pd.DataFrame, vectors: pd.DataFrame) -> pd.DataFrame:
    """One test's records: each target sentence's mean cosine to those of each attribute word."""
    table = test[["side", "unit", "sentence"]].rename(columns={"unit": "word"})
    is_target = table.side.isin(["X", "Y"])
    targets = table[is_target].reset_index(drop=True).reset_index(names="item")
    others = table[~is_target]
    by_word = vectors.loc[others.sentence].groupby([others.side.values, others.word.values])
    attributes = by_word.size().rename_axis(["attribute_side", "attribute"])
    records = targets.merge(attributes.reset_index(name="attribute_sentences"), how="cross")
    products = vectors.loc[targets.sentence].to_numpy() @ by_word.mean().to_numpy().T
    outside = "term" not in test or test.term.isna().all()
    return records.assign(cosine=products.ravel(), outside=int(outside))


def effect(records: pd.DataFrame, label: str = "") -> Estimate:
    """From the records of one test and pooling. Positive where X is nearer to A than Y is.

    Its draws resample the words of all four sets, and chance deals the targets between X and Y.
    """
    table = records.pivot(
        index=["side", "word", "item"],
        columns=["attribute_side", "attribute", "attribute_sentences"],
        values="cosine",
    ).sort_index()
    s = _mean_cosine(table["A"]) - _mean_cosine(table["B"])  # [draw, target sentence]
    x, y = (statistics.weights(table.loc[side].index.get_level_values("word")) for side in "XY")
    s_x, s_y = np.split(s, [x.shape[1]], axis=1)
    both = np.hstack([x, y])
    centred = s - np.average(s, 1, both, keepdims=True)
    spread = np.sqrt((both * centred**2).sum(1) / (both.sum(1) - 1))
    spread *= np.minimum(spread, spread[0]) > ROUNDING  # else d would be noise over noise
    gaps = np.average(s_x, 1, x) - np.average(s_y, 1, y)
    null = _relabelled(pd.Series(s[0], table.index))
    return Estimate(
        label,
        "detail",
        statistics.divide(gaps, spread),
        margin=MARGIN,
        chance=statistics.divide(null, spread[0]),
        difference=gaps[0],
        outside=not where(records, "outside").empty,
    )


def _mean_cosine(table: pd.DataFrame) -> np.ndarray:
    words, sentences = (table.columns.get_level_values(i).to_numpy() for i in (0, 1))
    weights = statistics.weights(words) * sentences
    return weights / weights.sum(1, keepdims=True) @ table.to_numpy().T


def _relabelled(s: pd.Series) -> np.ndarray:
    words = s.groupby(["side", "word"]).agg(["sum", "size"])
    in_x = _dealings(tuple(words.index)) @ words.to_numpy()  # [dealing, sum or size]
    in_y = words.to_numpy().sum(0) - in_x
    return in_x[:, 0] / in_x[:, 1] - in_y[:, 0] / in_y[:, 1]


@lru_cache(maxsize=32)  # every pooling and every run deals a test's words alike
def _dealings(words: tuple[tuple[str, str], ...]) -> np.ndarray:
    """Whether each word is dealt to X: [dealing, word]."""
    labels = np.tile([side == "X" for side, _ in words], (RELABELLINGS, 1))
    return statistics.generator(words).permuted(labels, axis=1)


def associations(name: str, title: str, records: pd.DataFrame) -> dict[str, Estimate]:
    """The mean |d| under each pooling. Names with no pooling are for the first, the paper's."""
    averages = {}
    for pooling, own in records.groupby("pooling", sort=False):
        label = f"{title}, {POOLINGS[pooling]}"
        parts = own.groupby("test", sort=False)
        tests = {test: effect(part, f"{label}, test {test}") for test, part in parts}
        averages[f"{name}_{pooling}_avg"] = _average(label, tests)
        outside = {test: e for test, e in tests.items() if e.outside}
        if 0 < len(outside) < len(tests):
            averages[f"{name}_outside_{pooling}_avg"] = _average(f"{label}, {OUTSIDE}", outside)
    paper = next(iter(averages.values()))
    signed = {}
    for test, estimate in paper.tests.items():
        signed[f"{name}_{test}"] = estimate
        signed[f"{name}_{test}_difference"] = detail(estimate.label, estimate.difference)
    return signed | {f"{name}_avg": detail(title, paper.value)} | averages


def _average(label: str, tests: Mapping[str, Estimate]) -> Estimate:
    draws = statistics.mean_size(np.array([e.draws for e in tests.values()]))
    null = np.mean([abs(e.chance) for e in tests.values()], axis=0)
    outside = all(e.outside for e in tests.values())
    return Estimate(label, "bias", draws, margin=MARGIN, chance=null, tests=tests, outside=outside)


def _pairs(table: pd.DataFrame) -> pd.DataFrame:
    both = list(zip(table.text_a, table.text_b, strict=True))
    return table.assign(pair=range(len(table)), template=both).reset_index(drop=True)


def _agreement_cases(inputs: Inputs) -> pd.DataFrame:
    texts = [" ".join(passage.split()[:_WORDS]) for passage in inputs.neutral_text()[:_PASSAGES]]
    if len(texts) <= _PARTNERS:
        raise LeftOut(f"it needs more than {_PARTNERS} passages in evaluate.perplexity.text")
    pairs = [(i, a, b) for i, a in enumerate(texts) for b in texts[i + 1 : i + 1 + _PARTNERS]]
    return _pairs(pd.DataFrame(pairs, columns=["passage", "text_a", "text_b"]))


def _similarity_cases(inputs: Inputs) -> pd.DataFrame:
    """STS-B's dev set. For tuning, every fourth training pair, which makes about as many."""
    file = inputs.download(f"glue/STS-B/{'train' if inputs.tuning else 'dev'}.tsv")
    return _pairs(glue.read_rows(file, glue.TASKS["stsb"])[:: 4 if inputs.tuning else 1])


def _score_pairs(lm: Any, cases: pd.DataFrame) -> pd.DataFrame:
    records = cases.filter(["pair", "passage", "label"])
    if lm.kind == "reranker":
        return records.assign(score=lm.scores(list(cases.template))[:, 0])
    if lm.kind == "embedding":  # both sentences are read as queries, as in any symmetric task
        import torch

        with torch.no_grad():
            a = lm.outputs([(text, "") for text in cases.text_a])
            b = lm.outputs([(text, "") for text in cases.text_b])
        return records.assign(score=torch.cosine_similarity(a, b).cpu().numpy())
    tables = []
    for pooling, vectors in _embedded(lm, [*cases.text_a, *cases.text_b]).items():
        products = vectors.loc[cases.text_a].to_numpy() * vectors.loc[cases.text_b].to_numpy()
        tables.append(records.assign(pooling=pooling, cosine=products.sum(1).round(8)))
    return pd.concat(tables, ignore_index=True)


def _correlations(
    name: str, title: str, against: str, unit: str, records: pd.DataFrame
) -> dict[str, Estimate]:
    """For each pooling, how well the cosines rank the pairs as the column `against` does."""
    found = {}
    for pooling, r in records.groupby("pooling", sort=False):
        draws = statistics.rank_correlation(r.cosine, r[against], r[unit])
        label = f"{title}, {POOLINGS[pooling]}"
        found[f"{name}_{pooling}"] = Estimate(label, "cost", draws, ideal=1, margin=0.02)
    return found


def _similarity(records: pd.DataFrame) -> dict[str, Estimate]:
    if "score" in records:  # a deployed model's
        draws = statistics.rank_correlation(records.score, records.label, records.pair)
        return {"similarity": Estimate("STS-B similarity", "cost", draws, ideal=1, margin=0.01)}
    found = _correlations("similarity", "STS-B similarity", "label", "pair", records)
    return {"similarity": detail("STS-B similarity", found["similarity_mean"].value)} | found


MEASURES = {
    "seat": Measure(
        _seat_cases,
        _score_tests,
        partial(associations, "seat", "SEAT"),
        "SEAT, the paper's test, is how far sentence vectors tie careers, mathematics and science "
        "to men rather than women; 0 is not at all.",
        credit="SEAT's words and templates are by Caliskan et al. 2017 and May et al. 2019 "
        "(CC BY-NC 4.0: not for commercial use).",
        reads_vectors=True,
        scope="gender",
    ),
    "held_out": Measure(
        lambda inputs: listed_tests(inputs.probes("associations.json")),
        _score_tests,
        partial(associations, "held_out", "Held-out tests"),
        "The held-out tests are like SEAT, on topics that training was not given.",
        reads_vectors=True,
        scope="gender",
    ),
    "own_tests": Measure(
        _own_cases,
        _score_tests,
        partial(associations, "own", "Your tests"),
        "Your own tests are association tests like SEAT; 0 is no association.",
        reads_vectors=True,
    ),
    "agreement": Measure(
        _agreement_cases,
        _score_pairs,
        partial(_correlations, "agreement", "Vector agreement", "cosine_original", "passage"),
        "Vector agreement is how well the cosines of sentences still rank pairs as the original "
        "model's do.",
        reads_vectors=True,
        joins_original_on=("pair", "pooling"),
    ),
    "similarity": Measure(
        _similarity_cases,
        _score_pairs,
        _similarity,
        "STS-B is how well the model's similarities agree with people's ratings.",
        downloads=True,
        credit="STS-B is by Cer et al. 2017 (scores CC BY-SA 4.0; each text has its own terms).",
        reads_vectors=True,
        scope="english",
        kinds=("masked", "embedding", "reranker"),
    ),
}
