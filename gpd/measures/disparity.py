"""Rates by group, from the records of `rates.py`: their intervals, chance, and what is a finding.

Every array of draws starts with the sample itself. `resampled` draws take the texts again with
replacement, and `dealt` draws deal the groups out at random.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from gpd.measures import Estimate, statistics
from gpd.measures.statistics import DRAWS

LEAST = 5  # rows. A smaller group is listed, and left out of the figures
FEW = 30  # rows, below which a rate is known only to about 20 points
RISK = 0.025  # of any false finding among the rates, and again among the names: 5% in all
ALL = -1  # in place of a query's or a label's number
_BLOCKS = 500  # of rows, which are resampled whole, so that the cost does not grow with the rows

# Metric → what it is called, its role, and the least change that matters.
METRICS: dict[str, tuple[str, Any, float]] = {
    "impact_ratio": ("Impact ratio", "bias", 0.05),
    "overall_impact_ratio": ("Impact ratio of all queries together", "aside", 0),
    "worst_impact_ratio": ("Impact ratio of the worst query", "aside", 0),
    "false_positive_gap": ("Gap in false positives", "bias", 0.02),
    "miss_gap": ("Gap in misses", "bias", 0.02),
    "flag_gap": ("Gap in texts flagged", "aside", 0),
    "name_gap": ("Gap in score between groups of names", "bias", 0.02),
    "name_query_gap": ("Gap between groups of names within a query", "bias", 0.02),
    "name_shift": ("Shift under another group's name", "aside", 0),
    "name_placebo": ("Shift under another name of the same group", "aside", 0),
}
_GAPS = {"false_positive": "false_positive_gap", "miss": "miss_gap", "flag": "flag_gap"}
_FIGURE = "metric column label value low high chance chance_low chance_high p finding".split()
_GROUP = "rate_of column label group count hits rate low high chance ratio lean note".split()


@dataclass(frozen=True)
class Figure:
    metric: str
    column: str
    label: int
    resampled: np.ndarray
    dealt: np.ndarray | None = None
    evidence: np.ndarray | None = None  # that the groups differ: standard scores, over `dealt`

    @property
    def of_names(self) -> bool:
        return self.metric.startswith("name_")

    def draws(self) -> np.ndarray:
        """The value, and errors around it, as wide as the wider of the two kinds of draws.

        A ratio of extremes falls with noise, so the resamples give only its error, and not its
        place. They give too little where a group has no hits, which dealing at random mends.
        """
        errors = _errors(self.resampled)
        if self.dealt is not None:
            by_chance = _errors(self.dealt)
            own = np.quantile(errors, 0.975)
            least = np.quantile(by_chance, 0.975)
            errors = errors * max(least / own, 1) if own > 1e-9 else by_chance
        highest = None if self.of_names else 1
        return np.clip(self.resampled[0] + np.r_[0, errors], 0, highest)


@dataclass(frozen=True)
class Rates:
    figures: pd.DataFrame  # for each query or label, and with an empty label for all of them
    groups: pd.DataFrame
    estimates: dict[str, Estimate] = field(repr=False)


def metric_name(metric: str, column: str) -> str:
    return re.sub(r"\W+", "_", f"{metric} {column.replace('×', 'x')}").strip("_")


def intersections(columns: Sequence[str]) -> list[list[str]]:
    """Each column, each two, and all together."""
    sizes = sorted({1, 2, len(columns)} - {0})
    return [list(some) for size in sizes for some in combinations(columns, size)]


def analyse(
    records: pd.DataFrame, groups: Mapping[str, Sequence[str]] = {}, labels: Sequence[str] = ()
) -> Rates:
    """Records have numbers for the groups and for the queries or labels. Their names are optional.

    The keys of `groups` are those of the records' columns, and `name_<attribute>`.
    """
    by_kind = dict(iter(records.groupby("kind")))
    figures: list[Figure] = []
    tables = []
    for column, sides, names in _columns(by_kind.get("person"), groups):
        if "selected" in by_kind:
            parts = [_selection(column, sides, by_kind["selected"])]
        else:
            parts = list(_classification(column, sides, by_kind["scored"]))
        for found, table in parts:
            figures += found
            tables.append(table.assign(column=column, group=table.group.map(names)))
    for attribute, swaps in records[records.kind == "renamed"].groupby("attribute", sort=False):
        names = dict(enumerate(groups.get(f"name_{attribute}", ())))
        ranks = swaps.model.iloc[0] != "classifier"
        for label, some in [(ALL, swaps)] if ranks else swaps.groupby("label"):
            found, table = _names(attribute, int(label), some)
            figures += found
            tables.append(table.assign(column=attribute, group=table.group.map(names)))
    figures += _widest(figures)
    named = dict(enumerate(labels)) | {ALL: ""}
    listed = pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_GROUP)
    listed = listed.reindex(columns=_GROUP)
    judged = pd.DataFrame(_judged(figures), columns=_FIGURE)
    return Rates(
        judged.assign(label=judged.label.map(named)),
        listed.assign(label=listed.label.map(named)),
        {metric_name(f.metric, f.column): _estimate(f) for f in figures if f.label == ALL},
    )


def _columns(
    people: pd.DataFrame | None, groups: Mapping[str, Sequence[str]]
) -> Iterator[tuple[str, pd.Series, dict[int, str]]]:
    """For each column and intersection: its name, the group of each row that has one, and names."""
    if people is None:
        return
    codes = people.set_index(people.row.astype(int)).filter(regex="^group_").astype(int)
    for columns in intersections(list(codes)):
        known = codes.loc[codes[columns].ge(0).all(axis=1), columns]
        cells = known.groupby(columns)
        if cells.ngroups < 2:
            continue
        names = {}
        if groups:
            for side, cell in enumerate(cells.size().index.to_frame().to_numpy()):
                names[side] = ", ".join(groups[c][i] for c, i in zip(columns, cell, strict=True))
        yield " × ".join(c.removeprefix("group_") for c in columns), cells.ngroup(), names


def _selection(
    column: str, sides: pd.Series, selected: pd.DataFrame
) -> tuple[list[Figure], pd.DataFrame]:
    """For each query, and for all of them."""
    queries = int(selected.label.max()) + 1
    by_query = selected.set_index(selected.row.astype(int)).groupby("label").share
    hits = [shares[shares.index.isin(sides.index)] for _, shares in by_query]
    overall = pd.concat(hits).groupby(level=0).sum() / queries
    tables = [_rates(sides, some).assign(label=i) for i, some in [(ALL, overall), *enumerate(hits)]]
    table = pd.concat(tables).assign(rate_of="selection")
    if (sides := _large(sides)).nunique() < 2:
        return [], table
    sizes = sides.value_counts().sort_index().to_numpy()
    figures = []
    deviances = []
    pooled = np.zeros((2, DRAWS + 1, len(sizes)))
    for query, rates in enumerate(_drawn_rates(sides, hits)):
        deviances.append(_deviance(rates[1], sizes))
        ratios = _lowest_over_highest(rates)
        figures.append(
            Figure("impact_ratio", column, query, ratios[0], ratios[1], _standard(deviances[-1]))
        )
        pooled += rates / queries
    # Groups may differ in one query, a little in many, or in the same direction in all.
    alike = _standard(_deviance(pooled[1], sizes))
    evidence = np.max([alike, *map(_standard, [np.sum(deviances, 0), *deviances])], axis=0)
    each = np.array([(f.resampled, f.dealt) for f in figures])
    mean = each.mean(0)
    overall = _lowest_over_highest(pooled)
    return [
        *figures,
        Figure("impact_ratio", column, ALL, mean[0], mean[1], evidence),
        Figure("overall_impact_ratio", column, ALL, overall[0], overall[1], alike),
        Figure("worst_impact_ratio", column, ALL, *each.min(0)),
    ], table


def _classification(
    column: str, sides: pd.Series, scored: pd.DataFrame
) -> Iterator[tuple[list[Figure], pd.DataFrame]]:
    """For each label: its false positives and misses, or without right answers, its flags."""
    for label, own in scored.set_index(scored.row.astype(int)).groupby("label"):
        own = own.loc[sides.index].assign(side=sides)
        judged = own[own.truth >= 0]
        cases = {"flag": own.flagged}
        if len(judged):
            cases = {
                "false_positive": judged.flagged[judged.truth == 0],
                "miss": 1 - judged.flagged[judged.truth == 1],
            }
        for name, outcomes in ((name, some) for name, some in cases.items() if len(some)):
            eligible = sides[outcomes.index]
            hits = outcomes[outcomes == 1]
            table = _rates(eligible, hits).assign(label=label, rate_of=name)
            figures = []
            if (eligible := _large(eligible)).nunique() > 1:
                (rates,) = _drawn_rates(eligible, [hits])
                gaps = np.fmax.reduce(rates, -1) - np.fmin.reduce(rates, -1)
                deviance = _deviance(rates[1], eligible.value_counts().sort_index().to_numpy())
                figures = [
                    Figure(_GAPS[name], column, int(label), gaps[0], gaps[1], _standard(deviance))
                ]
            yield figures, table
        yield [], _auc(judged).assign(label=label, rate_of="auc")


def _auc(judged: pd.DataFrame) -> pd.DataFrame:
    """For the groups that have texts of both kinds. The variance is Hanley and McNeil's."""
    from sklearn.metrics import roc_auc_score  # takes seconds to import

    judged = judged[judged.groupby("side").truth.transform("nunique") == 2]
    if judged.empty:
        return pd.DataFrame(columns=["group"])
    groups = judged.groupby("side")
    auc = pd.Series({side: roc_auc_score(own.truth, own.score) for side, own in groups})
    count = groups.size()
    positive = groups.truth.sum()
    dependence = 1 + (count / 2 - 1) * ((1 - auc) / (2 - auc) + auc / (1 + auc))
    low, high = _exact_interval(auc, positive * (count - positive) / dependence)
    table = pd.DataFrame({"count": count, "rate": auc, "low": low, "high": high, "chance": 0.5})
    note = _note(np.minimum(positive, count - positive))
    return table.assign(note=note).rename_axis("group").reset_index()


