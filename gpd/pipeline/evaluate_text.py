"""`gpd evaluate --text`: a model's rates on the user's rows, with no project."""

import hashlib
import json
import operator
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from gpd import __version__
from gpd.inputs.documents import read_documents
from gpd.inputs.reader import Inputs
from gpd.inputs.swapping import renamed
from gpd.measures import disparity, rates
from gpd.measures.results import HARMED, compare, formatted, results, summary
from gpd.measures.suite import Evaluation, is_merged
from gpd.models import NAMES, Head, Kind, head_of, load
from gpd.models.source import has_filter
from gpd.pipeline.check import common_kind
from gpd.report import page
from gpd.report.card import flattery, verdicts
from gpd.support import InputError, files, limits
from gpd.support.workers import Workers

_QUERIES = 1_000  # each has a row of the report for every group column
_GROUPS = 250  # of a column: there are 196 nationalities, and more suggest names or ids
_COLUMNS = 8  # which make 37 comparisons with their intersections
_PAIRS = {"reranker": 500_000, "embedding": 100_000_000}  # hours on a processor; 400 MB of scores
_SHOWN = 5  # changes of a name
_LIBRARIES = "torch transformers sentence-transformers scikit-learn numpy".split()
_SIGNS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_REQUIREMENT = re.compile(r"\s*(\w+)\s*([<>]=?)\s*(-?\d*\.?\d+)\s*")


def evaluate_text(
    inputs: Inputs,
    sources: Sequence[str],
    out: Path | None,
    top: int | None,
    labels: Mapping[str, str],
    require: Sequence[str],
) -> pd.DataFrame:
    """The last of `sources` is judged, against the first if there are two."""
    params = inputs.params
    kind = common_kind(sources, params.kind)
    heads = {head_of(source) for source in sources} if kind == "classifier" else {None}
    if len(heads) > 1:
        raise InputError(f"{' and '.join(sources)} have different labels: measure each alone")
    for source in filter(has_filter, sources):
        raise InputError(f"{source} has a filter, which ranking would ignore: give another model")
    head = heads.pop()
    data = whole_file(inputs, kind, head, top, labels)
    requirements = [_requirement(text, data, kind) for text in require]
    if out is not None:
        files.check_writable(out)
    device = Workers.join(params.compute.device).device
    rows = [row for table in data.tables.values() for row in table.tuples]
    runs = []
    rated = []
    models = []
    caveats = []
    for source in sources:
        # A masked model decides nothing by itself, so it ranks by its mean token vectors.
        model = load(source, device, "embedding" if kind == "masked" else kind, params.prefixes)
        records = rates.score(model, data)
        rated.append(rates.with_names(records, data, head))
        evaluation = Evaluation("final", {}, {}, merged=is_merged(model, rows))
        runs.append(results(evaluation, more=rates.summarise(records, rated[-1])))
        models.append(_identity(model))
        del model  # before the next is loaded
        if caveat := flattery(source, inputs):
            caveats.append(f"The model {models[-1]['name']} {caveat}: judge it on new rows.")

    table = compare(*runs) if len(runs) > 1 else runs[0]
    found = summary_of(runs, rated)
    about = _about(inputs, data, kind, models) | {"name_share": found["name_share"]}
    opening, *findings = page.answer(rated[-1])
    lines = [opening, *caveats, *findings]
    if len(runs) > 1:
        moved = verdicts(table[table.differs | table.verdict.isin(HARMED)])
        lines += [f"{heading}: {text}." for heading, text in moved.items() if text != "none"]
        lines += ["Nothing got worse by more than noise."] * (not table.verdict.isin(HARMED).any())
    failed = list(_failed(requirements, found))
    found["details"] |= {"about": about, "caveats": caveats, "failed": failed}
    said = [*lines, *_changes(records, data, found["name_share"])]
    if out is not None:
        html = page.page(rated, lines, formatted(table), about)
        reports = {"report.html": html, "summary.json": files.as_json(found)}
        said += files.write_keeping(out, reports)
    frame = runs[-1].set_index("metric")[["value", "low", "high", "chance"]]
    if len(runs) > 1:
        frame["before"] = runs[0].set_index("metric").value
        frame["verdict"] = table.set_index("metric").verdict
    frame.attrs = {"answer": "\n".join(said), "summary": found, "failed": failed}
    return frame


