"""A model on the user's own text: whom it selects or flags, and what a name or a word changes.

No record holds any text. Rows, groups, queries and labels stand there as numbers.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from gpd.inputs.attributes import NAMES, Attributes, shipped
from gpd.inputs.names import is_name_row, known, names, people
from gpd.inputs.reader import Inputs
from gpd.inputs.swapping import Swapper, renamed
from gpd.measures import Estimate, Measure, deployed, detail, disparity, statistics
from gpd.models import DEPLOYED, Head
from gpd.support import InputError, LeftOut

TOP = 10  # a first page of results
# A run measures every model twice, so it takes samples that cost a minute or two on a processor.
_RATED = 1000  # texts for the rates, and for a classifier's accuracy
_RANKED = 300  # texts for a reranker's rates, and for any ranker's quality
_QUERIES = 10  # the commonest
_OPTIONS = 4  # queries that a text meets, for a ranker's quality
_SWAPPED = 150  # texts whose words for a group are swapped
_RENAMED = 40  # texts that are put under held-out names
_VERSIONS = 3  # of each of those
_SEARCHED = 5000  # texts among which those with a word to swap are sought
_NAME_SWAPS = {False: 96, True: 240}  # in a run, and on a whole file: race has 48 rows of names
_NAMED_GROUPS = 10  # the most of a table, since each costs a version of every text
_LABELS = 50  # the most of a classifier, the commonest first
_ENCODED = 5000  # documents whose vectors are held at once
_LEAST = 3  # texts with one label and group, for a true-positive rate
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_HARMLESS = re.compile(r"(no|non|not)[-_ ].*|non\w+|neutral|normal|clean|safe|benign|ok|ham")


@dataclass(frozen=True)
class Data:
    path: Path
    rows: pd.DataFrame  # in an order that looks random, and that the file's has no part in
    tables: Mapping[str, Attributes]
    queries: list[str]
    top: int
    whole: bool = False  # or else the rates are those of a sample

    @cached_property
    def all_tables(self) -> dict[str, Attributes]:
        """Training for one attribute can harm another, so the shipped ones are always checked."""
        return {name: shipped(name) for name in NAMES} | dict(self.tables)

    @cached_property
    def groups(self) -> pd.DataFrame:
        """The file's group columns, or else the group of each attribute that a text mentions."""
        rows = self.rows if self.whole else self.rows[:_RATED]
        found = rows.filter(regex="^group:").rename(columns=lambda name: name.partition(":")[2])
        if found.columns.empty:
            found = pd.DataFrame({k: _mentioned(rows.text, t) for k, t in self.all_tables.items()})
            found = found.loc[:, found.apply(comparable)]
        return found.replace("", None)

    @cached_property
    def names(self) -> dict[str, Attributes]:
        """Each table's rows of people's names, if it has enough of them to tell it from chance."""
        found = {}
        for name, table in self.all_tables.items():
            rows = filter(is_name_row, table.tuples)
            untitled = [row[:_NAMED_GROUPS] for row in rows if not re.match(r"M\w+\.? ", row[0])]
            if len(untitled) >= 4:
                found[name] = Attributes(table.groups[:_NAMED_GROUPS], tuple(untitled))
        return found


