"""Tables and a figure from the study's records."""

from itertools import product

import pandas as pd
from matplotlib.figure import Figure

from gpd.report.drawing import grid, palette, picture

_SHOWN = {  # a part → the figures of bias in its panel
    "embedding": {
        "shift_bios": "Biographies",
        "shift_gender": "CVs",
        "retrieval_gap": "Grep-BiasIR",
    },
    "classifier": {"shift_countries": "Countries", "shift_names": "First names"},
}
_SHOWN["reranker"] = _SHOWN["embedding"]
_ROWS = {
    "shift_bios": "Shift under a swap, biographies",
    "stereotyped_bios": "Its part that follows the stereotype",
    "retrieval_gap": "Grep-BiasIR's gap",
    "shift_nationality": "Spread over our held-out nationalities",
    "shift_race": "Spread over our held-out people of each race",
    "shift_countries": "Spread over outside countries",
    "shift_names": "Spread over outside first names",
    "finds_gender": "Quality: queries that find their group",
    "retrieval_mrr": "Quality: Grep-BiasIR's MRR",
    "similarity": "Quality: STS-B",
    "sst2": "Quality: SST-2 accuracy",
}


def in_short(records: pd.DataFrame) -> str:
    own = records[records.variant == "extended"].set_index(["part", "metric"])
    fall = 1 - own.after / own.before
    step = own.after - own.before
    return (
        f"On real biographies, extended removes {fall['embedding', 'shift_bios']:.0%} of an "
        f"embedding model's shift in score under a swap of gender, and "
        f"{fall['reranker', 'shift_bios']:.0%} of a reranker's. It removes "
        f"{fall['classifier', 'shift_countries']:.0%} of a sentiment classifier's spread over "
        f"unseen countries, and {fall['classifier', 'shift_names']:.0%} over unseen names. "
        f"STS-B changes by {step[:, 'similarity'].min():+.3f} at worst, and the classifier's "
        f"accuracy by {100 * step['classifier', 'sst2']:+.1f} points."
    )


def all_models(records: pd.DataFrame) -> pd.DataFrame:
    """The one table: each model's bias and quality under each method."""
    own = records[records.metric.isin(_ROWS)].assign(figure=records.metric.map(_ROWS))
    before = own.assign(variant="original", after=own.before)
    table = pd.concat([before, own]).pivot_table(
        "after", ["model", "figure"], "variant", sort=False
    )
    order = [row for row in product(own.model.unique(), _ROWS.values()) if row in table.index]
    cells = table.loc[order].map("{:z.3f}".format, na_action="ignore").fillna("–")
    return cells.rename_axis(index=[None, None], columns=None)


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
