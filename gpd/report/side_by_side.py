"""Tables that set the methods side by side."""

import pandas as pd
from IPython.display import HTML

from gpd.report import glossary, paper, text
from gpd.report.results import Results
from gpd.report.tables import over_seeds

_ABSENT = "n/a"


def explained(results: Results, role: str) -> HTML:
    """Every figure of bias, or of cost, over the seeds. Published SEAT stands beside our own."""
    shown = {name: s.estimates[name] for s in results.scores.values() for name in s.shown}
    labels = {name: e.label for name, e in shown.items() if e.role == role}
    table = _over_seeds(results.metrics, labels)
    if role == "bias" and "seat_avg" in results.metrics:
        sources = results.params.sources
        published = [paper.published(sources[model], variant) for model, variant in table.index]
        table[["Published SEAT", "Its pooling"]] = published
    return text.joined(
        text.show(table.T.rename_axis(columns=[None, None]) if labels else table),
        glossary.define(labels),
    )


def training(results: Results) -> pd.DataFrame:
    """Each method's own loss and the paper's JSD on held-out items, and the time that it took."""
    labels = {
        "loss_before": "Own loss, before",
        "loss_after": "Own loss, after",
        "jsd_before": "JSD, before",
        "jsd_after": "JSD, after",
        "set_up_seconds": "Set-up, seconds",
        "train_seconds": "Training, seconds",
    }
    return _over_seeds(results.metrics.dropna(subset="loss_before"), labels)


def _over_seeds(metrics: pd.DataFrame, labels: dict[str, str]) -> pd.DataFrame:
    if not labels:
        return pd.DataFrame()
    runs = metrics.set_index(["model", "variant"]).reindex(columns=list(labels))
    cells = runs.groupby(["model", "variant"], sort=False).agg(
        lambda values: _ABSENT if values.isna().any() else over_seeds(values, precise(values))
    )
    return cells.rename(columns=labels)


def precise(values: pd.Series) -> str:
    """A format that keeps three or four digits."""
    size = abs(values.mean())
    return ".2e" if size >= 1e4 else "z.1f" if size >= 30 else "z.2f" if size >= 3 else "z.3f"