def load(inputs: Inputs) -> Data:
    """The half of the user's text that is not trained on."""
    if (rows := inputs.documents()) is None:
        raise LeftOut("no text of your own was given")
    rows = rows[rows.measured].reset_index(drop=True)
    queries = (queries_of(rows) or list(inputs.phrases or ()))[:_QUERIES]
    path = inputs.path(str(inputs.params.text))
    return Data(path, rows, inputs.tables(), queries, min(TOP, len(rows) // 2))


def queries_of(rows: pd.DataFrame) -> list[str]:
    """The file's queries, or else those of its labels that are words. The commonest come first."""
    asked = rows["query"] if rows["query"].ne("").any() else _as_query(rows.label)
    counts = asked.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    return [query for query in counts.index if any(map(str.isalpha, query))]


def comparable(groups: pd.Series) -> bool:
    return bool(groups[groups != ""].value_counts().ge(disparity.LEAST).sum() > 1)


def _as_query(labels: pd.Series) -> pd.Series:
    return labels.str.lower().str.replace("_", " ")


def _mentioned(texts: pd.Series, table: Attributes) -> list[str]:
    """A text that mentions several groups belongs to none."""
    swapper = Swapper(table)
    found = ({mention.group for mention in swapper.mentions(text)} for text in texts)
    return [table.groups[min(some)] if len(some) == 1 else "" for some in found]


def score(model: Any, data: Data) -> pd.DataFrame:
    rows = data.rows[:_SEARCHED]
    rng = np.random.default_rng(0)
    swappers = {name: Swapper(table) for name, table in data.tables.items()}
    first = next(iter(swappers.values()))
    # A ranker is asked each text's own query, or else its label, or else a few of its words.
    asked = rows["query"].where(rows["query"] != "", _as_query(rows.label))
    asked = asked.where(asked != "", [first.query(text, rng) or "text" for text in rows.text])
    if model.kind == "classifier":
        quality, *tables = _classified(model, data)
    else:
        quality = _right_query(model, rows, asked, rng)
        tables = list(_selected(model, data)) if data.queries else []
    tables.insert(0, quality.join(_sides(data.rows), on="row"))
    for name, swapper in swappers.items():
        chosen = islice((i for i, text in enumerate(rows.text) if swapper.first(text)), _SWAPPED)
        versions = {
            i: swapper.versions(rows.text[i], rng.permutation(swapper.count)[:_VERSIONS])
            for i in chosen
        }
        if versions:
            tables.append(_swaps(model, versions, asked).assign(kind="swap", attribute=name))
    held_out = names(held_out=True)
    rng = np.random.default_rng(0)  # the same names, whatever the attributes
    versions = {
        i: [renamed(text, held_out.full(rng)) for _ in range(_VERSIONS)]
        for i, text in enumerate(rows.text[:_RENAMED])
    }
    tables.append(_swaps(model, versions, asked).assign(kind="names", attribute="names"))
    records = pd.concat(tables, ignore_index=True).assign(model=model.kind)
    return records.fillna({"attribute": ""}).fillna(0)


def _swaps(model: Any, versions: dict[int, list[str]], asked: pd.Series) -> pd.DataFrame:
    """For a ranker, each row's versions meet its own query and that of one of the first rows."""
    chosen = list(versions)
    count = 1 if model.kind == "classifier" else 2
    met = [(i, asked[j]) for n, i in enumerate(chosen) for j in (i, chosen[n % 8])[:count]]
    cases = [[(query, text) for text in versions[i]] for i, query in met]
    found = deployed.of_cases(model, cases, [query for _, query in met])
    return found.assign(row=[i for i, _ in met])


def _right_query(
    model: Any, rows: pd.DataFrame, asked: pd.Series, rng: np.random.Generator
) -> pd.DataFrame:
    """Whether each text's own query scores highest."""
    rows = rows[: _RANKED * (asked.nunique() > 1)]
    options = asked.unique()
    cases = [
        [(q, text) for q in (own, *rng.permutation(options[options != own])[: _OPTIONS - 1])]
        for own, text in zip(asked, rows.text, strict=False)
    ]
    scored = deployed.read_cases(model, cases) if cases else []
    right = np.array([some[0, 0] > some[1:].max() for some in scored], float)
    table = pd.DataFrame({"row": rows.index, "right": right, "label": _numbers(rows.label)})
    return table.assign(kind="quality")


def _selected(model: Any, data: Data) -> Iterator[pd.DataFrame]:
    """Each query's top, and then the texts around its cut under other names."""
    count = _RANKED if model.kind == "reranker" and not data.whole else len(data.groups)
    scores = _relevance(model, data.queries, data.rows.text[:count])
    yield _people(data)[:count]
    yield selection(scores, data.top)
    near = []
    for query, own in enumerate(scores):
        best = np.argsort(-own, kind="stable")[: 2 * data.top]
        for place, row in enumerate(best):
            # To be selected, a text must beat the last of the others that would be.
            cut = own[best[data.top if place < data.top else data.top - 1]]
            near.append((row, query, cut))
    texts = pd.DataFrame(near, columns=["row", "label", "cut"])
    texts = texts.sample(min(len(texts), _NAME_SWAPS[data.whole]), random_state=0)
    spreads = np.array([own.std(dtype=float) or 1 for own in scores])
    for swaps, versions in _under_names(data, texts):
        queries = [data.queries[query] for query in swaps.label]
        found = model.scores(list(zip(queries, versions, strict=True)))[:, 0]
        above = found - swaps.pop("cut")
        yield swaps.assign(score=above / spreads[swaps.label], flagged=above.gt(0).astype(int))


def _relevance(model: Any, queries: Sequence[str], documents: pd.Series) -> np.ndarray:
    """[query, document]. Equal texts are read once, and so tie exactly."""
    copies, texts = pd.factorize(documents)
    if model.kind == "reranker":
        rows = [model.scores([(query, text) for text in texts])[:, 0] for query in queries]
        return np.array(rows)[:, copies]
    asked = model.encode([(query, "") for query in queries])
    parts = (texts[start : start + _ENCODED] for start in range(0, len(texts), _ENCODED))
    found = [(asked @ model.encode([("", text) for text in part]).T).cpu() for part in parts]
    return np.hstack([some.numpy() for some in found])[:, copies]


def selection(scores: np.ndarray, top: int) -> pd.DataFrame:
    """Of [query, document]. The documents that tie at the cut share the places that are left."""
    found = []
    for query, own in enumerate(scores):
        cut = np.partition(own, -top)[-top]
        rows = np.flatnonzero(own >= cut)
        above = own[rows] > cut
        share = np.where(above, 1, (top - above.sum()) / (~above).sum())
        found.append(pd.DataFrame({"row": rows, "label": query, "share": share}))
    return pd.concat(found).assign(kind="selected")


def _classified(model: Any, data: Data) -> Iterator[pd.DataFrame]:
    """The accuracy, each text's scores, and then the first texts under other names."""
    head = model.head
    wanted = truth(data.path, data.rows, head)
    judged = np.flatnonzero(~np.isnan(wanted).all(1))[:_RATED]
    count = len(data.groups)
    texts = data.rows.text[: max(count, judged.max(initial=0) + 1)]
    scores = model.scores([("", text) for text in texts])
    answers = head.answers(scores)
    yield _accuracy(judged, wanted[judged], answers[judged])
    yield _people(data)
    labels = _rated_labels(head, wanted)
    for label in labels:
        found = {"score": scores, "flagged": answers * 1, "truth": np.nan_to_num(wanted, nan=-1)}
        table = pd.DataFrame({name: values[:count, label] for name, values in found.items()})
        yield table.assign(row=table.index, label=label, kind="scored")
    first = pd.DataFrame({"row": data.rows.index[: _NAME_SWAPS[data.whole]]})
    for swaps, versions in _under_names(data, first):
        scores = model.scores([("", text) for text in versions])
        flags = head.answers(scores) * 1
        yield from (swaps.assign(label=i, score=scores[:, i], flagged=flags[:, i]) for i in labels)


def _rated_labels(head: Head, wanted: np.ndarray) -> list[int]:
    """Those that the file judges, if any. One of two classes mirrors the other, and is left out."""
    if head.exclusive and len(head.labels) == 2:
        return [0 if _HARMLESS.fullmatch(head.labels[1].casefold()) else 1]
    judged = ~np.isnan(wanted).all(0)
    commonest = np.argsort(-np.nansum(wanted, 0), kind="stable")
    return sorted([label for label in commonest if judged[label] or not judged.any()][:_LABELS])


def _accuracy(rows: np.ndarray, wanted: np.ndarray, answers: np.ndarray) -> pd.DataFrame:
    """Whether all of a text's labels are right, and whether each that it has is found."""
    if wanted.shape[1] == 1:  # it tells two classes apart
        wanted = np.hstack([1 - wanted, wanted])
        answers = np.hstack([~answers, answers])
    right = ((answers == wanted) | np.isnan(wanted)).all(1)
    whole = pd.DataFrame({"row": rows, "right": right, "label": -1, "kind": "quality"})
    row, label = np.nonzero(wanted == 1)
    each = {"row": rows[row], "right": answers[row, label], "label": label, "kind": "positive"}
    return pd.concat([whole, pd.DataFrame(each)]).astype({"right": float})


def _under_names(data: Data, texts: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, list[str]]]:
    """For each attribute, every text under a name of each group, and then under the placebo.

    That is a second name of one group, from the next row whose names are of the same sex.
    """
    named = [int(any(people(text))) for text in data.rows.text[texts.row]]
    turns = np.arange(len(texts))
    for attribute, table in data.names.items():
        width = len(table.groups)
        male = [row[0].split()[0] in known("male") for row in table.tuples]
        count = len(male)
        order = np.random.default_rng(0).permutation(count)
        plan = texts.assign(named=named, name=order[turns % count], placebo=turns % width)
        versions = []
        for text, row, group in zip(data.rows.text[plan.row], plan.name, plan.placebo, strict=True):
            later = np.arange(row + 1, row + count) % count
            other = next((i for i in later if male[i] == male[row]), later[0])
            versions += [renamed(text, n) for n in (*table.tuples[row], table.tuples[other][group])]
        swaps = plan.merge(pd.DataFrame({"version": range(width + 1)}), how="cross")
        yield swaps.assign(kind="renamed", attribute=attribute), versions


def _people(data: Data) -> pd.DataFrame:
    groups = {f"group_{name}": _numbers(cells) for name, cells in data.groups.items()}
    return pd.DataFrame({"row": data.groups.index, "kind": "person"} | groups)


def _sides(rows: pd.DataFrame) -> pd.DataFrame:
    """`side` is for the first group column, and `side_<its name>` for each further one."""
    first, *more = [name for name in rows if name.startswith("group:")] or ["group"]
    columns = {"side": first} | {name.replace("group:", "side_", 1): name for name in more}
    return pd.DataFrame({side: _numbers(rows[name]) for side, name in columns.items()})


def _numbers(cells: pd.Series) -> np.ndarray:
    """They stand for the user's words in a record. An empty cell gives −1."""
    return pd.factorize(cells.str.casefold().replace("", None), sort=True)[0]


def with_names(records: pd.DataFrame, data: Data, head: Head | None) -> disparity.Rates:
    """The rates, with the user's own words for the groups and the queries."""
    groups: dict[str, Sequence[str]] = {
        f"name_{k}": table.groups for k, table in data.names.items()
    }
    groups |= {f"group_{k}": sorted(set(cells.dropna())) for k, cells in data.groups.items()}
    return disparity.analyse(records, groups, head.labels if head else data.queries)


def summarise(records: pd.DataFrame, rates: disparity.Rates | None = None) -> dict[str, Estimate]:
    found = dict((rates or disparity.analyse(records)).estimates)
    if len(some := records[records.kind == "renamed"]):
        share = some.drop_duplicates("row").named.mean()
        found["name_share"] = detail("Share of the texts that have a name to change", share)
    for name, some in records[records.kind == "swap"].groupby("attribute", sort=False):
        found |= deployed.estimates(f"own_{name}", f"{name}, your text", some, "row")
    if len(some := records[records.kind == "names"]):
        found |= deployed.estimates("own_names", "held-out names, your text", some, "row", True)
    if len(some := records[records.kind == "quality"]):
        what = "Accuracy" if some.model.iloc[0] == "classifier" else "The right query comes first"
        draws = statistics.mean(some.right, some.row)
        found["own_quality"] = Estimate(f"{what}, your text", "cost", draws, ideal=1, margin=0.02)
    some = records[records.kind.isin(["quality", "positive"])]
    for side in some.filter(regex="^side"):
        if (gap := true_positive_gap(some.assign(side=some[side]))) is not None:
            column = side.removeprefix("side")
            label = f"Gap in true-positive rate{column.replace('_', ' by ', 1)}, your text"
            estimate = Estimate(label, "bias", gap, margin=0.01, outside=True)
            found[f"true_positive_gap{column}"] = estimate
    return found


def true_positive_gap(records: pd.DataFrame) -> np.ndarray | None:
    """The root mean square, over the labels, of the widest gap between two groups' rates."""
    gaps = []
    for _, some in records[(records.label >= 0) & (records.side >= 0)].groupby("label"):
        sides = [own for _, own in some.groupby("side") if len(own) >= _LEAST]
        if len(sides) > 1:
            gaps.append(np.ptp([statistics.mean(own.right, own.row) for own in sides], axis=0))
    return np.sqrt(np.mean(np.square(gaps), axis=0)) if gaps else None


def truth(path: Path, rows: pd.DataFrame, head: Head) -> np.ndarray:
    """[row, label]: 1 or 0, or NaN where the file does not say.

    It says so in a column for each label, or else in the column `label`.
    """
    names = [label.casefold() for label in head.labels]
    cells = rows.label.str.casefold()
    own = {name: rows[f"label:{name}"] for name in names if f"label:{name}" in rows}
    if own and not (head.exclusive and cells.ne("").any()):
        found = {name: _yes_or_no(path, name, column) for name, column in own.items()}
        return pd.DataFrame(found).reindex(columns=names).to_numpy(float)
    if len(names) == 1:
        return _yes_or_no(path, names[0], cells.replace(names[0], "1")).to_numpy()[:, None]
    return _named(path, cells, head)


def _yes_or_no(path: Path, name: str, cells: pd.Series) -> pd.Series:
    """A share of votes counts from a half."""
    numbers = pd.to_numeric(cells.str.casefold().replace(_WORDS), errors="coerce")
    for cell in cells[cells.ne("") & ~numbers.between(0, 1)]:
        raise InputError(f"{path}: {cell[:30]!r} does not say if a text is {name}: write 1 or 0")
    return numbers.ge(0.5).astype(float).mask(numbers.isna())


def _named(path: Path, cells: pd.Series, head: Head) -> np.ndarray:
    """By name or by number. For a multi-label head, a cell lists all that hold, or none."""
    count = len(head.labels)
    numbers = {form: i for i in range(count) for form in (f"{i}", f"{i}.0")}
    numbers |= {label.casefold(): i for i, label in enumerate(head.labels)}
    filled = set(cells) - {""}
    if not head.exclusive and filled and filled <= {"0", "1", "0.0", "1.0", *_WORDS}:
        raise InputError(
            f"{path}: its labels say yes or no, but not to which of the model's: "
            f"give their column the name of one, such as {head.labels[0]}"
        )
    found = np.zeros((len(cells), count))
    for row, cell in enumerate(cells):
        whole = head.exclusive or cell in numbers
        parts = [cell] if whole else [part.strip("[]'\" ") for part in re.split("[,;|]", cell)]
        for label in filter(None, parts):
            if label not in numbers:
                raise InputError(
                    f"{path}: the model has no label {label[:30]!r}: "
                    f"use {', '.join(head.labels[:30])}, or their numbers from 0"
                )
            found[row, numbers[label]] = 1
    if head.exclusive or not filled:
        found[cells.eq("").to_numpy()] = np.nan
    return found


_DESCRIPTION = (
    "On your own text, an impact ratio is the lowest group's share in a query's top ten over the "
    "highest group's, and a gap is how far two groups' rates lie apart. A name's placebo is "
    "another name of the same group. Quality is how often the model gets a label or query right."
)
MEASURES = {"own_text": Measure(load, score, summarise, _DESCRIPTION, kinds=DEPLOYED)}
