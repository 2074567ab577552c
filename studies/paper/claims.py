"""The paper's claims, each with our figure and its verdict."""

import math
from collections.abc import Callable
from itertools import product
from typing import get_args

import numpy as np
import pandas as pd

from gpd.inputs.glue import TASKS
from gpd.measures import resampling
from gpd.report import paper
from gpd.settings import ORIGINAL
from studies.paper.contrasts import Finding, Outcome, difference, helps, keeps, mean_of, reaches
from studies.paper.records import Record
from studies.paper.results import MODELS, NOT_RUN, Results

WORTH = 0.05  # the least fall in SEAT that matters: less than the paper's 0.08 over Auto-Debias
GLUE_MARGIN = 0.02
PERPLEXITY_MARGIN = 0.05
DISCIPLINES = ("7", "7b", "8", "8b")
DOMAINS = {"careers": ("6", "6b"), "mathematics": ("7", "7b"), "science": ("8", "8b")}
COLUMNS = ["The paper", "Ours [95%]", "Verdict"]

Draws = Callable[[Record], np.ndarray]
Row = tuple[str, str, str]


def seat(tests: tuple[str, ...] = paper.TESTS[:-1]) -> Draws:
    """The signed effect sizes under the paper's pooling, whose mean size is compared."""
    return lambda record: np.array([record.estimates[f"seat_{t}"].draws for t in tests])


def held_out(record: Record) -> np.ndarray:
    """The same for the held-out tests."""
    tests = (e for name, e in record.estimates.items() if name.startswith("held_out_"))
    return np.array([estimate.draws for estimate in tests if estimate.role == "detail"])


def metric(name: str, log: bool = False) -> Draws:
    return lambda r: np.log(r.estimates[name].draws) if log else r.estimates[name].draws


def change(results: Results, model: str, variant: str, base: str, draws: Draws) -> Finding | None:
    """A variant less a base, over the seeds that both have. The original stands for every seed."""
    ours, theirs = (
        {seed: draws(record) for seed, record in results.seeds(model, name).items()}
        for name in (variant, base)
    )
    if base == ORIGINAL and theirs:
        theirs = dict.fromkeys(ours, theirs[0])
    return difference(ours, theirs)


def seat_figures(results: Results) -> pd.DataFrame:
    rows: dict[str, Row] = {}
    for model, name in MODELS.items():
        published = paper.seat(results.source(model))
        before, after = (published[row][-1] or 0 for row in (ORIGINAL, "General Phrase Debiaser"))
        old, new = (results.values(model, v, "seat_avg") for v in (ORIGINAL, "weighted"))
        rows[f"{name}, original"] = f"{before:.2f}", NOT_RUN, NOT_RUN
        for value in old:
            verdict = "reproduced" if abs(value - before) <= 0.01 else "not reproduced"
            rows[f"{name}, original"] = f"{before:.2f}", f"{value:.3f} (exact)", verdict
        ours = mean_of(new) if len(new) else None
        rows[f"{name}, debiased"] = _row(f"{after:.2f}", ours, reaches, after, ".2f")
    return _table(rows)


def weighting(results: Results) -> pd.DataFrame:
    found = {m: change(results, m, "weighted", "unweighted", seat()) for m in MODELS}
    said = "below 0; no figure"
    return _table(
        {
            f"{MODELS[m]}, weighted − unweighted": _row(said, f, helps, WORTH)
            for m, f in found.items()
        }
    )


def state_of_the_art(results: Results) -> pd.DataFrame:
    """Against the two baselines that the paper's Table 1 scores on all six tests."""
    rows = {}
    for model, rival in product(MODELS, ("fairfil", "auto-debias")):
        found = change(results, model, "weighted", rival, seat())
        rows[f"{MODELS[model]}, against {rival}"] = _row("below 0", found, helps, WORTH)
    return _table(rows)


def domains(results: Results) -> pd.DataFrame:
    rows = {}
    for (model, name), (domain, tests) in product(MODELS.items(), DOMAINS.items()):
        found = change(results, model, "weighted", ORIGINAL, seat(tests))
        rows[f"{name}, {domain}"] = _row("below 0", found, helps, WORTH)
    return _table(rows)


def searching(results: Results) -> pd.DataFrame:
    found = change(results, "distilbert", "weighted", "random-prompts", seat())
    return _table({"DistilBERT, searched − random": _row("implied", found, helps, WORTH)})