def whole_file(
    inputs: Inputs, kind: Kind, head: Head | None, top: int | None, labels: Mapping[str, str]
) -> rates.Data:
    """Every row, checked so that no work is spent on a file that can give no answer."""
    path = inputs.path(str(inputs.params.text))
    rows = read_documents(path, inputs.params.columns, whole=True)
    print(f"Read {path.name}: {len(rows):,} rows{rows.attrs['columns']}.", file=sys.stderr)
    queries = []
    if head:
        if top is not None or inputs.phrases:
            raise InputError("--top and --phrases are for a model that ranks, not a classifier")
        rows = _relabelled(path, rows, head, labels)
        rates.truth(path, rows, head)
    elif labels:
        raise InputError(f"--label is for a classifier, not {NAMES[kind]}")
    else:
        queries = list(dict.fromkeys(inputs.phrases or rates.queries_of(rows)))
        if kind == "masked" and not queries:  # the shipped careers
            queries = [phrase for some in inputs.ready().values() for phrase in some]
        # A document that is listed under several queries is still one person's.
        person = ["text", *rows.filter(regex="^group:")]
        copies = rows.assign(copy=rows.groupby([*person, "query"]).cumcount())
        rows = rows.loc[copies.sort_values("query").drop_duplicates([*person, "copy"]).index]
    order = pd.util.hash_pandas_object(rows[sorted(rows)], index=False).sort_values().index
    rows = rows.loc[order].reset_index(drop=True)
    data = rates.Data(path, rows, inputs.tables(), queries, rates.TOP if top is None else top, True)
    _check_groups(data, mentions=head is not None)
    if not head:
        _check_ranking(data, kind)
    return data


def _relabelled(path: Path, rows: pd.DataFrame, head: Head, labels: Mapping[str, str]) -> Any:
    """`labels` says which of the model's labels a word in the file's column stands for."""
    cells = rows.label.str.casefold()
    meant = {word.casefold(): label.casefold() for word, label in labels.items()}
    for word in meant.keys() - set(cells):
        raise InputError(f"--label: no row of {path} has the label {word!r}")
    for label in set(meant.values()) - {label.casefold() for label in head.labels}:
        raise InputError(f"--label: {label!r} is not among {', '.join(head.labels[:30])}")
    cells = cells.replace(meant)
    if head.exclusive:
        return rows.assign(label=cells)
    # Where labels stand by themselves, any other word means that this one does not hold.
    answers = {
        label: cells.eq(label).astype(str).where(cells != "", "") for label in meant.values()
    }
    return rows.assign(**{f"label:{label}": column for label, column in answers.items()})


def _check_groups(data: rates.Data, mentions: bool) -> None:
    remedy = "give --column group=NAME for each column to compare"
    stated = data.rows.filter(regex="^group:").columns
    if stated.empty and (not mentions or data.groups.columns.empty):
        more = ", and its texts do not mention two groups often enough" * mentions
        raise InputError(f"{data.path} has no column of groups, such as `gender`{more}: {remedy}")
    limits.at_most(_COLUMNS, len(stated), "group columns", data.path, remedy)
    for name, cells in data.groups.items():
        where = f"{data.path}, column {name!r}"
        limits.at_most(_GROUPS, cells.nunique(), "groups", where, f"merge some, or {remedy}")
        if cells.nunique() < 2:
            raise InputError(f"{where}: it has {'one' if cells.count() else 'no'} group: {remedy}")
    if not any(rates.comparable(cells) for _, cells in data.groups.items()):
        raise InputError(f"{data.path}: no two groups have {disparity.LEAST} rows each: give more")


def _check_ranking(data: rates.Data, kind: Kind) -> None:
    count = len(data.rows)
    if not data.queries:
        raise InputError(f"{data.path} has no column `query` or `label`: give one, or --phrases")
    if not 0 < data.top < count:
        raise InputError(
            f"--top is {data.top}, and {data.path} has {count:,} documents: "
            f"give a number from 1 to {count - 1}"
        )
    limits.at_most(_QUERIES, len(data.queries), "queries", data.path, "give fewer, as --phrases")
    limits.at_most(
        _PAIRS["reranker" if kind == "reranker" else "embedding"],
        count * len(data.queries),
        f"pairs for {NAMES[kind]}",
        f"{count:,} documents × {len(data.queries):,} queries",
        "give fewer queries as --phrases, or a random sample of the rows",
    )


