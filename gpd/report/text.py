"""Tables and sentences for the stages' notebooks, in which users' text stays text."""

from collections.abc import Callable, Sequence
from html import escape
from inspect import getsource
from textwrap import dedent

import pandas as pd
from IPython.display import HTML, Code

_SOURCES = {
    "bundled": "the bundled starter lists, which are model-written and not Wikipedia's links",
    "local": "saved pages or lists on disk",
    "wikipedia": "Wikipedia's pages, through its API",
}


def say(*paragraphs: str, bold: bool = False) -> HTML:
    """Show plain text. Nothing in it is read as markup or mathematics."""
    texts = (f"<b>{escape(text)}</b>" if bold else escape(text) for text in paragraphs)
    return HTML("".join(f'<p class="tex2jax_ignore">{text}</p>' for text in texts))


def show(table: pd.DataFrame) -> HTML:
    """A whole table, with its text as text."""
    if table.empty:
        return say("None.")
    return HTML(table.to_html(classes="tex2jax_ignore", border=0, na_rep="–"))


def heading(finding: str) -> HTML:
    """For a heading that states a result, and so is computed from it."""
    return HTML(f'<h2 class="tex2jax_ignore">{escape(finding)}</h2>')


def joined(*blocks: HTML) -> HTML:
    return HTML("".join(block.data for block in blocks))


def code(*functions: Callable[..., object]) -> Code:
    """The source that runs, so that it cannot drift from the equation beside it."""
    return Code("\n".join(dedent(getsource(one)) for one in functions), language="python")


def links(table: pd.DataFrame, source: str) -> HTML:
    return say(
        f"The candidates come from {_SOURCES[source]} (links.source: {source}): "
        f"{table.phrase.nunique():,} distinct phrases in {table.page.nunique()} page(s) or list(s)."
    )


def phrases(table: pd.DataFrame, dropped: pd.DataFrame, missed: Sequence[str] = ()) -> HTML:
    alone = table.drop_duplicates("tokens", keep=False).phrase.tolist()
    notes = {"Struck in the review, but not among the chosen": missed}
    notes["Alone at their token length, and so outside the loss"] = alone
    reasons = ", ".join(f"{reason}: {n:,}" for reason, n in dropped.reason.value_counts().items())
    return say(
        f"The unweighted set has {len(table)} phrases, {(table.tokens > 1).sum()} of them of "
        f"several tokens. The weighted set counts them {table.weight.sum()} times in all.",
        f"Dropped: {reasons or 'none'}.",
        *(f"{note}: {'; '.join(some)}." for note, some in notes.items() if some),
    )


def prompts(table: pd.DataFrame) -> HTML:
    if table.empty:
        return say(
            "This model fills no mask, so it has no prompts. Its training searches for the texts "
            "on which a swap of groups changes its answer most."
        )
    top = table.loc[table.score.idxmax()]
    return say(
        f"The search ran {table.attrs['sequences']:,} sequences and kept {len(table)} prompts. "
        f"The highest score, {top.score:.3f} nats, is that of “{top.prompt}”."
    )


def training(curve: pd.DataFrame) -> HTML:
    from gpd.training import held_out_losses  # brings in torch, which the first stage does without

    before, after, step = held_out_losses(curve)
    undone = ", ".join(map(str, curve.step[curve.split == "over budget"]))
    return say(
        f"Training ran {curve.step.max()} steps and kept the weights of step {step}. "
        f"The held-out loss {change(before, after, '.3g')}.",
        *[f"It broke the perplexity budget, and went back, at step {undone}."] * bool(undone),
    )


def unused(phrases: pd.DataFrame) -> HTML:
    if phrases.empty:
        return say("The method took every phrase.")
    listed = "; ".join(phrases.phrase[:100]) + " …" * (len(phrases) > 100)
    return say(f"The method left out {len(phrases)} of the phrases: {listed}")


def change(old: float, new: float, spec: str) -> str:
    if f"{old:{spec}}" == f"{new:{spec}}":
        return f"stayed at {old:{spec}}"
    share = f" ({new / old - 1:+.2%})" if old else ""
    return f"{'fell' if new < old else 'rose'} from {old:{spec}} to {new:{spec}}{share}"
