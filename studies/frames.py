"""A study's current records as frames, and the cells of tables that its reports share."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from gpd.measures.glue import summarise
from gpd.measures.results import HARMED, number, rounded
from studies.plan import read_plan
from studies.records import Record

NOT_RUN = "not run"
_RUN = ["job", "part", "run", "model", "variant", "seed"]


def read_jobs(root: Path, study: str) -> pd.DataFrame:
    """A row for each planned job. Its `record` counts only if it is `done`."""
    rows = []
    for job in read_plan(root, study):
        names = job.name, job.part, job.run.name, job.run.model, job.run.variant, job.run.seed
        rows.append((*names, job.task or "", job.done, Record(job.folder)))
    return pd.DataFrame(rows, columns=[*_RUN, "task", "done", "record"])


def read_figures(jobs: pd.DataFrame) -> pd.DataFrame:
    """A row for each finished run and metric. `before` is the original's, if the record has it."""
    rows = []
    for job in jobs[jobs.done].itertuples():
        summary = job.record.summary
        if job.task:
            summary = rounded(summarise(job.task, job.record.table("predictions")))
        before = job.record.fields.get("before", {})
        names = [getattr(job, column) for column in _RUN]
        rows += [(*names, metric, before.get(metric), value) for metric, value in summary.items()]
    figures = pd.DataFrame(rows, columns=[*_RUN, "metric", "before", "value"])
    return figures.astype({"before": float, "value": float})


def read_verdicts(jobs: pd.DataFrame) -> pd.DataFrame:
    """A row for each line of a finished run's `table`, which compares it with its original."""
    rows = [
        {column: getattr(job, column) for column in _RUN} | {"label": label} | cells
        for job in jobs[jobs.done].itertuples()
        for label, cells in job.record.fields["table"].items()
    ]
    cells = ["label", "original", "after", "harm [95%]", "verdict", "chance", "seen by the run"]
    return pd.DataFrame(rows, columns=[*_RUN, *cells], dtype=object).fillna("")


def progress(jobs: pd.DataFrame) -> str:
    if jobs.done.all():
        return f"All {len(jobs)} planned jobs have their records."
    waiting = jobs.job[~jobs.done]
    return f"Not run, {len(waiting)} of the {len(jobs)} jobs in the plan: {', '.join(waiting)}."


def over_seeds(values: pd.Series, spec: str = "z.2f") -> str:
    """The mean, with the standard deviation if there are several."""
    if values.empty:
        return NOT_RUN
    return f"{values.mean():{spec}}" + (f" ± {values.std():{spec}}" if len(values) > 1 else "")


def before_and_after(figures: pd.DataFrame, by: str, labels: Mapping[str, str]) -> pd.DataFrame:
    """A row for each of the labelled metrics that was measured, and a column for each `by`."""
    cells: dict[str, dict[str, str]] = {}
    for (column, metric), runs in figures.groupby([by, "metric"], sort=False):
        before = runs.before.mean()
        text = f"{number(before, before)} → {number(runs.value.mean(), before)}"
        spread = f" ± {number(runs.value.std(), before)}" if len(runs) > 1 else ""
        cells.setdefault(column, {})[metric] = text + spread
    return pd.DataFrame(cells).reindex(list(labels)).dropna(how="all").rename(labels)


def full_table(verdicts: pd.DataFrame) -> pd.DataFrame:
    """Every line of each run's first seed, without the columns that are empty."""
    first = verdicts[verdicts.seed == 0].set_index(["job", "label"])
    table = first.rename_axis([None, None]).loc[:, "original":]
    return table.loc[:, table.ne("").any()]


def in_short(verdicts: pd.DataFrame, labels: list[str]) -> str:
    """These figures with each seed's verdict, and any other that got worse in some seed."""
    harmed = verdicts.label[verdicts.verdict.isin(HARMED)]
    rows = verdicts[verdicts.label.isin([*labels, *harmed])]
    count = verdicts.seed.nunique()
    said = []
    for label, seeds in rows.groupby("label", sort=False):
        verdict = _each(seeds.verdict)
        if len(seeds) < count:  # a single test has a row only where it was reversed
            verdict += f" in {len(seeds)} of {count} seeds"
        said.append(f"{label} {seeds.original.iloc[0]} → {_each(seeds.after)} ({verdict})")
    return "; ".join(said) or NOT_RUN


def _each(cells: pd.Series) -> str:
    """One for each seed, or just one if they agree."""
    return ", ".join(cells if cells.nunique() > 1 else cells[:1])
