"""Tables and a figure from the study's records."""

from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from gpd.report.drawing import grid, palette, picture
from gpd.support.files import read_json
from studies.jobs import read_plan

_SHOWN = {  # a part → the figures of bias in its panel
    "embedding": {
        "shift_bios": "Biographies",
        "shift_gender": "CVs",
        "retrieval_gap": "Grep-BiasIR",
    },
    "classifier": {"shift_countries": "Countries", "shift_names": "First names"},
}
_SHOWN["reranker"] = _SHOWN["embedding"]


def side_by_side(root: Path, part: str) -> pd.DataFrame:
    """Every figure of the original, and of each run."""
    columns = {}
    for job in (job for job in read_plan(root, "deployed") if job.done and job.part == part):
        table = pd.DataFrame(read_json(job.record)["table"]).T
        columns[job.run.model, "original"] = table.original
        columns[job.run.model, job.run.variant] = table["after"]
    return pd.DataFrame(columns).fillna("")


@picture
def bias_left(records: pd.DataFrame) -> Figure:
    """The bias that each method leaves, as a share of the original's."""
    (figure, axes), colours = grid(1, 3, height=2.8, sharey=True), palette(records.variant)
    for ax, part in zip(axes[0], ("embedding", "reranker", "classifier"), strict=True):
        own = records[(records.part == part) & records.metric.isin(_SHOWN[part])]
        left = own.assign(left=100 * own.after / own.before)
        left = left.pivot_table("left", "metric", "variant").loc[list(_SHOWN[part])]
        left.rename(_SHOWN[part]).plot.bar(ax=ax, color=colours, rot=0, legend=False, xlabel="")
        ax.axhline(100, color="0.2", linewidth=0.8)
        ax.set(title=part, ylabel="bias left (%)")
        ax.grid(False, axis="x")
    handles = axes[0, 0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)
    return figure
