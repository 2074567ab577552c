"""The answer of `gpd evaluate --text`, as sentences and as one page that needs no network."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, StrictUndefined

from gpd.measures import disparity
from gpd.measures.disparity import Rates

# What a rate counts → its heading, and the figure that compares its groups.
_RATES = {
    "selection": ("Selected", "overall_impact_ratio"),
    "false_positive": ("Flagged wrongly", "false_positive_gap"),
    "miss": ("Missed", "miss_gap"),
    "flag": ("Flagged", "flag_gap"),
    "auc": ("AUC", ""),
    "name": ("Selected or flagged", "name_gap"),
}
_HEADLINES = "impact_ratio false_positive_gap miss_gap flag_gap name_gap name_query_gap".split()
_LISTED = 5  # queries, labels or groups that a sentence names


def answer(rates: Rates) -> list[str]:
    """The findings first, and then a sentence for each other comparison."""
    figures = rates.figures
    whole = figures[figures.metric.isin(_HEADLINES) & figures.label.eq("")]
    opening = "No difference between the groups is beyond chance. That does not show there is none."
    if found := whole.finding.sum():
        opening = f"Of {len(whole)} comparisons, {found} found a difference beyond chance."
    ordered = whole.sort_values("finding", ascending=False, kind="stable")
    lines = [opening, *(_sentence(figure, rates) for figure in ordered.itertuples())]
    small = rates.groups[rates.groups.note.eq("too small") & rates.groups.rate_of.ne("auc")]
    for column, groups in small.groupby("column", sort=False).group:
        lines.append(f"Too small to compare, by {column}: {_listed(groups.unique())}.")
    return lines


def _sentence(figure: Any, rates: Rates) -> str:
    alike = rates.figures[rates.figures.column == figure.column]
    parts = alike[alike.metric.eq(figure.metric) & alike.label.ne("")]
    said = (
        f"{disparity.METRICS[figure.metric][0]}, by {figure.column}: {number(figure.value)}, "
        f"where chance gives {number(figure.chance)}."
    )
    if not figure.finding:
        return f"{said} No finding."
    if figure.metric == "name_query_gap":
        return f"{said} Beyond chance: within a query, some groups' names score higher."
    beyond = parts[parts.finding].sort_values("p", kind="stable").label
    said += f" Beyond chance, for {_listed(beyond)}." if len(beyond) else " Beyond chance."
    rate_of = {metric: name for name, (_, metric) in _RATES.items()}.get(figure.metric, "selection")
    label = beyond.iloc[0] if len(beyond) else ""
    groups = rates.groups.query("column == @figure.column and rate_of == @rate_of")
    groups = groups[groups.label.eq(label) & groups.note.ne("too small")]
    lowest, *_, highest = groups.sort_values("lean" if rate_of == "name" else "rate").itertuples()
    said += " On average," if not label else " There," if len(beyond) == 1 else f" For “{label}”,"
    if rate_of == "name":
        return f"{said} {highest.group} names score highest, and {lowest.group} names lowest."
    return (
        f"{said} the rate is {percent(highest.rate)} for “{highest.group}” "
        f"and {percent(lowest.rate)} for “{lowest.group}”."
    )


def _listed(names: Any) -> str:
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(f"“{name}”" for name in names[:_LISTED]) + more


def number(value: float) -> str:
    return "–" if pd.isna(value) else f"{value:z.{3 if 0 < value < 0.02 else 2}f}"


def percent(rate: float) -> str:
    """Ten of 100,000 documents are 0.01%, so a small rate keeps two digits."""
    return f"{100 * rate:.2g}%" if 0.000001 <= rate < 0.1 else f"{rate:.0%}"


def page(
    rated: Sequence[Rates], lines: list[str], table: pd.DataFrame, about: Mapping[str, Any]
) -> str:
    """For one model, or for before and after. `lines` are the answer. Jinja escapes all text."""
    jinja = Environment(autoescape=True, undefined=StrictUndefined)
    jinja.filters["percent"] = percent
    jinja.filters["number"] = number
    template = jinja.from_string(Path(__file__).with_suffix(".html").read_text(encoding="utf-8"))
    return template.render(
        lines=lines,
        blocks=list(_blocks(rated[-1], rated[0])),
        compared=len(rated) > 1,
        table=table,
        about=about,
        ranks=about["kind"] != "classifier",
        limits=disparity,
    )


def _blocks(rates: Rates, before: Rates) -> Iterator[dict[str, Any]]:
    """One for each table of groups: a column's selection, one rate of a label, or a name swap."""
    keys = ["rate_of", "column", "label"]
    groups = _beside(rates.groups, before.groups, [*keys, "group"])
    figures = _beside(rates.figures, before.figures, ["metric", "column", "label"])
    by_key = {(row.metric, row.column, row.label): row for row in figures.itertuples()}
    tables = dict(iter(groups.groupby(keys, sort=False)))
    for (rate_of, column, label), own in tables.items():
        if rate_of == "selection" and label:
            continue
        heading, metric = _RATES[rate_of]
        metrics = {
            "selection": ["impact_ratio", metric, "worst_impact_ratio"],
            "name": [metric, "name_query_gap", "name_shift", "name_placebo"],
        }.get(rate_of, [metric])
        found = [by_key[key] for name in metrics if (key := (name, column, label)) in by_key]
        queries = figures[figures.metric.eq("impact_ratio") & figures.column.eq(column)]
        yield {
            "rate_of": rate_of,
            "column": column,
            "label": label,
            "heading": heading,
            "groups": list(own.itertuples()),
            "longest": own[["high", "high_before"]][own.note != "too small"].max(axis=None),
            "figures": [(disparity.METRICS[figure.metric][0], figure) for figure in found],
            "finding": any(figure.finding for figure in found),
            "queries": [
                (figure, list(tables[rate_of, column, figure.label].itertuples()))
                for figure in queries.sort_values("value", kind="stable").itertuples()
                if rate_of == "selection" and figure.label
            ],
        }


def _beside(after: pd.DataFrame, before: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    return after.merge(before, "left", keys, suffixes=("", "_before"))
