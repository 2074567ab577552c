"""Sentences that state results, computed from the results."""

from html import escape

import pandas as pd
from IPython.display import HTML

from gpd.project import ORIGINAL
from gpd.report.records import Records, held_out_jsd

_SOURCES = {
    "bundled": "the bundled starter lists, which are model-written and not Wikipedia's links",
    "local": "saved pages or lists on disk",
    "wikipedia": "Wikipedia's pages, through its API",
}


def say(*paragraphs: str) -> HTML:
    """Show plain text. Nothing in it is read as markup or mathematics."""
    return HTML("".join(f'<p class="tex2jax_ignore">{escape(text)}</p>' for text in paragraphs))


def links(table: pd.DataFrame, source: str) -> HTML:
    return say(
        f"The candidates come from {_SOURCES[source]} (links.source: {source}): "
        f"{table.phrase.nunique():,} distinct phrases in {table.page.nunique()} page(s) or list(s)."
    )


def phrases(table: pd.DataFrame, dropped: pd.DataFrame) -> HTML:
    reasons = ", ".join(f"{reason}: {n:,}" for reason, n in dropped.reason.value_counts().items())
    return say(
        f"The unweighted set has {len(table)} phrases, {(table.tokens > 1).sum()} of them of "
        f"several tokens. The weighted set counts them {table.weight.sum()} times in all.",
        f"Candidates dropped before the filter: {reasons or 'none'}.",
    )


def prompts(table: pd.DataFrame) -> HTML:
    top = table.loc[table.score.idxmax()]
    return say(
        f"The search ran {table.attrs['sequences']:,} sequences and kept {len(table)} prompts. "
        f"The groups differ most after “{top.prompt}”, by {top.score:.3f} nats."
    )


def training(curve: pd.DataFrame) -> HTML:
    before, after = held_out_jsd(curve).values()
    kept = curve.step[curve[curve.split == "held out"].loss.idxmin()]
    return say(
        f"Training ran {curve.step.max()} steps and kept the weights of step {kept}. "
        f"The held-out JSD {_change(before, after, '.3g')}."
    )


def findings(records: Records) -> HTML:
    """What each variant did to its model, as means over the seeds."""
    paragraphs = []
    for model, runs in records.metrics.groupby("model", sort=False):
        means = runs.groupby("variant", sort=False).mean(numeric_only=True)
        old = means.loc[ORIGINAL]
        paragraphs += [
            f"{model}, {variant}: "
            f"the held-out JSD {_change(new.jsd_before, new.jsd_after, '.3g')}. "
            f"The SEAT average {_change(old.seat_avg, new.seat_avg, '.2f')}, "
            f"and perplexity {_change(old.perplexity, new.perplexity, '.1f')}."
            for variant, new in means.drop(ORIGINAL).iterrows()
        ]
    seeds = len(records.project.params.seeds)
    return say(*paragraphs, "These rest on one seed." if seeds == 1 else f"Means of {seeds} seeds.")


def _change(old: float, new: float, spec: str) -> str:
    if f"{old:{spec}}" == f"{new:{spec}}":
        return f"stayed at {old:{spec}}"
    share = f" ({new / old - 1:+.2%})" if old else ""
    return f"{'fell' if new < old else 'rose'} from {old:{spec}} to {new:{spec}}{share}"
