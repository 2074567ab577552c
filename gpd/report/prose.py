"""The verdict, and the other sentences that are computed from the scores."""

from collections.abc import Sequence
from html import escape

import pandas as pd
from IPython.display import HTML

from gpd.measures.scores import Scores
from gpd.report import findings
from gpd.report.results import Results
from gpd.report.tables import table_2
from gpd.report.text import change, heading, joined, say, show
from gpd.settings import ORIGINAL

_EFFECTS = {True: "improves", False: "worsens"}
_WEIGHTING = (
    "Both are the paper's method. Weighted counts a phrase once for each seed word that chose it, "
    "and unweighted counts it once. A negative difference favours the weights. The two runs of a "
    "seed share their prompts, batches and test items, so the items are resampled in pairs."
)


def verdict(results: Results) -> HTML:
    """What each variant did to its model."""
    blocks = []
    for (model, variant), comparison in results.comparisons.items():
        seeds = len(comparison.after)
        title = f"{model}, {variant} ({f'mean of {seeds} seeds' if seeds > 1 else 'one seed'})"
        lines = findings.verdict(comparison, results.params.variant(variant))
        if results.params.glue.tasks:
            cells = table_2(results).T[[(model, "ours", ORIGINAL), (model, "ours", variant)]]
            moves = [f"{task} {old} → {new}" for task, old, new in cells.itertuples()]
            lines["GLUE, which is not judged"] = "; ".join(moves)
        items = [f"<li><b>{heading}:</b> {escape(text)}.</li>" for heading, text in lines.items()]
        blocks.append(f'<h3>{escape(title)}</h3><ul class="tex2jax_ignore">{"".join(items)}</ul>')
    return HTML("".join(blocks))


def weighting(results: Results) -> HTML:
    """Weighted less unweighted: a heading, then a sentence for each model."""
    blocks, effects = [], set()
    for model, table in results.weighting.items():
        top, found = results.headline(table), table[table.differs]
        sides = {"better": found[found.difference < 0], "worse": found[found.difference > 0]}
        parts = [f"{how} on: {'; '.join(some.label)}" for how, some in sides.items() if len(some)]
        effect = "does not change" if not top.differs else _EFFECTS[top.difference < 0]
        effects.add(f"{effect} {top.label.partition(',')[0]}")
        answer = "Weighted is " + ". It is ".join(parts) + "."
        if not parts:
            answer = "The two do not differ on any measure by more than noise and enough to matter."
        if len(results.params.seeds) == 1:
            answer += " With one seed, the intervals leave out the luck of training: add seeds."
        figure = f"On {model}, weighted less unweighted is {_difference(top)}"
        blocks.append(say(f"{figure} ({top.label}, with its 95% interval). {answer}"))
    if not blocks:
        return say("To see whether weighting helps, list weighted and unweighted under variants.")
    title = f"{effects.pop()} beyond noise" if len(effects) == 1 else "has mixed effects"
    return joined(heading(f"Weighting the phrases {title}"), *blocks, say(_WEIGHTING))


def weighting_table(results: Results) -> HTML:
    columns = {
        m: t.set_index("label").apply(_difference, axis=1) for m, t in results.weighting.items()
    }
    return show(pd.DataFrame(columns).rename_axis(None))


def _difference(row: pd.Series) -> str:
    return f"{row.difference:+z.3f} [{row.low:+z.3f}, {row.high:+z.3f}]"


def remarks(scores: Sequence[Scores]) -> HTML:
    """What was left out, and what the measures have to add."""
    return say(*dict.fromkeys(remark for one in scores for remark in one.remarks()))


def learnt(results: Results) -> HTML:
    """What each variant did to the paper's loss, as means over the seeds."""
    runs = results.metrics[results.metrics.run.isin(results.distributions.run)]
    means = runs.groupby(["model", "variant"], sort=False).mean(numeric_only=True)
    return say(
        *(
            f"{model}, {variant}: the held-out JSD {change(m.jsd_before, m.jsd_after, '.3g')}. "
            "The entropy of the distributions below "
            f"{change(m.entropy_before, m.entropy_after, '.2f')}."
            for (model, variant), m in means.iterrows()
        )
    )
