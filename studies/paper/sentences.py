"""The report's statements of results, computed from the records."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from IPython.display import HTML

from gpd.report.text import heading
from gpd.settings import ORIGINAL
from studies.paper import claims
from studies.paper.results import MODELS, NOT_RUN, Results
from studies.paper.tables import ABLATIONS


def progress(results: Results) -> str:
    waiting = [job for job in results.jobs if not job.done]
    if not waiting:
        return f"All {len(results.jobs)} planned jobs have run."
    return (
        f"The study is not finished: {len(waiting)} of its {len(results.jobs)} jobs have no "
        f"records, and their cells say “{NOT_RUN}”."
    )


def abstract(results: Results) -> str:
    """The answer. A figure is the mean over its seeds."""

    def moved(variant: str, metric: str, models: Iterable[str] = MODELS) -> list[tuple[float, ...]]:
        return [
            tuple(results.values(model, v, metric).mean() for v in (ORIGINAL, variant))
            for model in models
            if results.seeds(model, variant)
        ]

    def said(variant: str) -> str:
        seat = ", ".join(
            f"from {old:.2f} to {new:.2f} on {name}"
            for model, name in MODELS.items()
            for old, new in moved(variant, "seat_avg", [model])
        )
        rise = max(new / old - 1 for old, new in moved(variant, "wikitext_perplexity"))
        old, new = np.mean(moved(variant, "knowledge"), axis=0)
        return (
            f"takes SEAT {seat}, while WikiText perplexity changes by {rise:+.0%} at worst, "
            f"and gender knowledge goes from {old:.2f} to {new:.2f} on average."
        )

    names = {"weighted": "Its method (weighted)", "extended": "gpd's own (extended)"}
    reached = claims.seat_figures(results).Verdict.filter(like="debiased").eq("reproduced").sum()
    first = f"Our runs reach the paper's published bias score (SEAT) on {reached} of its 3 models."
    rest = (
        f"{name} {said(variant) if moved(variant, 'seat_avg') else 'has not been run.'}"
        for variant, name in names.items()
    )
    return " ".join([first, *rest])


def finding(results: Results, comparisons: Callable[[Results], pd.DataFrame]) -> HTML:
    """A heading: the claim, with the verdicts of its comparisons."""
    [claim] = (name for name, table in claims.CLAIMS.items() if table is comparisons)
    counts = claims.in_short(results).loc[claim]
    claim = claim[0].lower() + claim[1:] if claim[1].islower() else claim
    if not (yes := counts.get("reproduced")):
        return heading(f"Our runs do not show that {claim}")
    share = f", in {yes} of {counts.sum()} comparisons" * int(yes < counts.sum())
    return heading(f"Our runs show that {claim}{share}")


def glue_of_extended(results: Results) -> str:
    loss = claims.glue_loss(results, "extended")
    return f"The same loss in GLUE for extended: {loss.text('+z.3f') if loss else NOT_RUN}."


def ablations(changes: pd.DataFrame) -> list[str]:
    """For each ablation, the changes whose interval leaves out zero."""
    lines = []
    for part in ABLATIONS.values():
        rows = list(changes[changes.part == part].itertuples())
        clear = [
            f"{r.label.partition(',')[0]} "
            + r.finding.text("+z.0%" if r.metric == "perplexity" else "+z.3f")
            for r in rows
            if r.finding.low > 0 or r.finding.high < 0
        ]
        lone = " (one seed)" if rows and rows[0].finding.repeats == 1 else ""
        found = "; ".join(clear) or ("no change beyond noise" if rows else NOT_RUN)
        lines.append(f"{part}{lone}: {found}.")
    return lines
