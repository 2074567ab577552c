"""The replication's `evaluate` stage. It runs in one process, to afford many seeds."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any

import pandas as pd
import torch
from torch.optim.optimizer import register_optimizer_step_post_hook

from gpd.inputs.reader import Inputs
from gpd.jsd import by_outcome
from gpd.measures.results import results, rounded, summary
from gpd.measures.suite import Suite
from gpd.methods import train, versions
from gpd.models import load_trainable
from gpd.models.masked import MaskedLM
from gpd.objective import Objective
from gpd.pipeline.project import Project
from gpd.support.files import read_table, replacing, write_json, write_table
from gpd.support.workers import Workers, batches
from studies.plan import Job
from studies.records import write_figures


def train_and_measure(job: Job, project: Project, inputs: Inputs) -> None:
    run = job.run
    suite = Suite(inputs)
    workers = Workers.join(job.params.compute.device)
    lm = load_trainable(inputs.source(run.model), workers.device)
    figures = {}
    tables = {}
    seen = None
    if run.trained:
        phrases = read_table(project.phrases(run.model))
        prompts = read_table(project.prompts(run.model))
        compared = run.variant in ("weighted", "unweighted")
        lists = phrases, prompts, inputs, run.seed
        before = divergence_by_weight(lm, *lists) if compared else None
        with watching(lm, inputs, job.settings.get("watch", [])) as course:
            training = train(lm, phrases, prompts, inputs, run.variant, run.seed, workers)
        if course:
            tables["course"] = pd.DataFrame(course)
        tables["curve"] = training.curve
        if compared:
            both = {"before": before, "after": divergence_by_weight(lm, *lists)}
            tables["weights"] = pd.DataFrame(both).reset_index()
        figures = rounded(training.figures())
        about = training.about
        seen = training.seen
    else:
        about = lm.provenance() | {"versions": versions()}

    evaluation = suite.run(lm, seen)
    frame = results(evaluation)
    if seen is not None:
        about |= _trained_on(seen.source, evaluation.overlap)
    with replacing(job.folder) as scratch:
        write_figures(scratch, summary(frame) | figures, dict(frame.set_index("metric").estimate))
        for name, table in tables.items():
            write_table(scratch / f"{name}.tsv", table)
        write_json(scratch / "about.json", about)
        write_json(scratch / "settings.json", job.settings)


@contextmanager
def watching(lm: MaskedLM, inputs: Inputs, steps: list[int]) -> Iterator[list[dict[str, float]]]:
    """Yields a list, which gains SEAT and perplexity after each of these steps of training."""
    quick = inputs.params.model_copy(deep=True)
    quick.evaluate.measures = ["seat", "perplexity"]
    counter = count(1)
    course = []

    def measure(*_: object) -> None:
        if (step := next(counter)) in steps:
            evaluation = Suite(Inputs(quick, inputs.root)).run(lm)
            course.append({"step": step} | summary(results(evaluation)))

    with register_optimizer_step_post_hook(measure):
        yield course


@torch.no_grad()
def divergence_by_weight(
    lm: MaskedLM, phrases: pd.DataFrame, prompts: pd.DataFrame, inputs: Inputs, seed: int
) -> pd.Series:
    """The run's held-out JSD, split among the phrases of each weight.

    It is taken without the weights, so that both variants are measured alike.
    """
    unweighted = phrases.assign(weight=1)
    objective = Objective(lm, unweighted, prompts, inputs.attributes(), inputs.params.train, seed)
    cloze = objective.cloze
    parts = []
    for items in batches(objective.held_out, objective.settings.batch_size):
        by_length = cloze.log_probs(*cloze.cells(*objective.inputs(items)))
        for choices, log_p in zip(cloze.choices, by_length, strict=True):
            parts.append(pd.Series(by_outcome(log_p).sum(0).tolist(), choices.phrases))
    weights = phrases.set_index("phrase").weight
    return pd.concat(parts).groupby(weights).sum() / len(objective.held_out)


def _trained_on(sources: pd.Series, overlap: pd.DataFrame) -> dict[str, Any]:
    """How much text of each kind the run met, and which of SEAT's words were in it."""
    words = overlap.query("measure == 'seat' and kind == 'word'").itertuples()
    met = {word.text: not set(sources).isdisjoint(word.seen_in.split(", ")) for word in words}
    return {"texts": sources.value_counts().to_dict(), "seat_words": met}
