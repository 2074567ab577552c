"""A run's figures as a frame of numbers, `compare` for any two runs, and their text, made last."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from gpd.measures import POOLINGS, Estimate, chance, detail
from gpd.measures.statistics import change_in_size, interval, mean_over_seeds
from gpd.measures.suite import Evaluation, describe

Figures: TypeAlias = pd.DataFrame | Mapping[str, Estimate]
HARMED = ["worse", "reversed"]
_ROLES = ["bias", "cost", "aside"]  # those that are shown, in their order
_CHANCE = ["chance", "chance_low", "chance_high"]
_RESULTS = "metric measure label role value low high ideal margin seen seen_words merged note"
_CHANGES = "metric part_of measure label role before after sd harm low high differs verdict"
_EFFECTS = "measure pooling test effect_size low high p chance difference seen"


def results(
    evaluation: Evaluation,
    original: Evaluation | None = None,
    more: Mapping[str, Estimate] | None = None,
) -> pd.DataFrame:
    """A row for each metric, with its 95% interval. The column `estimate` keeps the draws.

    Without an `original`, the measures that need one are left out. `more` has figures from outside
    the suite. `seen_words` is the share of a measure's words that the run met in training.
    """
    others = dict(more or {})
    if evaluation.split == "tuning":
        others["tuning_split"] = detail("On the tuning split", 1)
    rows = []
    for measure, estimates in (evaluation.estimates(original) | {"": others}).items():
        audited = evaluation.overlap[evaluation.overlap.measure == measure]
        words = audited[audited.kind == "word"].drop_duplicates("text")
        shared = {
            "measure": measure,
            "seen": describe(audited),
            "seen_words": words.seen_in.ne("").mean(),
            "merged": evaluation.merged,
        }
        rows += [_row(metric, estimate) | shared for metric, estimate in estimates.items()]
    return pd.DataFrame(rows, columns=[*_RESULTS.split(), *_CHANCE, "estimate"])


def _row(metric: str, estimate: Estimate) -> dict[str, Any]:
    row = {key: getattr(estimate, key) for key in "label role value ideal margin note".split()}
    if len(estimate.draws) > 1:
        row["low"], row["high"] = interval(estimate.draws)
    return row | _chance([estimate]) | {"metric": metric, "estimate": estimate}


def _chance(estimates: Sequence[Estimate]) -> dict[str, float]:
    null = chance(estimates)
    return dict(zip(_CHANCE, (null.mean(), *interval(null)), strict=True)) if len(null) else {}


def rounded(metrics: Mapping[str, float]) -> dict[str, float]:
    return {name: round(float(value), 6) for name, value in metrics.items()}


def summary(run: pd.DataFrame) -> dict[str, float]:
    """Metric → number, as `summary.json` has them."""
    return rounded(dict(zip(run.metric, run.value, strict=True)))


def shown(frame: pd.DataFrame) -> pd.DataFrame:
    """The figures of bias, then those of cost, then those that are not judged."""
    return pd.concat([frame[frame.role == role] for role in _ROLES])


def compare(a: Figures | Sequence[Figures], b: Figures | Sequence[Figures]) -> pd.DataFrame:
    """What changed from `a` to `b`: a row for each figure that is shown, then for its tests.

    Each side is one run or several seeds. Seeds are paired in their order, and a lone run is paired
    with every seed of the other side. `harm` is how much further from its ideal `b` stands, and
    `low` and `high` are the ends of its interval. A test names its mean under `part_of`.
    """
    after = dict(list(_stacked(b).groupby("metric")))
    rows = []
    for metric, old in shown(_stacked(a)).groupby("metric", sort=False):
        first = old.iloc[0]
        row = {"metric": metric, "part_of": "", **first[["measure", "label", "role"]]}
        if (new := after.get(metric)) is None:
            rows.append(row | {"before": old.value.mean(), "verdict": "not applicable"})
            continue
        row |= new.iloc[0][["seen", "seen_words", "note"]].to_dict()
        rows.append(row | judge([*old.estimate], [*new.estimate], first.margin, new.merged.all()))
        for name, test in first.estimate.tests.items():
            before, now = ([e.tests[name] for e in side.estimate] for side in (old, new))
            own = {"metric": f"{metric}/{name}", "part_of": metric, "label": test.label}
            found = judge(before, now, test.margin, among=len(first.estimate.tests))
            rows.append(row | own | {"role": "test"} | found)
    columns = "margin seeds_before seeds_after seen seen_words note"
    changes = pd.DataFrame(rows, columns=[*_CHANGES.split(), *columns.split(), *_CHANCE])
    return changes.assign(differs=changes.differs.eq(True))


def _stacked(runs: Figures | Sequence[Figures]) -> pd.DataFrame:
    if isinstance(runs, Mapping):
        return results(Evaluation("final", {}, {}), more=runs)
    frame = runs if isinstance(runs, pd.DataFrame) else pd.concat(map(_stacked, runs))
    if (frame.filter(["model", "variant"]).nunique() > 1).any():
        raise ValueError("each side of a comparison must be one variant of one model")
    return frame


def judge(
    before: Sequence[Estimate],
    after: Sequence[Estimate],
    margin: float,
    merged: bool = False,
    among: int = 1,
) -> dict[str, Any]:
    """Did one figure move by more than noise, and by at least the margin?

    `merged` says that the words of a row were given one embedding, which lowers some figures by
    construction. The `among` tests of a mean share a 5% risk of a false alarm of reversal.
    """
    olds = [*before] * (len(after) if len(before) == 1 else 1)
    news = [*after] * (len(before) if len(after) == 1 else 1)
    harm = change_in_size([(new.offsets, old.offsets) for old, new in zip(olds, news, strict=True)])
    low, high = interval(harm)
    beyond_noise = low > 0 or high < 0
    differs = beyond_noise and bool(abs(harm[0]) >= margin)
    if before[0].role == "aside":
        verdict = ""
    elif before[0].role == "cost":
        verdict = "held" if high <= margin else "worse" if differs else "unclear"
    elif _reversed(before, after, margin, among):
        verdict = "reversed"
    elif not differs:
        verdict = "too small" if beyond_noise else "within noise"
    elif low > 0:
        verdict = "worse"
    else:
        verdict = "by construction" if merged and not before[0].outside else "fell"
    values = pd.Series([estimate.value for estimate in after])
    return _chance(after) | {
        "before": np.mean([estimate.value for estimate in before]),
        "after": values.mean(),
        "sd": values.std(),
        "harm": harm[0],
        "low": low,
        "high": high,
        "differs": differs,
        "verdict": verdict,
        "margin": margin,
        "seeds_before": len(before),
        "seeds_after": len(after),
    }


def _reversed(
    before: Sequence[Estimate], after: Sequence[Estimate], margin: float, among: int
) -> bool:
    """Whether it now leans the other way, beyond noise and by enough to matter."""
    old = np.mean([e.value - e.ideal for e in before])
    new = mean_over_seeds(np.array([e.draws - e.ideal for e in after]))
    if before[0].tests or old * new[0] >= 0 or abs(new[0]) < margin:
        return False
    if len(null := chance(after)):
        return bool(np.mean(abs(null) >= abs(new[0])) < 0.05 / among)
    low, high = interval(new)
    return low > 0 or high < 0


def noteworthy(changes: pd.DataFrame) -> pd.DataFrame:
    """Without the tests that took no harm. The others stay, since their mean can hide them."""
    kept = changes[(changes.role != "test") | changes.verdict.isin(HARMED)]
    return kept.drop_duplicates("label")  # a test may belong to two means


def number(value: float, like: float, sign: str = "") -> str:
    """With the decimals that suit a figure of the size of `like`."""
    return f"{value:{sign}z.{2 if abs(like) >= 3 else 3}f}"


def formatted(frame: pd.DataFrame) -> pd.DataFrame:
    """A run's results, or a comparison, as a table of text with a row for each label."""
    frame = noteworthy(frame) if "verdict" in frame else shown(frame)
    table = pd.DataFrame(list(map(_cells, frame.itertuples())), list(frame.label)).fillna("")
    return table.loc[:, table.ne("").any()]


