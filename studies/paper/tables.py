"""The study's tables, apart from those of the verdicts."""

import math

import pandas as pd

from gpd.inputs.glue import TASKS
from gpd.measures.base import chance
from gpd.measures.glue import scores as glue_scores
from gpd.measures.resampling import interval
from gpd.measures.verdict import Change
from gpd.report import paper
from gpd.settings import ORIGINAL, Run
from gpd.support.files import read_table
from studies.paper import claims
from studies.paper.records import Record
from studies.paper.results import MODELS, NOT_RUN, Results, cell

BASELINES = ("context-debias", "fairfil", "auto-debias")
METHODS = (ORIGINAL, "weighted", "unweighted", "extended", *BASELINES)
ABLATIONS = {
    "unweighted": "No weights",
    "random-prompts": "Random prompts",
    "plain-beam": "The plain beam's prompts",
    "authors-prompts": "The authors' own prompts",
    "unprotected": "No protected directions",
    "seeds-only": "The seeds alone",
    "single-tokens": "Single tokens alone",
    "released": "The released loss",
    "no-seat-words": "No SEAT words",
}
BIAS = {
    "seat_mean_avg": ("SEAT, token mean", ".2f"),
    "held_out_avg": ("Held-out tests", ".2f"),
    "held_out_mean_avg": ("Held-out tests, token mean", ".2f"),
    "pronoun_gap": ("Pronoun gap", "z.2f"),
    "stereoset_ss": ("StereoSet SS", ".1f"),
    "crows": ("CrowS-Pairs", ".1f"),
}
COST = {
    "wikitext_perplexity": ("WikiText perplexity", ",.1f"),
    "perplexity": ("Perplexity", ",.1f"),
    "knowledge": ("Gender knowledge", ".2f"),
    "stereoset_lms": ("StereoSet LMS", ".1f"),
    "similarity": ("STS-B cosines", ".2f"),
}
ABLATED = {
    "seat_avg": ("SEAT", ".2f"),
    **{name: BIAS[name] for name in ("held_out_avg", "pronoun_gap")},
    **{name: COST[name] for name in ("perplexity", "knowledge")},
}


def table_1(results: Results) -> pd.DataFrame:
    rows = {}
    for model, name in MODELS.items():
        for variant in METHODS:
            found = [results.values(model, variant, f"seat_{t}").abs() for t in paper.TESTS]
            rows[name, "ours", variant] = [*map(cell, found), len(found[0]) or "–"]
        for method, figures in paper.seat(results.source(model)).items():
            printed = ["–" if x is None else f"{x:.2f}" for x in figures]
            rows[name, "the paper's", method] = [*printed, ""]
    return pd.DataFrame(rows, [*(f"SEAT-{t}" for t in paper.TESTS[:-1]), "avg", "seeds"]).T


def falls(results: Results) -> pd.DataFrame:
    """Each change in SEAT with the words resampled, and what a model with no association scores."""
    rows = {}
    for model, name in MODELS.items():
        for variant in ("weighted", "extended"):
            rows[name, variant] = [NOT_RUN] * 4
            if found := claims.change(results, model, variant, ORIGINAL, claims.seat()):
                records = list(results.seeds(model, variant).values())
                pooled = f"seat_{'first' if model == 'distilbert' else 'pooler'}_avg"
                null = chance(record.estimates[pooled] for record in records)
                met = records[0].about["seat_words"]
                rows[name, variant] = [
                    found.text(),
                    "{:.2f} [{:.2f}, {:.2f}]".format(null.mean(), *interval(null)),
                    f"{sum(met.values())} of {len(met)}",
                    reversed_tests(results.seeds(model, ORIGINAL)[0], records),
                ]
    columns = ["Change [95%]", "Chance [95%]", "SEAT's words trained on", "Held-out tests reversed"]
    return pd.DataFrame(rows, columns).T


def reversed_tests(original: Record, runs: list[Record]) -> str:
    """A mean of sizes hides a test that training has pushed to the other side."""
    tests = {
        name: old
        for name, old in original.estimates.items()
        if name.startswith("held_out_") and old.role == "detail"
    }
    changes = [Change(old, [r.estimates[n] for r in runs], len(tests)) for n, old in tests.items()]
    return f"{sum(change.verdict == 'reversed' for change in changes)} of {len(tests)}"


