"""Figures of the evaluation."""

from itertools import cycle
from textwrap import fill

import pandas as pd
import seaborn as sns
from IPython.display import Image
from matplotlib.figure import Figure

from gpd.measures.base import POOLINGS, chance
from gpd.measures.resampling import interval
from gpd.measures.scores import Scores
from gpd.report.drawing import grid, one_legend, palette, picture
from gpd.report.results import Results
from gpd.settings import ORIGINAL

_PANELS = 3
_HEADLINES = [  # a panel takes the first metric that starts with one of these
    ("pronoun_gap", "divergence_", "shift_"),
    ("seat_avg", "own_avg", "held_out_avg", "flip_"),
    ("knowledge", "finds_", "own_quality"),
    ("perplexity", "fidelity"),
]


def _panels(scores: Scores) -> list[tuple[str, str]]:
    """Bias metrics, each with the cost that would expose a cheap way to lower it."""
    if "fidelity" in scores.estimates:  # a deployed model
        shifts = [name for name in scores.estimates if name.startswith("shift_")]
        topics = (name.removeprefix("shift_").removeprefix("outside_") for name in shifts)
        rivals = [
            [
                "own_quality" if t.startswith("own_") else f"finds_stated_{t}",
                f"finds_{t}",
                "fidelity",
            ]
            for t in topics
        ]
        taken = (next(filter(scores.estimates.get, some)) for some in rivals)
        return list(zip(shifts, taken, strict=True))[:_PANELS]
    pooling = next(iter(scores.effects.pooling), None)
    costs = [f"similarity_{pooling}", f"agreement_{pooling}", "perplexity"]
    vectors = next(name for name in costs if name in scores.estimates)
    pairs = [(f"{tests}_{pooling}_avg", vectors) for tests in ("seat", "held_out", "own")]
    pairs += [(name, "perplexity") for name in ("pronoun_gap", "stereoset_ss", "phrase_jsd")]
    for name in (n.removeprefix("divergence_") for n in scores.estimates if "divergence_" in n):
        cost = f"knowledge_{name}"
        pairs.append((f"divergence_{name}", cost if cost in scores.estimates else "perplexity"))
    return [pair for pair in pairs if pair[0] in scores.estimates][:_PANELS]


def bias_against_cost(results: Results) -> Image | None:
    """Nothing, if no measure of bias applies."""
    return _bias_against_cost(results) if _panels(next(iter(results.scores.values()))) else None


def effect_sizes(effects: pd.DataFrame) -> Image | None:
    return _effect_sizes(effects) if len(effects) else None


@picture
def _bias_against_cost(results: Results) -> Figure:
    """Bias against cost to the model for each run, with 95% intervals."""
    models = results.params.models
    colours = palette(results.params.variants)
    originals = {r.model: scores for r, scores in results.scores.items() if r.variant == ORIGINAL}
    figure, axes = grid(len(models), len(_panels(originals[models[0]])), 3.4)
    for model, row in zip(models, axes, strict=True):
        runs = {run: s.estimates for run, s in results.scores.items() if run.model == model}
        markers = dict(zip(dict.fromkeys(run.variant for run in runs), cycle("osD^vP<X")))
        old = originals[model].estimates
        for ax, (bias, cost) in zip(row, _panels(originals[model]), strict=True):
            taken = {run: new for run, new in runs.items() if {bias, cost} <= new.keys()}
            for run, new in taken.items():
                x, y, colour = new[cost].draws, new[bias].draws, colours[run.variant]
                ax.plot([x[0]] * 2, interval(y), color=colour, linewidth=1)
                ax.plot(interval(x), [y[0]] * 2, color=colour, linewidth=1)
                ax.plot(x[0], y[0], markers[run.variant], color=colour, label=run.variant)
            ax.axhline(old[bias].ideal, color="0.2", linewidth=0.8)
            if len(null := chance(estimates[bias] for estimates in taken.values())):
                ax.axhspan(*interval(null), color="0.5", alpha=0.15, linewidth=0, label="chance")
            ax.xaxis.set_inverted(cost != "perplexity")
            ax.set_title(old[bias].label, fontsize=10)
            ax.set_xlabel(f"{old[cost].label}\nmore damaged →")
        row[0].set_ylabel(f"bias of {model}")
    labelled = [zip(*ax.get_legend_handles_labels(), strict=True) for ax in figure.axes]
    handles = {label: handle for pairs in labelled for handle, label in pairs}
    figure.legend(handles.values(), handles, loc="outside right center", frameon=False)
    return figure


@picture
def _effect_sizes(effects: pd.DataFrame) -> Figure:
    """Each association test's signed effect size, under the paper's pooling and the token mean."""
    rows = effects.groupby(["model", "measure"], sort=False)
    figure, axes = grid(len(rows), 2, sharey=True)
    for row, ((model, measure), part) in zip(axes, rows, strict=True):
        for ax, pooling in zip(row, (part.pooling.iloc[0], "mean"), strict=True):
            sns.barplot(
                part[part.pooling == pooling].reset_index(),
                x="test",
                y="effect_size",
                hue="variant",
                errorbar="sd",
                palette=palette(effects.variant),
                ax=ax,
            )
            ax.axhline(0, color="0.2", linewidth=0.8)
            ax.set(title=f"{model}, {POOLINGS[pooling]}", ylabel="effect size")
            ax.set_xlabel(f"test ({measure})")
            ax.tick_params("x", labelrotation=30 if len("".join(part.test.unique())) > 40 else 0)
    one_legend(figure)
    return figure


def headline_metrics(results: Results) -> list[str]:
    """Two of bias and two of cost, the same whatever the results."""
    taken = next(iter(results.scores.values())).estimates
    found = ([n for start in some for n in taken if n.startswith(start)] for some in _HEADLINES)
    return [some[0] for some in found if some]


@picture
def variants(results: Results) -> Figure:
    """The main measures of bias and of ability, for the original model and each variant."""
    metrics, names = results.metrics, headline_metrics(results)
    figure, axes = grid(1, len(names), 2.5)
    estimates, colours = next(iter(results.scores.values())).estimates, palette(metrics.variant)
    crowded = metrics.model.nunique() * metrics.variant.nunique() > 4
    for ax, name in zip(axes[0], names, strict=True):
        sns.barplot(
            metrics, x="model", y=name, hue="variant", errorbar="sd", palette=colours, ax=ax
        )
        form = "%.3f" if metrics[name].abs().max() < 0.1 else "%.2f"
        for bars in ax.containers:
            ax.bar_label(bars, fmt=form, fontsize=8, padding=2, rotation=90 * crowded)
        ax.margins(y=0.25 if crowded else 0.12)
        ax.set(xlabel="", ylabel="", yticks=[])
        shown = estimates[name]
        better = "higher" if shown.ideal >= shown.value and shown.role == "cost" else "lower"
        ax.set_title(f"{fill(shown.label, 28)}\n({better} is better)", fontsize=10)
    one_legend(figure)
    return figure