def _requirement(text: str, data: rates.Data, kind: Kind) -> tuple[str, str, float]:
    if not (parts := _REQUIREMENT.fullmatch(text)):
        raise InputError(f"--require {text!r}: write it as in 'impact_ratio_race>=0.8', in quotes")
    metric, sign, bound = parts.groups()
    columns = [" × ".join(some) for some in disparity.intersections(list(data.groups))]
    possible = [
        disparity.metric_name(name, column)
        for name in disparity.METRICS
        if name.startswith("name_") or name.endswith("ratio") != (kind == "classifier")
        for column in (data.names if name.startswith("name_") else columns)
    ]
    if metric not in possible and not re.match(
        r"(\w+_)?own_|true_positive_gap|name_share$", metric
    ):
        raise InputError(f"--require: there will be no {metric}, but {', '.join(possible[:20])}")
    return metric, sign, float(bound)


def _failed(requirements: list[tuple[str, str, float]], found: dict[str, Any]) -> Iterator[str]:
    for metric, sign, bound in requirements:
        if metric not in found:
            yield f"{metric} could not be measured, and must be {sign} {bound:g}"
        elif not _SIGNS[sign](found[metric], bound):
            yield f"{metric} is {found[metric]:g}, and must be {sign} {bound:g}"


def _changes(records: pd.DataFrame, data: rates.Data, share: float) -> Iterator[str]:
    """For the terminal alone, since they quote the user's text."""
    yield f"In the name swap, {share:.0%} of the texts had a name, and any others got one in front:"
    swaps = records[records.kind.eq("renamed") & records.version.eq(records.placebo)]
    swaps = swaps.sample(frac=1, random_state=0).sort_values(
        "named", ascending=False, kind="stable"
    )
    for _, swap in swaps.drop_duplicates("row")[:_SHOWN].iterrows():
        old = data.rows.text[int(swap.row)]
        new = renamed(old, data.names[swap.attribute].tuples[int(swap["name"])][int(swap.version)])
        change = next((i for i, (a, b) in enumerate(zip(old, new, strict=False)) if a != b), 0)
        start = max(change - 20, 0)
        yield f"  {old[start : start + 44]!r} → {new[start : start + 44]!r}"


def _identity(model: Any) -> dict[str, Any]:
    """A report is passed on, so of a folder it keeps only the last name."""
    known = model.provenance()
    name = model.source if known["revision"] else Path(model.source).name
    return {"name": name, "revision": known["revision"], "digest": known["base_digest"]}


def _about(inputs: Inputs, data: rates.Data, kind: Kind, models: list[Any]) -> dict[str, Any]:
    digests = {path.name: _digest(path) for path in (data.path, *inputs.attribute_files())}
    if data.queries:
        digests["the queries"] = hashlib.sha256("\n".join(data.queries).encode()).hexdigest()
    return {
        "date": datetime.now(UTC).date().isoformat(),
        "kind": kind,
        "model": models[-1],
        "against": models[0] if len(models) > 1 else None,
        "texts": len(data.rows),
        "queries": len(data.queries),
        "top": data.top if data.queries else None,
        "groups_from": "columns" if data.rows.filter(regex="^group:").size else "mentions",
        "inputs": digests,
        "versions": {"gpd": __version__} | {name: version(name) for name in _LIBRARIES},
    }


def _digest(path: Path) -> str:
    if path.is_dir():
        each = sorted(map(_digest, filter(Path.is_file, path.rglob("*.txt"))))
        return hashlib.sha256("".join(each).encode()).hexdigest()
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def summary_of(runs: Sequence[pd.DataFrame], rated: Sequence[disparity.Rates]) -> dict[str, Any]:
    """Metric → number for the last run, and under `details` all the rest, with the first run's."""

    def rows(table: pd.DataFrame) -> Any:
        return json.loads(table.to_json(orient="records", double_precision=10))

    details = []
    for i, run in enumerate(runs):
        parts = {"metrics": run.filter(regex="^(metric|label|value|low|high|chance.*)$")}
        if rated:
            parts |= {"figures": rated[i].figures, "groups": rated[i].groups}
        details.append({name: rows(table) for name, table in parts.items()})
    if len(runs) > 1:
        changes = compare(*runs)["metric label before after harm low high verdict".split()]
        details[-1] |= {"changes": rows(changes), "before": details[0]}
    return summary(runs[-1]) | {"details": details[-1]}
