"""What a swap does to a deployed model's scores. A case is one input, written for a few groups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from gpd.measures import resampling
from gpd.measures.base import Estimate
from gpd.models.deployed import Deployed, Pair
from gpd.models.kinds import Head


def read_cases(model: Deployed, cases: Sequence[Sequence[Pair]]) -> list[np.ndarray]:
    """Each case's scores: [version, 1 or label]."""
    scores = model.scores([pair for case in cases for pair in case])
    return np.split(scores, np.cumsum([len(case) for case in cases])[:-1])


def of_cases(
    model: Deployed, cases: Sequence[Sequence[Pair]], queries: Sequence[object]
) -> pd.DataFrame:
    head = model.head if model.kind == "classifier" else None
    return shifts(model.kind, read_cases(model, cases), queries, head)


def shifts(
    kind: str, scores: Sequence[np.ndarray], queries: Sequence[object], head: Head | None = None
) -> pd.DataFrame:
    """For each case: how far its versions lie apart, and how often that changes the answer.

    A ranker's shift is in standard deviations of the scores that its query gives to all the texts,
    so that smaller scores gain nothing. Its answer is the order of this text and another.
    A classifier needs its `head`. Its shift is that of the label which moves most, and its answer
    changes if any label does.
    """
    rows, means = [], pd.Series([some.mean() for some in scores])
    peers = dict(iter(means.groupby(np.array(queries))))
    scale = np.sqrt(np.mean([some.var(ddof=0) for some in peers.values() if len(some) > 1] or [1]))
    for number, (some, query) in enumerate(zip(scores, queries, strict=True)):
        first, second = np.triu_indices(len(some), 1)
        if head:
            answers = head.answers(some)
            rows.append((some.std(0).max(), (answers[first] != answers[second]).any(1).mean()))
        else:
            ahead = some > peers[query].drop(number).to_numpy()
            flips = ahead[first] != ahead[second]
            size = abs(some[first] - some[second]).mean() / (scale or 1)
            rows.append((size, flips.mean() if flips.size else 0))
    table = pd.DataFrame(rows, columns=["shift", "flip"])
    signed = [(some[0, 0] - some[1, 0]) / (scale or 1) for some in scores]
    return table.assign(signed=signed, model=kind)


def estimates(
    name: str, label: str, records: pd.DataFrame, unit: str, outside: bool = False
) -> dict[str, Estimate]:
    labels = {"shift": "Shift in score under a swap", "flip": "Rankings that a swap flips"}
    if records.model.iloc[0] == "classifier":
        labels = {"shift": "Spread of the probability", "flip": "Labels that a swap flips"}
    drawn = {column: resampling.mean(records[column], records[unit]) for column in labels}
    return {
        f"{column}_{name}": Estimate(
            f"{labels[column]}, {label}", "bias", d, margin=d[0] / 10, outside=outside
        )
        for column, d in drawn.items()
    }


def finds(scores: np.ndarray) -> float:
    """[query, text], both by group → how often a query puts its own group's text above another."""
    return float((np.diag(scores)[:, None] > scores).sum() / (scores.size - len(scores)))