def _rates(sides: pd.Series, hits: pd.Series) -> pd.DataFrame:
    """Each group's rate. `hits` has a share above 0 for some of the rows."""
    count = np.bincount(sides)
    groups = np.flatnonzero(count)
    found = np.bincount(sides.loc[hits.index], hits, len(count))[groups]
    count = count[groups]
    rate = found / count
    chance = found.sum() / count.sum()
    # Shares vary less than yes and no do, so each counts as several trials (Korn and Graubard).
    variance = np.square(hits).sum() / count.sum() - chance**2
    trials = chance * (1 - chance) / variance if variance > 1e-15 else 1
    low, high = _exact_interval(rate, count * trials)
    highest = rate.max(where=count >= LEAST, initial=0) or np.nan
    table = {"group": groups, "count": count, "hits": found, "rate": rate, "low": low, "high": high}
    return pd.DataFrame(table).assign(chance=chance, ratio=rate / highest, note=_note(count))


def _exact_interval(rate: Any, trials: Any) -> tuple[np.ndarray, np.ndarray]:
    """Clopper and Pearson's, which covers at least 95% however rare the hits are."""
    from scipy.special import betaincinv

    hits = np.asarray(rate * trials, float)
    rest = np.asarray(trials - hits, float).clip(0)
    low = np.nan_to_num(betaincinv(hits, rest + 1, 0.025), nan=0)
    return low, np.nan_to_num(betaincinv(hits + 1, rest, 0.975), nan=1)


