"""A job with no search: train in a new project, and compare the model with its original."""

import resource
import sys
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import pandas as pd
import torch

from gpd.inputs.reader import Inputs
from gpd.measures.results import compare, formatted, results, rounded, summary
from gpd.measures.suite import Suite
from gpd.methods import train
from gpd.models import load_trainable
from gpd.pipeline.init import init
from gpd.pipeline.project import Project
from gpd.support.files import replacing, write_json, write_table
from gpd.support.workers import Workers
from studies.deployed import outside
from studies.plan import Job
from studies.records import write_figures


def run_job(root: Path, job: Job) -> None:
    mirror = Project(root).inputs.mirror  # its path is relative to the root
    with TemporaryDirectory() as folder:
        init(Path(folder), job.example)
        _train_and_compare(job, job.inputs(Path(folder), mirror))


def _train_and_compare(job: Job, inputs: Inputs) -> None:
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

    original = load_trainable(source, workers.device, params.kind, params.prefixes)
    old = suite.run(original)
    new = suite.run(model, training.seen)
    public_old = outside.measure(original, inputs) if deployed else {}
    public_new = outside.measure(model, inputs) if deployed else {}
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
