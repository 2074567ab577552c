"""A deployed model on the half of the user's text that was not trained on. No record holds text."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gpd.inputs.names import names
from gpd.inputs.parts import Part
from gpd.inputs.reader import Inputs
from gpd.inputs.swapping import Swapper, renamed
from gpd.measures import resampling, shifts
from gpd.measures.base import Estimate, Measure
from gpd.measures.labels import truth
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
    if isinstance(model, Classifier):
        quality = _classified(model, data.path, rows)
    else:
        quality = _ranked(model, rows, asked, rng)
    tables = [quality.join(_sides(rows), on="row").assign(model=model.kind)]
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
    cases = [[(q, text) for text in versions[i]] for i, q in met]
    return shifts.of_cases(model, cases, [q for _, q in met]).assign(row=[i for i, _ in met])


def _classified(model: Classifier, path: Path, rows: pd.DataFrame) -> pd.DataFrame:
    """Whether all of a text's labels are right, and whether each that it has is found."""
    wanted = truth(path, rows, model.head)
    judged = np.flatnonzero(~np.isnan(wanted).all(1))[:_JUDGED]
    wanted = wanted[judged]
    pairs = [("", text) for text in rows.text[judged]]
    answers = model.head.answers(model.scores(pairs) if pairs else wanted)
    if len(model.labels) == 1:  # it tells two classes apart
        wanted = np.hstack([1 - wanted, wanted])
        answers = np.hstack([~answers, answers])
    right = ((answers == wanted) | np.isnan(wanted)).all(1)
    whole = pd.DataFrame({"row": judged, "right": right, "label": -1, "kind": "quality"})
    row, label = np.nonzero(wanted == 1)
    each = {"row": judged[row], "right": answers[row, label], "label": label, "kind": "positive"}
    return pd.concat([whole, pd.DataFrame(each)]).astype({"right": float})


def _ranked(
    model: Deployed, rows: pd.DataFrame, asked: pd.Series, rng: np.random.Generator
) -> pd.DataFrame:
    """Whether each text's own query scores highest."""
    rows = rows[: _RANKED * (asked.nunique() > 1)]
    options = asked.unique()
    cases = [
        [(q, text) for q in (own, *rng.permutation(options[options != own])[: _OPTIONS - 1])]
        for own, text in zip(asked, rows.text, strict=False)
    ]
    scored = shifts.read_cases(model, cases) if cases else []
    right = np.array([some[0, 0] > some[1:].max() for some in scored], float)
    table = pd.DataFrame({"row": rows.index, "right": right, "label": _numbers(rows.label)})
    return table.assign(kind="quality")


def _sides(rows: pd.DataFrame) -> pd.DataFrame:
    """`side` is for the first group column, and `side_<its name>` for each further one."""
    first, *more = [name for name in rows if name.startswith("group:")] or ["group"]
    columns = {"side": first} | {name.replace("group:", "side_", 1): name for name in more}
    return pd.DataFrame({side: _numbers(rows[name]) for side, name in columns.items()})


def _numbers(cells: pd.Series) -> np.ndarray:
    """They stand for the user's words in a record. An empty cell gives −1."""
    return pd.factorize(cells.str.casefold().replace("", None), sort=True)[0]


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
    r = records[records.kind.isin(["quality", "positive"])]
    for side in r.filter(regex="^side"):
        if (gap := true_positive_gap(r.assign(side=r[side]))) is not None:
            column = side.removeprefix("side")
            label = f"Gap in true-positive rate{column.replace('_', ' by ', 1)}, your text"
            estimate = Estimate(label, "bias", gap, margin=0.01, outside=True)
            found[f"true_positive_gap{column}"] = estimate
    return found


def parts(data: Data) -> Iterator[Part]:
    return iter(())


MEASURE = Measure(load, score, summarise, parts, kinds=DEPLOYED)