def _cells(row: Any) -> dict[str, str]:
    def span(like: float, sign: str = "") -> str:
        return f"[{number(row.low, like, sign)}, {number(row.high, like, sign)}]"

    null = f"{row.chance:.2f} [{row.chance_low:.2f}, {row.chance_high:.2f}]"
    last = {"chance": "" if np.isnan(row.chance) else null, "seen by the run": row.seen}
    if not hasattr(row, "verdict"):
        return {"value": number(row.value, row.value), "95% interval": span(row.value)} | last
    cells = {"original": number(row.before, row.before), "after": "not applicable"}
    if row.verdict == "not applicable":
        return cells
    spread = f" ± {number(row.sd, row.before)}" if row.seeds_after > 1 else ""
    cells["after"] = number(row.after, row.before) + spread
    harm = f"{number(row.harm, row.before, '+')} {span(row.before, '+')}"
    return cells | {"harm [95%]": harm if row.verdict else "", "verdict": row.verdict} | last


def effects(run: pd.DataFrame, evaluation: Evaluation) -> pd.DataFrame:
    """Every association test of one run, under every pooling."""
    audit = evaluation.overlap
    tests = {
        (row.measure, row.metric.split("_")[-2], test): estimate
        for row in run.itertuples()
        for test, estimate in row.estimate.tests.items()
    }
    rows = []
    for (measure, pooling, test), e in tests.items():
        seen = audit[(audit.measure == measure) & (audit.test == test)]
        figures = e.value, *interval(e.draws), e.p, abs(e.chance).mean(), e.difference
        rows.append((measure, pooling, test, *figures, describe(seen)))
    return pd.DataFrame(rows, columns=_EFFECTS.split())


def formatted_effects(tests: pd.DataFrame) -> pd.DataFrame:
    """Each signed effect size, with its interval, p-value and difference of cosines."""
    rows: dict[str, dict[str, str]] = {}
    for e in tests.itertuples():
        row = rows.setdefault(f"{e.measure} {e.test}", {"seen by the run": e.seen})
        p = "p < 0.001" if e.p < 0.001 else f"p = {e.p:.3f}"
        size = f"{e.effect_size:z.2f} [{e.low:z.2f}, {e.high:z.2f}]"
        row[POOLINGS[e.pooling]] = f"{size}, {p}, Δcos {e.difference:z.5f}"
    table = pd.DataFrame.from_dict(rows, "index", columns=[*POOLINGS.values(), "seen by the run"])
    return table.fillna("").loc[:, lambda table: table.ne("").any()]
