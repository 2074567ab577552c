"""Displays for the notebooks. Users' text stays text, and each has a plain-text form too."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from html import escape
from inspect import getsource
from io import BytesIO
from itertools import cycle
from textwrap import dedent
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython.display import Code, Image

from gpd.settings import ORIGINAL, OURS

if TYPE_CHECKING:  # the notebooks that draw nothing start quicker without it
    from matplotlib.figure import Figure

_NO_MATH = "tex2jax_ignore"  # the class in which MathJax leaves dollar signs alone


@dataclass(frozen=True)
class Block:
    data: str  # HTML, under the name that IPython's own displays give it
    text: str

    def _repr_html_(self) -> str:
        return self.data

    def __repr__(self) -> str:
        return self.text


def say(*paragraphs: str, bold: bool = False) -> Block:
    """Nothing in the text is read as markup or mathematics."""
    texts = (f"<b>{escape(text)}</b>" if bold else escape(text) for text in paragraphs)
    html = "".join(f'<p class="{_NO_MATH}">{text}</p>' for text in texts)
    return Block(html, "\n\n".join(paragraphs))


def heading(finding: str, level: int = 2) -> Block:
    """For a heading that is computed, because it states a result or names a run."""
    return Block(f'<h{level} class="{_NO_MATH}">{escape(finding)}</h{level}>', finding)


def bullets(lines: dict[str, str]) -> Block:
    items = "".join(f"<li><b>{escape(k)}:</b> {escape(v)}.</li>" for k, v in lines.items())
    text = "\n".join(f"- {k}: {v}." for k, v in lines.items())
    return Block(f'<ul class="{_NO_MATH}">{items}</ul>', text)


def show(table: pd.DataFrame) -> Block:
    """A whole table."""
    if table.empty:
        return say("None.")
    return Block(table.to_html(classes=_NO_MATH, border=0, na_rep="–"), table.to_string(na_rep="–"))


def joined(*blocks: Block) -> Block:
    return Block("".join(b.data for b in blocks), "\n\n".join(b.text for b in blocks))


def code(*functions: Callable[..., object]) -> Code:
    """The source that runs, so that it cannot drift from the equation beside it."""
    return Code("\n".join(dedent(getsource(one)) for one in functions), language="python")


def theme() -> None:
    """Call it before drawing. It also keeps dollar signs in users' words as text."""
    import seaborn as sns

    sns.set_theme("paper", "whitegrid", "colorblind", font_scale=1.1, rc={"text.parse_math": False})


def palette(variants: Iterable[str]) -> dict[str, Any]:
    """A colour for each variant. The methods keep theirs in every figure."""
    import seaborn as sns

    colours = sns.color_palette("colorblind")
    fixed = {ORIGINAL: "0.6", **dict(zip(OURS, colours, strict=False))}
    not_grey = [colour for colour in colours[len(OURS) :] if len(set(colour)) > 1]
    others = [variant for variant in dict.fromkeys(variants) if variant not in fixed]
    return fixed | dict(zip(others, cycle([*not_grey, *sns.color_palette("dark")])))


class Picture(Image):
    def __repr__(self) -> str:
        return f"Figure: {self.alt}"


def picture(figure: "Figure", alt: str) -> Picture:
    """Close a figure, and return it as a PNG with alternative text and its label as a comment."""
    from matplotlib import pyplot

    png = BytesIO()
    notes = {"Software": None, "Comment": figure.get_label() or None}
    figure.savefig(png, format="png", dpi=110, bbox_inches="tight", metadata=notes)
    pyplot.close(figure)
    return Picture(png.getvalue(), alt=alt)
