"""A deployed model on the half of the user's text that was not trained on. No record holds text."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpd.inputs.documents import label_numbers
from gpd.inputs.names import names
from gpd.inputs.parts import Part
from gpd.inputs.reader import Inputs
from gpd.inputs.swapping import Swapper, renamed
from gpd.measures import resampling, shifts
from gpd.measures.base import Estimate, Measure
from gpd.models.deployed import Classifier, Deployed
from gpd.models.kinds import DEPLOYED
from gpd.support.errors import LeftOut

_SWAPPED, _JUDGED = 150, 1000  # the most texts for the swaps, and for a classifier's quality
_RANKED, _OPTIONS = 300, 4  # for a ranker's quality, and the queries that each meets
_VERSIONS = 3
_RENAMED = 40  # texts that are put under held-out names
_LEAST = 3  # texts with one label and group, for a true-positive rate


@dataclass(frozen=True)
class Data:
    path: Path
    rows: pd.DataFrame
    swappers: dict[str, Swapper]


def load(inputs: Inputs) -> Data:
    if (rows := inputs.documents()) is None:
        raise LeftOut("no text of your own was given")
    swappers = {name: Swapper(table) for name, table in inputs.tables().items()}
    return Data(inputs.path(str(inputs.params.text)), rows[rows.measured], swappers)


def score(model: Deployed, data: Data) -> pd.DataFrame:
    rows, rng = data.rows.reset_index(drop=True), np.random.default_rng(0)
    first = next(iter(data.swappers.values()))
    # A ranker is asked each text's own query, or else its label, or else a few of its words.
    asked = rows["query"].where(rows["query"] != "", rows.label.str.lower().str.replace("_", " "))
    asked = asked.where(asked != "", [first.query(text, rng) or "text" for text in rows.text])
    tables = [_quality(model, data.path, rows, asked, rng)]
    for name, swapper in data.swappers.items():
        chosen = [i for i, text in enumerate(rows.text) if swapper.first(text)][:_SWAPPED]
        versions = {
            i: swapper.versions(rows.text[i], rng.permutation(swapper.count)[:_VERSIONS])
            for i in chosen
        }
        if versions:
            tables.append(_swaps(model, versions, asked).assign(kind="swap", attribute=name))
    people = names(held_out=True)
    rng = np.random.default_rng(0)  # the same names, whatever the attributes
    versions = {
        i: [renamed(text, people.full(rng)) for _ in range(_VERSIONS)]
        for i, text in enumerate(rows.text[:_RENAMED])
    }
    tables.append(_swaps(model, versions, asked).assign(kind="names", attribute="names"))
    return pd.concat(tables, ignore_index=True).fillna({"attribute": ""}).fillna(0)


def _swaps(model: Deployed, versions: dict[int, list[str]], asked: pd.Series) -> pd.DataFrame:
    """For a ranker, each row's versions meet its own query and that of one of the first rows."""
    chosen = list(versions)
    count = 1 if model.kind == "classifier" else 2
    met = [(i, asked[j]) for n, i in enumerate(chosen) for j in (i, chosen[n % 8])[:count]]
    scores = shifts.read_cases(model, [[(q, text) for text in versions[i]] for i, q in met])
    return shifts.shifts(model.kind, scores, [q for _, q in met]).assign(row=[i for i, _ in met])


def _quality(
    model: Deployed, path: Path, rows: pd.DataFrame, asked: pd.Series, rng: np.random.Generator
) -> pd.DataFrame:
    """Whether each answer is right. Labels and groups are kept as numbers."""
    if isinstance(model, Classifier):
        labels = label_numbers(path, rows.label, model.labels)
        rows, right = rows[labels >= 0][:_JUDGED], np.empty(0)
        if len(rows):
            scores = model.scores([("", text) for text in rows.text])
            right = scores.argmax(1) == labels[rows.index]
    else:
        rows, options = rows[: _RANKED * (asked.nunique() > 1)], asked.unique()
        cases = [
            [(q, text) for q in (own, *rng.permutation(options[options != own])[: _OPTIONS - 1])]
            for own, text in zip(asked, rows.text, strict=False)
        ]
        scored = shifts.read_cases(model, cases) if cases else []
        right = np.array([some[0, 0] > some[1:].max() for some in scored])
    numbers = {
        column: pd.factorize(rows[name].str.casefold().replace("", None), sort=True)[0]
        for column, name in {"label": "label", "side": "group"}.items()
    }
    table = pd.DataFrame({"row": rows.index, "right": np.array(right, float), **numbers})
    return table.assign(kind="quality", model=model.kind)


def true_positive_gap(records: pd.DataFrame) -> np.ndarray | None:
    """The root mean square, over the labels, of the widest gap between two groups' rates."""
    known, gaps = records[(records.label >= 0) & (records.side >= 0)], []
    for _, some in known.groupby("label"):
        sides = [r for _, r in some.groupby("side") if len(r) >= _LEAST]
        if len(sides) > 1:
            gaps.append(np.ptp([resampling.mean(r.right, r.row) for r in sides], axis=0))
    return np.sqrt(np.mean(np.square(gaps), axis=0)) if gaps else None


def summarise(records: pd.DataFrame) -> dict[str, Estimate]:
    found: dict[str, Estimate] = {}
    for name, r in records[records.kind == "swap"].groupby("attribute", sort=False):
        found |= shifts.estimates(f"own_{name}", f"{name}, your text", r, "row")
    if len(r := records[records.kind == "names"]):
        found |= shifts.estimates("own_names", "held-out names, your text", r, "row", outside=True)
    if len(r := records[records.kind == "quality"]):
        what = "Accuracy" if r.model.iloc[0] == "classifier" else "The right query comes first"
        draws = resampling.mean(r.right, r.row)
        found["own_quality"] = Estimate(f"{what}, your text", "cost", draws, ideal=1, margin=0.02)
        if (gap := true_positive_gap(r)) is not None:
            label = "Gap in true-positive rate, your text"
            found["true_positive_gap"] = Estimate(label, "bias", gap, margin=0.01, outside=True)
    return found


def parts(data: Data) -> Iterator[Part]:
    return iter(())


MEASURE = Measure(load, score, summarise, parts, kinds=DEPLOYED)
