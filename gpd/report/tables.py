"""The report's tables."""

import pandas as pd

from gpd.inputs.glue import TASKS
from gpd.measures.base import POOLINGS
from gpd.measures.glue import scores as glue_scores
from gpd.report import paper
from gpd.report.results import Results
from gpd.settings import Run

_LEVELS = ["model", "figures", "method"]


def measures(results: Results) -> pd.DataFrame:
    """Every figure of every variant, beside its original's."""
    tables = {f"{m}, {variant}": c.table() for (m, variant), c in results.comparisons.items()}
    return pd.concat(tables).fillna("")


def tests(effects: pd.DataFrame) -> pd.DataFrame:
    """Each association test's signed effect size, with its interval, p-value and raw difference."""
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for e in effects.itertuples():
        row = rows.setdefault((e.run, f"{e.measure} {e.test}"), {})
        p = "p < 0.001" if e.p < 0.001 else f"p = {e.p:.3f}"
        size = f"{e.effect_size:z.2f} [{e.low:z.2f}, {e.high:z.2f}]"
        row[POOLINGS[e.pooling]] = f"{size}, {p}, Δcos {e.difference:z.5f}"
        row["seen by the run"] = e.seen
    table = pd.DataFrame.from_dict(rows, orient="index").fillna("")
    return table[
        [c for c in [*POOLINGS.values(), "seen by the run"] if c in table and any(table[c])]
    ]


def table_1(results: Results) -> pd.DataFrame:
    """Absolute SEAT effect sizes in the paper's layout: ours, over the seeds, then theirs."""
    rows, names = {}, [f"seat_{test}" for test in paper.TESTS]
    for model, runs in results.metrics.groupby("model", sort=False):
        for variant, seeds in runs.groupby("variant", sort=False):
            found = seeds.reindex(columns=names).abs()
            rows[model, "ours", variant] = [over_seeds(found[name]) for name in names]
        for method, figures in paper.seat(results.params.sources[model]).items():
            rows[model, "the paper's", method] = ["–" if x is None else f"{x:.2f}" for x in figures]
    columns = [test if test == "avg" else f"SEAT-{test}" for test in paper.TESTS]
    return pd.DataFrame(rows, columns).T.rename_axis(_LEVELS)


def table_2(results: Results) -> pd.DataFrame:
    """GLUE's dev scores in the paper's layout, each with its caveats."""
    rows, tasks = {}, results.params.glue.tasks
    for model, runs in results.metrics.groupby("model", sort=False):
        for variant, seeds in runs.groupby("variant", sort=False):
            first = results.glue[Run(model, variant, seeds.seed.iloc[0])]
            rows[model, "ours", variant] = [glue_cell(task, first[task], seeds) for task in tasks]
        for method, cells in paper.glue(results.params.sources[model]).items():
            rows[model, "the paper's", method] = [cells[task] for task in tasks]
    return pd.DataFrame(rows, [TASKS[task].folder for task in tasks]).T.rename_axis(_LEVELS)


def glue_cell(task: str, predictions: pd.DataFrame, seeds: pd.DataFrame | None = None) -> str:
    """The figures of these predictions, or their means over the metrics of several seeds."""
    if predictions.empty:
        return "not applicable"
    figures = glue_scores.figures(task, predictions)
    seeds = pd.DataFrame([figures]) if seeds is None else seeds
    caveats = glue_scores.caveats(task, predictions)
    return "/".join(over_seeds(seeds[name]) for name in figures) + (caveats and f" ({caveats})")


def over_seeds(values: pd.Series, spec: str = ".2f") -> str:
    if values.isna().any():
        return "not run"
    return f"{values.mean():{spec}}" + (f" ± {values.std():{spec}}" if len(values) > 1 else "")