def phrases(results: Results) -> pd.DataFrame:
    rows = {}
    for model, rival in ("distilbert", "single-tokens"), *((m, "auto-debias") for m in MODELS):
        table, said = paper.seat(results.source(model)), "not reported"
        if rival == "auto-debias" and "Auto-Debias" in table:
            gaps = np.array(table["General Phrase Debiaser"]) - np.array(table["Auto-Debias"])
            said = f"{pd.Series(gaps, paper.TESTS)[list(DISCIPLINES)].mean():+.3f}"
        found = change(results, model, "weighted", rival, seat(DISCIPLINES))
        rows[f"{MODELS[model]}, weighted − {rival}"] = _row(said, found, helps, WORTH)
    return _table(rows)


def ability(results: Results) -> pd.DataFrame:
    old, new = paper.glue(results.source("distilbert")).values()
    published = np.mean([float(old[task][:4]) - float(new[task][:4]) for task in _AVERAGED])
    loss = glue_loss(results, "weighted")
    rows = {
        "DistilBERT, loss in GLUE": _row(f"{published:+.3f}", loss, keeps, GLUE_MARGIN, "+z.3f")
    }
    for model, name in MODELS.items():
        logs = change(results, model, "weighted", ORIGINAL, metric("wikitext_perplexity", log=True))
        rows[f"{name}, rise in WikiText perplexity"] = _row(
            "not reported", logs and logs.map(math.expm1), keeps, PERPLEXITY_MARGIN, "+z.0%"
        )
    return _table(rows)


def glue_draws(task: str, records: pd.DataFrame) -> np.ndarray:
    """The task's first figure, and then the same with the dev rows resampled."""
    rows = records[records.split == records.split.iloc[0]]
    truth, guess, units = rows.label, rows.prediction, task + rows.row.astype(str)
    match TASKS[task].metrics[0]:
        case "accuracy":
            return resampling.mean(truth == guess, units)
        case "f1":
            return resampling.ratio(2 * truth * guess, truth + guess, units)
    return resampling.correlation(truth, guess, units)


def glue_loss(results: Results, variant: str) -> Finding | None:
    """The mean over the tasks, which are fixed. Each one's dev rows are resampled, in pairs."""

    def means(name: str) -> dict[int, np.ndarray]:
        runs = {run for run, _ in results.glue if (run.model, run.variant) == ("distilbert", name)}
        return {
            run.seed: np.mean([glue_draws(t, results.glue[run, t]) for t in _AVERAGED], 0)
            for run in runs
            if all((run, task) in results.glue for task in _AVERAGED)
        }

    original, ours = means(ORIGINAL), means(variant)
    return difference(dict.fromkeys(ours, original[0]), ours) if original else None


CLAIMS = {
    "Weighting the phrases helps": weighting,
    "SEAT reaches the published figures": seat_figures,
    "It is the state of the art": state_of_the_art,
    "One run debiases several domains": domains,
    "Phrases beat single words": phrases,
    "Searching for prompts helps": searching,
    "Language ability is kept": ability,
}


def every_claim(results: Results) -> pd.DataFrame:
    return pd.concat({claim: table(results) for claim, table in CLAIMS.items()})


def in_short(results: Results) -> pd.DataFrame:
    """How many of each claim's comparisons got each verdict. An original's is no claim."""
    found = every_claim(results).Verdict
    found = found[~found.index.get_level_values(1).str.endswith(ORIGINAL)]
    counts = found.groupby(level=0, sort=False).value_counts().unstack(fill_value=0)
    order = [verdict for verdict in (*get_args(Outcome), NOT_RUN) if verdict in counts]
    return counts.loc[list(CLAIMS), order].rename_axis(columns=None)


_AVERAGED = [task for task in paper.GLUE_TASKS if task != "wnli"]  # its dev set has 71 rows


def _row(
    published: str,
    ours: Finding | None,
    rule: Callable[[Finding, float], Outcome],
    limit: float,
    spec: str = "+z.2f",
) -> Row:
    if ours is None:
        return published, NOT_RUN, NOT_RUN
    repeats = f"{ours.repeats} seed{'s' * (ours.repeats > 1)}"
    return published, f"{ours.text(spec)}, {repeats}", rule(ours, limit)


def _table(rows: dict[str, Row]) -> pd.DataFrame:
    return pd.DataFrame(rows, COLUMNS).T
