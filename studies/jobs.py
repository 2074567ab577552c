"""A study of `extended` with no search: its runs, and the record that each leaves in `reports/`."""

import argparse
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import Any

import pandas as pd
import torch

from gpd.inputs.reader import Inputs
from gpd.measures.scores import Comparison, Scores, rounded
from gpd.methods import train
from gpd.models.loading import load_trainable
from gpd.pipeline.init import init
from gpd.pipeline.project import Project
from gpd.settings import Params, Run, merged, read_yaml
from gpd.support.files import read_json, write_json
from gpd.support.schema import validated
from gpd.support.workers import Workers
from gpd.training import Training
from studies import site
from studies.site import ROOT


@dataclass(frozen=True)
class Trained:
    model: Any
    training: Training
    cost: dict[str, float]


@dataclass(frozen=True)
class Job:
    part: str
    example: str | None
    params: Params
    run: Run
    record: Path

    @property
    def name(self) -> str:
        return f"{self.part}/{self.run.name}"

    @property
    def settings(self) -> dict[str, Any]:
        """Those that decide its result. The deployed models' baselines read `extended` too."""
        shared = self.params.model_dump(include={"attributes", "evaluate"})
        own = self.params.variant(self.run.variant).extended or self.params.extended.model_dump()
        shared["train"] = self.params.train.model_dump(include={"text", "held_out_share"})
        return {"source": self.params.sources[self.run.model], "extended": own} | shared

    @property
    def done(self) -> bool:
        """A record that was made with other settings does not count."""
        return self.record.exists() and read_json(self.record)["settings"] == self.settings

    @property
    def device(self) -> torch.device:
        return Workers.join(self.params.compute.device).device

    def load(self, inputs: Inputs) -> Any:
        source = inputs.source(self.run.model)
        return load_trainable(source, self.device, self.params.kind, self.params.prefixes)

    def train(self, inputs: Inputs) -> Trained:
        """On the ready lists. Call it before measuring, so that the peak memory is training's."""
        phrases = pd.DataFrame({"phrase": [*chain(*inputs.ready().values())], "weight": 1})
        no_prompts = pd.DataFrame(columns=["prompt"])
        workers = Workers(self.device)
        model = self.load(inputs)
        started = process_time()  # which other work on the machine does not lengthen
        run = self.run
        training = train(model, phrases, no_prompts, inputs, run.variant, run.seed, workers)
        cost = {
            "seconds": round(process_time() - started, 1),
            "gigabytes": round(_peak_bytes() / 1e9, 2),
            "threads": torch.get_num_threads(),
        }
        print(f"Trained {self.name}: {cost}", flush=True)
        return Trained(model, training, cost)

    def keep(self, old: Scores, new: Scores, trained: Trained) -> None:
        record = {
            "before": rounded(old.summary()),
            "after": rounded(new.summary() | trained.training.figures()),
            "table": Comparison(old, [new]).table().to_dict("index"),
            "cost": trained.cost,
            "about": trained.training.about,
            "settings": self.settings,
        }
        write_json(self.record, record)
        figures = pd.DataFrame({when: record[when] for when in ("before", "after")})
        print(figures.dropna().to_string(float_format="{:.4f}".format), flush=True)


def _peak_bytes() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return unit * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def read_plan(root: Path, study: str) -> list[Job]:
    file = Path("studies", study, "params.yaml")
    plan = read_yaml(root / file)
    jobs = []
    for part, own in plan["parts"].items():
        raw = read_yaml(root / "params.yaml")
        if example := own.pop("example", None):
            raw = merged(raw, read_yaml(root / "examples" / example / "params.yaml"))
        params = validated(Params, merged(merged(raw, plan["settings"]), own), f"{file}, {part}: ")
        for run in filter(lambda run: run.trained, params.runs()):
            record = root / "reports" / study / part / f"{run.name}.json"
            jobs.append(Job(part, example, params, run, record))
    return jobs


def _names(job: Job) -> set[str]:
    return {job.part, f"{job.part}/{job.run.model}", job.name}


def _in_a_new_project(run: Callable[[Job, Inputs], None], job: Job) -> None:
    mirror = Project(ROOT).inputs.mirror
    params = job.params.model_copy(update={"mirror": mirror and str(mirror)})
    with TemporaryDirectory() as folder:
        init(Path(folder), job.example)
        run(job, Inputs(params, Path(folder)))


def main(study: str, run: Callable[[Job, Inputs], None]) -> None:
    """Make the missing records that the command names, or else all of them and the `report`."""
    parser = argparse.ArgumentParser(f"python -m studies.{study}", description=main.__doc__)
    parser.add_argument("names", nargs="*", help="PART, PART/MODEL, PART/RUN or report")
    parser.add_argument("--variant", help="leave out the other variants")
    parser.add_argument("--again", action="store_true", help="replace the records that exist")
    asked = parser.parse_args()
    names = set(asked.names)
    jobs = read_plan(ROOT, study)
    if unknown := names.difference(["report"], *map(_names, jobs)):
        parser.error(f"{min(unknown)} is not in studies/{study}/params.yaml")
    for job in jobs:
        wanted = (not names or names & _names(job)) and asked.variant in (None, job.run.variant)
        if wanted and (asked.again or not job.done):
            print(f"Running {job.name}.", flush=True)
            # A process of its own, since the peak memory of a process never falls.
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                process.submit(_in_a_new_project, run, job).result()
    if not names or "report" in names:
        site.report(study)
