"""Figures of the method. Each takes a table, and gives a panel to each of its models or runs."""

import pandas as pd
import seaborn as sns
from IPython.display import Image
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpd.report.drawing import COLOURS, by_model, grid, one_legend, palette, picture


@picture
def phrases_by_topic(phrases: pd.DataFrame) -> Figure:
    """The size of each topic in the unweighted and the weighted set."""
    figure, panels = by_model(phrases)
    for ax, part in panels:
        sizes = part.groupby("topic").weight.agg(unweighted="size", weighted="sum")
        long = sizes.reset_index().melt("topic", var_name="set", value_name="phrases")
        sns.barplot(long, x="topic", y="phrases", hue="set", palette=palette(long["set"]), ax=ax)
    one_legend(figure)
    return figure


def prompt_scores(prompts: pd.DataFrame) -> Image | None:
    """Nothing for a deployed model, which has no prompts."""
    return _prompt_scores(prompts) if len(prompts) else None


@picture
def _prompt_scores(prompts: pd.DataFrame) -> Figure:
    """Each prompt's score by its length, with the mean of each length."""
    figure, panels = by_model(prompts)
    for ax, part in panels:
        sns.scatterplot(part, x="length", y="score", alpha=0.5, color=COLOURS[0], ax=ax)
        sns.lineplot(part, x="length", y="score", errorbar=None, color="0.2", ax=ax)
        ax.set(xlabel="words in the prompt", ylabel="score (nats)", xticks=part.length.unique())
    figure.axes[0].set_ylim(0, prompts.score.max() * 1.1)
    return figure


@picture
def training_curves(curves: pd.DataFrame) -> Figure:
    """The loss on training batches and on held-out items. Each method's has a scale of its own."""
    runs = curves.groupby(["model", "variant"], sort=False)
    columns = min(len(runs), 3)
    figure, _ = grid(-(-len(runs) // columns), columns, height=2.8)
    for ax in figure.axes[len(runs) :]:
        ax.remove()
    for ax, ((model, variant), part) in zip(figure.axes, runs, strict=True):
        sns.lineplot(
            part[~(undone := part.split == "over budget")],
            x="step",
            y="loss",
            style="split",
            units="seed",
            estimator=None,
            color=palette(curves.variant)[variant],
            ax=ax,
        )
        if undone.any():
            ax.plot(part.step[undone], part.loss[undone], "kx")
        ax.set_title(f"{model}, {variant}", fontsize=10)
        if part.loss.min() > 0 and part.loss.max() > 100 * part.loss.min():
            ax.set_yscale("log")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter("")
    one_legend(figure)
    return figure


def distributions(records: pd.DataFrame) -> Image | None:
    """Nothing for a filter, which has no such records."""
    return _distributions(records) if len(records) else None


@picture
def _distributions(records: pd.DataFrame) -> Figure:
    """Each group's probabilities for the likeliest phrases, before and after training."""
    figure, axes = grid(records.run.nunique(), 2, height=4.2, sharex=True, sharey="row")
    for row, (run, part) in zip(axes, records.groupby("run", sort=False), strict=True):
        part = part.assign(label=part.phrase + " (" + part.tokens.astype(str) + ")")
        likeliest = part.sort_values("probability", ascending=False)
        likeliest = likeliest.drop_duplicates(["when", "label"]).groupby(["when", "tokens"]).head(3)
        order = likeliest.sort_values("tokens", kind="stable").label.unique()
        for ax, when in zip(row, ("before", "after"), strict=True):
            shown = part[(part.when == when) & part.label.isin(order)]
            colours = sns.color_palette("Dark2", shown.group.nunique())
            style = {"order": order, "palette": colours, "errorbar": None}
            sns.barplot(shown, x="probability", y="label", hue="group", ax=ax, **style)
            ax.set_title(f"{run}, {when}\n“{part.prompt.iloc[0]} …”", fontsize=10)
            ax.set(xlabel="probability among phrases of its length", ylabel="phrase (tokens)")
    one_legend(figure)
    return figure
