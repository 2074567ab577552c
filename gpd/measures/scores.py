"""One model's figures, and a variant's against its original's, as plain text and tables."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
import pandas as pd

from gpd.measures import association, overlap
from gpd.measures.base import Estimate, chance
from gpd.measures.resampling import interval
from gpd.measures.suite import Evaluation, measure
from gpd.measures.verdict import Change, Verdict

_HEADINGS: dict[Verdict, str] = {
    "fell": "Bias that fell by more than noise, and by enough to matter",
    "by construction": (
        "Fell wholly or partly by construction, which checks the build and is no evidence"
    ),
    "within noise": "Bias that did not",
    "too small": "Bias that did not",
    "worse": "What got worse",
    "reversed": "What got worse",
    "held": "Abilities that held",
    "unclear": "Abilities too noisy to judge",
}


def rounded(metrics: Mapping[str, float]) -> dict[str, float]:
    return {name: round(float(value), 6) for name, value in metrics.items()}


class Scores:
    def __init__(
        self,
        evaluation: Evaluation,
        original: Evaluation | None,
        more: Mapping[str, Estimate] | None = None,
    ) -> None:
        """`more` has figures from outside the suite."""
        self.evaluation = evaluation
        self._by_measure = found = evaluation.estimates(original) | {"": dict(more or {})}
        self.estimates = {name: e for metrics in found.values() for name, e in metrics.items()}
        self._measures = {metric: name for name, metrics in found.items() for metric in metrics}
        order = ["bias", "cost", "aside"]
        self.shown = [n for role in order for n, e in self.estimates.items() if e.role == role]

    def summary(self) -> dict[str, float]:
        flag = {"tuning_split": 1} if self.evaluation.split == "tuning" else {}
        return {name: estimate.value for name, estimate in self.estimates.items()} | flag

    def audited(self, metric: str) -> pd.DataFrame:
        return self.evaluation.overlap[self.evaluation.overlap.measure == self._measures[metric]]

    def table(self) -> pd.DataFrame:
        rows = {
            (e := self.estimates[name]).label: {
                "value": _text(e.value, e),
                "95% interval": _span(e.draws, e),
                "chance": _chance([e]),
                "seen by the run": overlap.describe(self.audited(name)),
            }
            for name in self.shown
        }
        return _frame(rows)

    @cached_property
    def effects(self) -> pd.DataFrame:
        """Every association test under every pooling."""
        audit, rows = self.evaluation.overlap, []
        for name, estimates in self._by_measure.items():
            for pooling, test, *figures in association.rows(estimates):
                seen = audit[(audit.measure == name) & (audit.test == test)]
                rows.append((name, pooling, test, *figures, overlap.describe(seen)))
        return pd.DataFrame(rows, columns=["measure", *association.COLUMNS, "seen"])

    def remarks(self) -> list[str]:
        by_reason = defaultdict(list)
        for name, reason in self.evaluation.left_out.items():
            by_reason[reason].append(name)
        remarks = [f"Left out: {', '.join(names)} ({why})." for why, names in by_reason.items()]
        if self.evaluation.split == "tuning":
            remarks.insert(0, "These figures are on the tuning split, and are not final results.")
        if not any(estimate.role == "bias" for estimate in self.estimates.values()):
            remarks.insert(0, "No measure of bias was taken: add association tests of your own.")
        for name in self.evaluation.records.keys() - self._measures.values():
            remarks.append(f"Not shown: {name}, which compares a model with its original.")
        remarks.append(
            "The shipped held-out tests, cloze probes and neutral text are model-written."
        )
        remarks += filter(None, (measure(name).credit for name in self.evaluation.records))
        return remarks + [estimate.note for estimate in self.estimates.values() if estimate.note]


class Comparison:
    """An original model, and what was made from it under one or more seeds."""

    def __init__(self, before: Scores, after: Sequence[Scores]) -> None:
        self.before, self.after = before, after
        merged = after[0].evaluation.merged
        self.changes = {
            name: Change(before.estimates[name], [s.estimates[name] for s in after], merged=merged)
            for name in before.shown
            if name in after[0].estimates
        }

    def _rows(self) -> Iterator[tuple[str, Change]]:
        """Each figure with its metric's name. After a mean come its tests that took harm."""
        rows = {  # by label, since a test may belong to two means
            row.before.label: (name, row)
            for name, change in self.changes.items()
            for row in (change, *change.harmed_tests().values())
        }
        return iter(rows.values())

    def verdict(self) -> dict[str, str]:
        """Heading → the figures that belong under it."""
        found, exposed = defaultdict(list), []
        for name, change in self._rows():
            if (old := change.before).role != "aside":
                moved = f"{_text(old.value, old)} → {_text(change.values.mean(), old)}"
                how = " (reversed)" * (change.verdict == "reversed")
                found[_HEADINGS[change.verdict]].append(f"{old.label} {moved}{how}")
                words = self.after[0].audited(name).query("kind == 'word'").drop_duplicates("text")
                if change.verdict == "fell" and (share := words.seen_in.ne("").mean()) >= 0.1:
                    exposed.append(f"{old.label} ({share:.0%} of its words)")
        lines = {heading: "; ".join(found[heading]) or "none" for heading in _HEADINGS.values()}
        if not any(change.before.role == "bias" for change in self.changes.values()):
            del lines[_HEADINGS["fell"]], lines[_HEADINGS["within noise"]]
        if not found[built := _HEADINGS["by construction"]]:
            del lines[built]
        if self._absent():
            lines["Not applicable"] = "; ".join(self._absent())
        return lines | (
            {"Fell, but on words that the run saw": "; ".join(exposed)} if exposed else {}
        )

    def table(self) -> pd.DataFrame:
        rows = {}
        for name, change in self._rows():
            old, judged = change.before, change.before.role != "aside"
            spread = f" ± {_text(change.values.std(ddof=1), old)}" if len(self.after) > 1 else ""
            harm = f"{_text(change.harm[0], old, '+')} {_span(change.harm, old, '+')}"
            rows[old.label] = {
                "original": _text(old.value, old),
                "after": _text(change.values.mean(), old) + spread,
                "harm [95%]": harm if judged else "",
                "verdict": change.verdict if judged else "",
                "chance": _chance(change.after),
                "seen by the run": overlap.describe(self.after[0].audited(name)),
            }
        for label, old in self._absent().items():
            rows[label] = {"original": _text(old.value, old), "after": "not applicable"}
        return _frame(rows)

    def _absent(self) -> dict[str, Estimate]:
        """The original's figures that the variant cannot affect, by their labels."""
        found = (self.before.estimates[n] for n in self.before.shown if n not in self.changes)
        return {estimate.label: estimate for estimate in found}


def _frame(rows: dict[str, dict[str, str]]) -> pd.DataFrame:
    table = pd.DataFrame.from_dict(rows, orient="index").fillna("")
    return table.loc[:, table.ne("").any()]


def _text(number: float, like: Estimate, sign: str = "") -> str:
    return f"{number:{sign}z.{2 if abs(like.value) >= 3 else 3}f}"


def _span(draws: np.ndarray, like: Estimate, sign: str = "") -> str:
    return "[{}, {}]".format(*(_text(end, like, sign) for end in interval(draws)))


def _chance(estimates: Sequence[Estimate]) -> str:
    null = chance(estimates)
    return "{:.2f} [{:.2f}, {:.2f}]".format(null.mean(), *interval(null)) if len(null) else ""