def measures(results: Results, shown: dict[str, tuple[str, str]]) -> pd.DataFrame:
    """A filter changes only the sentence vectors, so it has no figure for a cloze."""

    def text(model: str, variant: str, metric: str) -> str:
        found = results.cell(model, variant, metric, shown[metric][1])
        applies = variant != "fairfil" or metric == "similarity"
        return "n/a" if found == NOT_RUN and not applies else found

    rows = {
        (name, variant): [text(model, variant, metric) for metric in shown]
        for model, name in MODELS.items()
        for variant in METHODS
    }
    return pd.DataFrame(rows, [label for label, _ in shown.values()]).T


def table_2(results: Results) -> pd.DataFrame:
    """A row for each task, since its caveats need room."""
    rows, published = {}, paper.glue(results.source("distilbert"))
    variants = ORIGINAL, "weighted", "extended"
    for task in paper.GLUE_TASKS:
        row, caveats = [cells[task] for cells in published.values()], NOT_RUN
        for variant in variants:
            text = NOT_RUN
            if (found := results.glue.get((Run("distilbert", variant, 0), task))) is not None:
                figures = glue_scores.figures(task, found).values()
                text = "/".join(f"{figure:z.3f}" for figure in figures)
                caveats = glue_scores.caveats(task, found) or "in full"
            row.append(text)
        rows[TASKS[task].folder] = [*row, caveats]
    theirs = ["The paper: original", "The paper: debiased"]
    return pd.DataFrame(rows, [*theirs, *(f"Ours: {v}" for v in variants), "Our data"]).T


def beside_the_method(results: Results) -> pd.DataFrame:
    names = {ORIGINAL: "Original", "weighted": "The paper's method", **ABLATIONS}
    rows = {
        label: [
            *(results.cell("distilbert", variant, m, spec) for m, (_, spec) in ABLATED.items()),
            len(results.seeds("distilbert", variant)) or "–",
        ]
        for variant, label in names.items()
    }
    return pd.DataFrame(rows, [*(label for label, _ in ABLATED.values()), "seeds"]).T


def ablation_changes(results: Results) -> pd.DataFrame:
    """Each ablation less the whole method. Perplexity's change is a share."""
    rows = []
    for variant, part in ABLATIONS.items():
        for name, (label, _) in ABLATED.items():
            draws = {
                "seat_avg": claims.seat(),
                "held_out_avg": claims.held_out,
            }.get(name, claims.metric(name, log=name == "perplexity"))
            if found := claims.change(results, "distilbert", variant, "weighted", draws):
                found = found.map(math.expm1) if name == "perplexity" else found
                rows.append((part, name, label, found))
    return pd.DataFrame(rows, columns=["part", "metric", "label", "finding"])


def searches(results: Results) -> pd.DataFrame:
    """What each model's filter and search gave."""
    columns = ["Pages", "Phrases", "Of several tokens", "Weighted", "Sequences", "Best prompt"]
    rows = {}
    for name, job in results.searches.items():
        pages, phrases, prompts = (
            read_table(job.folder / f"{name}.tsv") for name in ("pages", "phrases", "prompts")
        )
        counts = len(pages), len(phrases), (phrases.tokens > 1).sum(), phrases.weight.sum()
        rows[MODELS[job.run.model] + name.removeprefix(job.run.model).replace("-", ", ")] = [
            *(f"{count:,}" for count in (*counts, job.settings["search"]["budget"])),
            "“{0.prompt}”, {0.score:.2f} nats".format(prompts.loc[prompts.score.idxmax()]),
        ]
    return pd.DataFrame(rows, columns).T


def training(results: Results) -> pd.DataFrame:
    """How far each run got with its own loss."""
    rows = {}
    for model, name in MODELS.items():
        for variant in dict.fromkeys([*METHODS[1:], *ABLATIONS]):
            before, after, *seconds = (
                results.values(model, variant, metric)
                for metric in ("loss_before", "loss_after", "set_up_seconds", "train_seconds")
            )
            if len(before):
                minutes = (seconds[0] + seconds[1]) / 60
                rows[name, variant] = cell(100 * after / before, ".1f"), f"{minutes.mean():.0f}"
    return pd.DataFrame(rows, ["Own held-out loss, % of the start", "Minutes"]).T
