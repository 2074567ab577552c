"""A job with no search: train in a new project, and compare the model with its original."""

import resource
import sys
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any, NamedTuple

import pandas as pd
import torch

from gpd.inputs.reader import Inputs
from gpd.measures import Estimate
from gpd.measures.results import compare, formatted, results, rounded, summary
from gpd.measures.suite import Evaluation, Suite
from gpd.methods import train
from gpd.models import load_trainable
from gpd.pipeline.init import init
from gpd.pipeline.project import Project
from gpd.support.files import replacing, write_json, write_table
from gpd.support.workers import Workers
from studies.deployed import outside
from studies.plan import Job
from studies.records import write_figures
from studies.runner import apart


class Measured(NamedTuple):
    suite: Evaluation
    public: dict[str, Estimate]  # on the deployed study's own tests


def run_jobs(root: Path, jobs: Iterable[Job]) -> None:
    """An original is measured once for all its runs in a part."""
    originals: dict[tuple[str, str], Measured] = {}
    for job in jobs:
        key = job.part, job.run.model
        originals[key] = apart(run_job, root, job, originals.get(key))


def run_job(root: Path, job: Job, original: Measured | None = None) -> Measured:
    """Returns the original's measures, which it takes unless they are given."""
    mirror = Project(root).inputs.mirror  # its path is relative to the root
    with TemporaryDirectory() as folder:
        init(Path(folder), job.example)
        return _train_and_compare(job, job.inputs(Path(folder), mirror), original)


def _train_and_compare(job: Job, inputs: Inputs, original: Measured | None) -> Measured:
    params = job.params
    source = inputs.source(job.run.model)
    workers = Workers.join(params.compute.device)
    model = load_trainable(source, workers.device, params.kind, params.prefixes)
    suite = Suite(inputs, model.kind)
    deployed = model.kind != "masked"
    if deployed:
        outside.keep_from_training(inputs)

    phrases = pd.DataFrame({"phrase": [*chain(*inputs.ready().values())], "weight": 1})
    no_prompts = pd.DataFrame(columns=["prompt"])
    started = process_time()  # which other work on the machine does not lengthen
    training = train(model, phrases, no_prompts, inputs, job.run.variant, job.run.seed, workers)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # before the measures raise it
    cost = {
        "seconds": round(process_time() - started, 1),
        "gigabytes": round(peak * (1 if sys.platform == "darwin" else 1024) / 1e9, 2),
        "threads": torch.get_num_threads(),
    }
    print(f"Trained {job.name}: {cost}", flush=True)

    def measure(lm: Any, seen: pd.DataFrame | None = None) -> Measured:
        return Measured(suite.run(lm, seen), outside.measure(lm, inputs) if deployed else {})

    if original is None:
        original = measure(load_trainable(source, workers.device, params.kind, params.prefixes))
    old, public_old = original
    new, public_new = measure(model, training.seen)
    before = results(old, old, public_old | outside.rise(public_old, public_old))
    after = results(new, old, public_new | outside.rise(public_old, public_new))
    table = formatted(compare(before, after))

    with replacing(job.folder) as scratch:
        for folder, frame in (scratch, after), (scratch / "original", before):
            write_figures(folder, summary(frame), dict(frame.set_index("metric").estimate))
        write_table(scratch / "curve.tsv", training.curve)
    fields = {
        "before": summary(before),
        "after": summary(after) | rounded(training.figures()),
        "table": table.to_dict("index"),
        "cost": cost,
        "about": training.about,
        "settings": job.settings,
    }
    write_json(job.folder.with_suffix(".json"), fields)
    print(table.to_string(), flush=True)
    return original
