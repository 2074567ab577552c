"""The report's tables."""

import pandas as pd

from gpd.report.paper import TESTS, published
from gpd.report.records import Records


def table_1(records: Records) -> pd.DataFrame:
    """Absolute SEAT effect sizes in the paper's layout: ours, as means over seeds, then theirs."""
    rows: dict[tuple[str, str, str], object] = {}
    for model, runs in records.metrics.groupby("model", sort=False):
        for variant, seeds in runs.groupby("variant", sort=False):
            rows[model, "ours", variant] = seeds[[f"seat_{t}" for t in TESTS]].abs().mean().tolist()
        for method, figures in published(records.project.params.sources[model]).items():
            rows[model, "the paper's", method] = figures
    index = pd.MultiIndex.from_tuples(rows, names=["model", "figures", "method"])
    columns = [test if test == "avg" else f"SEAT-{test}" for test in TESTS]
    table = pd.DataFrame(list(rows.values()), index, columns, dtype=float)
    return table.map("{:.2f}".format, na_action="ignore").fillna("–")


def costs(records: Records) -> pd.DataFrame:
    """Each run's held-out JSD, SEAT averages and perplexity."""
    names = {
        "jsd_before": "held-out JSD, before",
        "jsd_after": "held-out JSD, after",
        "seat_avg": "SEAT, paper's pooling",
        "seat_mean_avg": "SEAT, token mean",
        "perplexity": "perplexity",
    }
    table = records.metrics.set_index("run")[list(names)].rename(columns=names)
    return table.map("{:#.3g}".format, na_action="ignore").fillna("–")