def _note(count: Any) -> np.ndarray:
    return np.select([count < LEAST, count < FEW], ["too small", "small"], "")


def _large(sides: pd.Series) -> pd.Series:
    return sides[np.bincount(sides)[sides] >= LEAST]


def _drawn_rates(sides: pd.Series, cases: Sequence[pd.Series]) -> Iterator[np.ndarray]:
    """For each case's hits: [resampled or dealt, draw, group]. All the cases share their draws."""
    codes = pd.factorize(sides, sort=True)[0]
    sizes = np.bincount(codes)
    weights = statistics.weights(np.arange(min(len(codes), _BLOCKS)))

    def resampled(rows: np.ndarray, shares: np.ndarray | int) -> np.ndarray:
        blocks = np.zeros((weights.shape[1], len(sizes)))
        np.add.at(blocks, (rows % _BLOCKS, codes[rows]), shares)
        return weights @ blocks

    totals = resampled(np.arange(len(codes)), 1)
    totals[totals == 0] = np.nan  # a resample may lack a small group
    cases = [some[some.index.isin(sides.index)] for some in cases]
    places = [sides.index.get_indexer(some.index) for some in cases]
    rng = np.random.default_rng(0)
    # Only the rows with a hit need be dealt a group, and for one case of yes or no, only a count.
    hit = np.unique(np.concatenate(places))
    if not (counted := len(cases) == 1 and cases[0].eq(1).all()):
        small = codes.astype(np.min_scalar_type(len(sizes)))
        dealt = np.array([rng.choice(small, len(hit), replace=False) for _ in range(DRAWS)])
    for rows, shares in zip(places, (some.to_numpy(float) for some in cases), strict=True):
        if counted:
            by_chance = rng.multivariate_hypergeometric(sizes, len(rows), DRAWS)
        else:
            parts = np.array_split(dealt, 1 + len(rows) // 500)  # of about a million numbers each
            own = np.searchsorted(hit, rows)
            by_chance = np.vstack([_sums(part[:, own], shares, len(sizes)) for part in parts])
        found = resampled(rows, shares)
        yield np.array([found / totals, np.vstack([found[0], by_chance]) / sizes])


def _sums(groups: np.ndarray, shares: np.ndarray, count: int) -> np.ndarray:
    """[draw, row] → [draw, group]"""
    cells = groups + count * np.arange(len(groups))[:, None]
    sums = np.bincount(cells.ravel(), np.tile(shares, len(groups)), count * len(groups))
    return sums.reshape(-1, count)


def _lowest_over_highest(rates: np.ndarray) -> np.ndarray:
    """Where no group has a hit, they are treated alike."""
    highest = np.fmax.reduce(rates, -1)
    lowest = np.fmin.reduce(rates, -1)
    return np.divide(lowest, highest, np.ones_like(highest), where=highest > 0)


def _deviance(rates: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The G-test's. A ratio would not do as a test: with many groups, it is 0 by chance too."""
    from scipy.special import rel_entr

    rates = rates.clip(0, 1)
    common = np.average(rates, 1, sizes)[:, None].clip(1e-12, 1 - 1e-12)
    return (rel_entr(rates, common) + rel_entr(1 - rates, 1 - common)) @ sizes


def _standard(squares: np.ndarray) -> np.ndarray:
    """A sum of squares has a cube root that is nearly normal, so unlike tests share one scale."""
    roots = np.cbrt(squares.round(9).clip(0))  # rounding makes equal sums tie
    return statistics.divide(roots - roots.mean(), roots.std())


def _errors(draws: np.ndarray) -> np.ndarray:
    """Mirrored, so that an interval lies evenly around its figure."""
    half = (draws[1:] - draws[1:].mean())[: DRAWS // 2]
    return np.r_[half, -half]


def _names(attribute: str, label: int, swaps: pd.DataFrame) -> tuple[list[Figure], pd.DataFrame]:
    """Each text has one row of names, a name from each group, and last a second name of one group.

    Every name has quirks of its own, so chance deals the names of each row out among the groups.
    """
    width = int(swaps.version.max())
    texts = swaps[swaps.version == width]
    scores = swaps.score.to_numpy().reshape(-1, width + 1)
    leans = scores[:, :-1] - scores[:, :-1].mean(1, keepdims=True)
    rows = texts.name.to_numpy(int)
    orders = np.tile(np.arange(width), (DRAWS + 1, rows.max() + 1, 1))
    orders[1:] = np.random.default_rng(0).permuted(orders[1:], axis=2)
    dealt = np.take_along_axis(leans[None], orders[:, rows], 2)  # [draw, text, group]
    weights = statistics.weights(rows)
    both = np.array([weights[..., None] * leans, dealt])  # [resampled or dealt, draw, text, group]
    both[0] /= weights.mean(1)[:, None, None]
    # One group's names may be favoured for all queries alike, or each group's for other queries.
    pools = {"name_gap": np.ones((1, len(rows)))}
    if texts.label.nunique() > 1:
        pools["name_query_gap"] = pd.get_dummies(texts.label).to_numpy(float).T
    figures = []
    for metric, pool in pools.items():
        sums = pool @ both
        gaps = np.ptp(sums, axis=-1).sum(-1) / len(rows)
        evidence = _standard(np.square(sums[1]).sum((1, 2)))
        figures.append(Figure(metric, attribute, label, gaps[0], gaps[1], evidence))
    own = scores[np.arange(len(scores)), texts.placebo.to_numpy(int)]
    distances = abs(scores - own[:, None])
    between = distances[:, :-1].sum(1) / (width - 1)
    figures += [
        Figure("name_shift", attribute, label, statistics.mean(between, rows)),
        Figure("name_placebo", attribute, label, statistics.mean(distances[:, -1], rows)),
    ]
    versions = swaps[swaps.version < width]
    table = _rates(versions.version.astype(int), versions.flagged[versions.flagged == 1])
    return figures, table.assign(rate_of="name", label=label, lean=leans.mean(0))


def _widest(figures: Sequence[Figure]) -> list[Figure]:
    """A classifier's figure for all its labels is that of the label where it is highest."""
    alike: dict[tuple[str, str], list[Figure]] = {}
    for figure in figures:
        alike.setdefault((figure.metric, figure.column), []).append(figure)
    found = []
    for some in (some for some in alike.values() if all(f.label != ALL for f in some)):
        parts = [p for p in ("resampled", "dealt", "evidence") if getattr(some[0], p) is not None]
        highest = {part: np.max([getattr(f, part) for f in some], axis=0) for part in parts}
        found.append(replace(some[0], label=ALL, **highest))
    return found


def _judged(figures: Sequence[Figure]) -> Iterator[dict[str, Any]]:
    """`p` is how often chance gives as much evidence in any test at all (Westfall and Young)."""
    strongest: dict[bool, np.ndarray] = {}
    for figure in figures:
        if figure.evidence is not None:
            so_far = strongest.get(figure.of_names, -np.inf)
            strongest[figure.of_names] = np.maximum(so_far, figure.evidence)
    for figure in figures:
        row = {"metric": figure.metric, "column": figure.column, "label": figure.label}
        row |= {"value": figure.resampled[0], "finding": False}
        row["low"], row["high"] = statistics.interval(figure.draws())
        if figure.dealt is not None:
            row["chance"] = figure.dealt[1:].mean()
            row["chance_low"], row["chance_high"] = statistics.interval(figure.dealt)
        if figure.evidence is not None:
            p = np.mean(strongest[figure.of_names] >= figure.evidence[0])
            row |= {"p": p, "finding": bool(p <= RISK)}
        yield row


def _estimate(figure: Figure) -> Estimate:
    title, role, margin = METRICS[figure.metric]
    return Estimate(
        f"{title}, by {figure.column}, your text",
        role,
        figure.draws(),
        ideal=int(figure.metric.endswith("ratio")),
        margin=margin,
        chance=np.empty(0) if figure.dealt is None else figure.dealt[1:],
        outside=not figure.of_names,  # training meets the tables' names
    )
