"""The figures. Each takes tables with a `model` or `run` column, and gives a panel to each."""

from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
import seaborn as sns
from IPython.display import Image
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gpd.files import replacing

_COLOURS = sns.color_palette("colorblind")
_VARIANTS = {"original": "0.6", "weighted": _COLOURS[0], "unweighted": _COLOURS[1]}
_POOLINGS = {"pooler": "pooler", "first": "first token", "mean": "token mean"}


def picture(draw: Callable[..., Figure]) -> Callable[..., Image]:
    """Draw in one style, with dollar signs as text, and return a PNG."""

    @wraps(draw)
    def drawn(*args: Any) -> Image:
        png = BytesIO()
        with rc_context({**sns.axes_style("whitegrid"), "text.parse_math": False}):
            draw(*args).savefig(png, format="png", dpi=110, metadata={"Software": None})
        return Image(png.getvalue(), alt=(draw.__doc__ or "").partition("\n")[0])

    return drawn


def save(folder: Path, pictures: Mapping[str, Image]) -> None:
    with replacing(folder) as scratch:
        scratch.mkdir()
        for name, image in pictures.items():
            (scratch / f"{name}.png").write_bytes(image.data)


def _grid(rows: int, columns: int, height: float = 3.2, **shared: Any) -> tuple[Figure, Any]:
    figure = Figure((min(4.6 * columns + 2, 10.5), height * rows), layout="constrained")
    return figure, figure.subplots(rows, columns, squeeze=False, **shared)


def _by_model(table: pd.DataFrame) -> tuple[Figure, Iterator[tuple[Axes, pd.DataFrame]]]:
    figure, axes = _grid(1, table.model.nunique(), sharey=True)
    for ax, model in zip(axes[0], table.model.unique(), strict=True):
        ax.set_title(model)
    return figure, zip(axes[0], (p for _, p in table.groupby("model", sort=False)), strict=True)


def _one_legend(figure: Figure) -> None:
    """Move the panels' legends, which are alike, to the side."""
    legends: list[Any] = [legend for ax in figure.axes if (legend := ax.get_legend())]
    labels = [text.get_text() for text in legends[0].get_texts()]
    figure.legend(legends[0].legend_handles, labels, loc="outside right center", frameon=False)
    for legend in legends:
        legend.remove()


@picture
def phrases_by_topic(phrases: pd.DataFrame) -> Figure:
    """The size of each topic in the unweighted and the weighted set."""
    figure, panels = _by_model(phrases)
    for ax, part in panels:
        sizes = part.groupby("topic").weight.agg(unweighted="size", weighted="sum")
        long = sizes.reset_index().melt("topic", var_name="set", value_name="phrases")
        sns.barplot(long, x="topic", y="phrases", hue="set", palette=_VARIANTS, ax=ax)
    _one_legend(figure)
    return figure


@picture
def prompt_scores(prompts: pd.DataFrame) -> Figure:
    """Each prompt's score by its length, with the mean of each length."""
    figure, panels = _by_model(prompts)
    for ax, part in panels:
        sns.scatterplot(part, x="length", y="score", alpha=0.5, color=_COLOURS[0], ax=ax)
        sns.lineplot(part, x="length", y="score", errorbar=None, color="0.2", ax=ax)
        ax.set(xlabel="words in the prompt", ylabel="JSD (nats)", xticks=part.length.unique())
    figure.axes[0].set_ylim(0, prompts.score.max() * 1.1)
    return figure


@picture
def training_curves(curves: pd.DataFrame) -> Figure:
    """The loss on training batches and on held-out items."""
    figure, panels = _by_model(curves)
    for ax, part in panels:
        sns.lineplot(
            part,
            x="step",
            y="loss",
            hue="variant",
            style="split",
            units="seed",
            estimator=None,
            palette=_VARIANTS,
            ax=ax,
        )
        ax.set(yscale="log", ylabel="JSD (nats)")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.yaxis.set_major_formatter("{x:g}")
        ax.yaxis.set_minor_formatter("")
    _one_legend(figure)
    return figure


@picture
def distributions(records: pd.DataFrame) -> Figure:
    """Each group's probabilities for the likeliest phrases, before and after training."""
    figure, axes = _grid(records.run.nunique(), 2, height=4.2, sharex=True, sharey="row")
    for row, (run, part) in zip(axes, records.groupby("run", sort=False), strict=True):
        part = part.assign(label=part.phrase + " (" + part.tokens.astype(str) + ")")
        likeliest = part.sort_values("probability", ascending=False)
        likeliest = likeliest.drop_duplicates(["when", "label"]).groupby(["when", "tokens"]).head(3)
        order = likeliest.sort_values("tokens", kind="stable").label.unique()
        for ax, when in zip(row, ("before", "after"), strict=True):
            shown = part[part.when == when]
            colours = sns.color_palette("Dark2", shown.group.nunique())
            sns.barplot(
                shown, x="probability", y="label", hue="group", order=order, palette=colours, ax=ax
            )
            ax.set_title(f"{run}, {when}\n“{part.prompt.iloc[0]} …”", fontsize=10)
            ax.set(xlabel="probability among phrases of its length", ylabel="phrase (tokens)")
    _one_legend(figure)
    return figure


@picture
def effect_sizes(seat: pd.DataFrame) -> Figure:
    """Signed SEAT effect sizes under the paper's pooling and the token mean."""
    figure, axes = _grid(seat.model.nunique(), 2, sharey=True)
    for ax, ((model, pooling), part) in zip(
        axes.flat, seat.groupby(["model", "pooling"], sort=False), strict=True
    ):
        sns.barplot(
            part, x="test", y="effect_size", hue="variant", errorbar="sd", palette=_VARIANTS, ax=ax
        )
        ax.axhline(0, color="0.2", linewidth=0.8)
        ax.set(title=f"{model}, {_POOLINGS[pooling]}", xlabel="SEAT test", ylabel="effect size")
    _one_legend(figure)
    return figure


@picture
def variants(metrics: pd.DataFrame) -> Figure:
    """Held-out JSD, SEAT and perplexity of the original model and each variant."""
    left = (100 * metrics.jsd_after / metrics.jsd_before).fillna(100).round(3)
    panels = {
        "Held-out JSD, % of the original's": (left, "%.3g"),
        "SEAT average, paper's pooling": (metrics.seat_avg, "%.2f"),
        "Perplexity": (metrics.perplexity, "%.1f"),
    }
    figure, axes = _grid(1, len(panels))
    for ax, (title, (values, form)) in zip(axes[0], panels.items(), strict=True):
        sns.barplot(
            metrics, x="model", y=values, hue="variant", errorbar="sd", palette=_VARIANTS, ax=ax
        )
        for bars in ax.containers:
            ax.bar_label(bars, fmt=form, fontsize=9)
        ax.margins(y=0.1)
        ax.set(xlabel="", ylabel="")
        ax.set_title(f"{title}\n(lower is better)", fontsize=10)
    _one_legend(figure)
    return figure
