"""`python -m studies.attributes [PART or PART/RUN]…` makes the records that are missing."""

import sys
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
import torch

from gpd.inputs.reader import Inputs
from gpd.measures.scores import Comparison, Scores, rounded
from gpd.measures.suite import Evaluation, Suite
from gpd.methods import train
from gpd.models.masked import load_trainable
from gpd.pipeline.init import init
from gpd.pipeline.notebooks import export, run_notebook
from gpd.pipeline.project import Project
from gpd.support.files import write_json
from gpd.support.workers import Workers
from studies.attributes.plan import RESULTS, Job, read_plan

ROOT = Path(__file__).resolve().parents[2]
_ORIGINALS: dict[tuple[str, str], Evaluation] = {}


def run(job: Job, folder: Path) -> None:
    init(folder, job.example)
    mirror = Project(ROOT).inputs.mirror
    inputs = Inputs(job.params.model_copy(update={"mirror": mirror and str(mirror)}), folder)
    workers, suite = Workers.join(job.params.compute.device), Suite(inputs)
    lm = load_trainable(inputs.source(job.run.model), workers.device)
    if (key := (job.part, job.run.model)) not in _ORIGINALS:
        _ORIGINALS[key] = suite.run(lm)
    phrases = pd.DataFrame({"phrase": [*chain(*inputs.ready().values())], "weight": 1})
    no_prompts = pd.DataFrame(columns=["prompt"])
    training = train(lm, phrases, no_prompts, inputs, job.run.variant, job.run.seed, workers)
    old, new = (Scores(e, _ORIGINALS[key]) for e in (_ORIGINALS[key], suite.run(lm, training.seen)))
    comparison, checks = Comparison(old, [new]), training.curve.query("split == 'held out'")
    record = {
        "before": rounded(old.summary()),
        "after": rounded(new.summary() | training.figures()),
        "loss_after_erasure": round(checks.loss.iloc[1], 6),
        "table": comparison.table().to_dict("index"),
        "threads": torch.get_num_threads(),
        "about": training.about,
        "settings": job.settings,
    }
    write_json(job.record, record)


def main(names: list[str]) -> None:
    for job in read_plan(ROOT):
        if (not names or {job.part, job.name} & set(names)) and not job.done:
            print(f"Running {job.name}.", flush=True)
            with TemporaryDirectory() as folder:
                run(job, Path(folder))
    if not names:
        report = ROOT / RESULTS / "report.ipynb"
        run_notebook(Path(__file__).with_name("report.ipynb"), ROOT, {}, report)
        export(report)


if __name__ == "__main__":
    main(sys.argv[1:])
