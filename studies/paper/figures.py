"""The study's figures."""

import json

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from gpd.report import paper
from gpd.report.drawing import grid, palette, picture
from studies.paper.results import MODELS, NOT_RUN, Results
from studies.paper.tables import ABLATED, ABLATIONS

_FAINT = {"fontsize": 8, "color": "0.4"}
SHOWN = ("original", "weighted", "extended")
PANELS = {
    "seat_avg": "SEAT, the paper's test\n(lower is better)",
    "held_out_mean_avg": "Held-out tests, token mean\n(lower is better)",
    "knowledge": "Gender knowledge\n(higher is better; 0.5 is a guess)",
}


@picture
def headline(results: Results) -> Figure:
    """SEAT, bias on unseen topics and gender knowledge, before and after debiasing."""
    figure, axes = grid(1, len(PANELS), height=3.1)
    colours, drawn = palette(SHOWN), dict[str, dict[str, list[float]]]()
    for ax, (metric, title) in zip(axes[0], PANELS.items(), strict=True):
        for i, model in enumerate(MODELS):
            for x, variant in zip(i + np.array([-0.27, 0, 0.27]), SHOWN, strict=True):
                values = results.values(model, variant, metric)
                drawn.setdefault(f"{model}-{variant}", {})[metric] = values.tolist()
                if values.empty:
                    above = ax.get_xaxis_transform()
                    note = f"{variant}: {NOT_RUN}"
                    ax.text(x, 0.03, note, transform=above, rotation=90, ha="center", **_FAINT)
                    continue
                ax.bar(x, values.mean(), 0.25, color=colours[variant], label=variant)
                if len(values) > 1:
                    ax.plot([x] * len(values), values, ".", color="0.15", ms=4, label="a seed")
            if metric == "seat_avg":
                theirs = paper.seat(results.source(model))["General Phrase Debiaser"][-1]
                ax.plot(i, theirs, "D", color="C3", mec="white", label="the paper's result")
        ax.set_xticks(range(len(MODELS)), MODELS.values())
        ax.set(xlim=(-0.55, len(MODELS) - 0.45), ylim=(0, None))
        ax.grid(False, axis="x")
        ax.set_title(title, fontsize=10)
    handles = dict(zip(*axes[0, 0].get_legend_handles_labels()[::-1], strict=True))
    order = [name for name in (*SHOWN, "a seed", "the paper's result") if name in handles]
    figure.legend(
        [handles[name] for name in order], order, loc="outside lower center", ncols=5, frameon=False
    )
    figure.set_label(json.dumps(drawn))  # the file keeps it, so a test can hold it to the summary
    return figure


@picture
def ablations(changes: pd.DataFrame) -> Figure:
    """Each ablation less the whole method, with 95% intervals."""
    figure, axes = grid(1, len(ABLATED), height=3.6, sharey=True)
    parts = list(ABLATIONS.values())
    for ax, (metric, (label, _)) in zip(axes[0], ABLATED.items(), strict=True):
        found = changes[changes.metric == metric].set_index("part").finding
        for y, part in enumerate(parts):
            if part in found:
                ax.plot([found[part].low, found[part].high], [y, y], color="0.15", linewidth=1)
                ax.plot(found[part].value, y, "o", color="0.15", markersize=4)
            else:
                ax.text(0, y, f" {NOT_RUN}", va="center", **_FAINT)
        ax.grid(False, axis="y")
        ax.axvline(0, color=palette([])["weighted"], linewidth=1)
        ax.set_title(label.partition(",")[0], fontsize=10)
        ax.set_xlabel("better →" if metric == "knowledge" else "← better")
        if metric == "perplexity":
            ax.xaxis.set_major_formatter(PercentFormatter(1))
    axes[0, 0].set_yticks(range(len(parts)), parts)
    axes[0, 0].set_ylim(len(parts) - 0.5, -0.5)
    return figure
