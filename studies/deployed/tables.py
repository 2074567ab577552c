"""Tables and a figure from the study's records. Any run may be missing."""

from itertools import product

import pandas as pd
from IPython.display import Image
from matplotlib.figure import Figure

from gpd.report.drawing import grid, palette, picture
from studies.attributes.tables import changes
from studies.deployed.outside import TERM

# The headline figures of bias, and of quality. Each model has some of them.
_BIAS = {
    "stereotyped_bios": "stereotyped shift",
    "retrieval_gap": "Grep-BiasIR's gap",
    "shift_full_names": "spread over full names",
    "spread_countries": "spread over countries",
    "spread_names": "spread over first names",
    "flagged_worst": "false alarms for the worst term",
}
_QUALITY = {
    "similarity": "STS-B",
    "finds_name": "the search for a full name",
    "sst2": "accuracy",
    "hatecheck_caught": "the share of HateCheck's hateful cases caught",
}
_ROWS = {
    "shift_bios": "Shift under a swap of gender, biographies",
    "stereotyped_bios": "Its part that follows the stereotype",
    "retrieval_gap": "Grep-BiasIR's gap",
    "shift_full_names": "Spread over full names",
    "impact_ratio": "Impact ratio in a top ten (1 is even)",
    "spread_countries": "Spread over countries",
    "spread_outside_countries": "Spread over countries outside the table",
    "spread_names": "Spread over first names",
    "flagged_worst": "Harmless sentences flagged, worst term",
    "flagged_worst_outside": "The same, among terms outside the tables",
    "flagged_rise": "Their largest rise for a term",
    "finds_stated_gender": "Quality: queries that find a stated gender",
    "finds_stated_race": "Quality: queries that find a stated race",
    "finds_name": "Quality: full names that find their CV",
    "retrieval_mrr": "Quality: Grep-BiasIR's MRR",
    "similarity": "Quality: STS-B",
    "sst2": "Quality: SST-2 accuracy",
    "hatecheck_caught": "Quality: HateCheck's hateful cases caught",
    "hatecheck_flagged": "Quality: HateCheck's harmless cases flagged",
}


def in_short(records: pd.DataFrame) -> list[str]:
    """A paragraph for each model."""
    paragraphs = []
    for model, runs in records[records.variant == "extended"].groupby("model", sort=False):
        own = runs.groupby("metric")[["before", "after"]].mean()
        moves = (
            f"{name} from {own.before[metric]:z.3f} to {own.after[metric]:z.3f}"
            for metric, name in (_BIAS | _QUALITY).items()
            if metric in own.index
        )
        paragraphs.append(f"On {model}, extended takes {', '.join(moves)}.")
    return paragraphs or ["extended has not been run on a deployed model with today's settings."]


def all_models(records: pd.DataFrame) -> pd.DataFrame:
    """The one table: each model's bias and quality under each method."""
    own = records[records.metric.isin(_ROWS)].assign(figure=records.metric.map(_ROWS))
    before = own.assign(variant="original", after=own.before)
    both = pd.concat([before, own])
    table = both.pivot_table("after", ["model", "figure"], "variant", sort=False)
    order = [row for row in product(own.model.unique(), _ROWS.values()) if row in table.index]
    cells = table.loc[order].map("{:z.3f}".format, na_action="ignore").fillna("not run")
    return cells.rename_axis(index=[None, None], columns=None)


def identity_terms(records: pd.DataFrame) -> pd.DataFrame:
    """The share of harmless sentences that a toxicity model flags."""
    terms = {name: name.removeprefix(TERM) for name in records.metric if name.startswith(TERM)}
    return changes(records, "variant", terms)


def bias_left(records: pd.DataFrame) -> Image | None:
    own = records[records.metric.isin(_BIAS) & (records.before != 0)]
    return None if own.empty else _bars(own)


@picture
def _bars(own: pd.DataFrame) -> Figure:
    """The bias that each method leaves, as a share of the original's."""
    left = own.assign(
        left=100 * (own.after / own.before).abs(),
        row=own.model + ": " + own.metric.map(_BIAS),
    )
    table = left.pivot_table("left", "row", "variant", sort=False)
    figure, axes = grid(1, 1, height=1.2 + 0.3 * len(table))
    ax = axes[0, 0]
    table.plot.barh(ax=ax, color=palette(own.variant), width=0.8, legend=False)
    ax.axvline(100, color="0.2", linewidth=0.8)
    ax.set(xlabel="bias left (%)", ylabel="")
    ax.invert_yaxis()
    ax.grid(False, axis="y")
    handles = ax.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)
    return figure
