"""A study of `extended` with no search: its runs, and the record that each leaves in `reports/`."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import torch

from gpd.inputs.reader import Inputs
from gpd.measures.scores import Comparison, Scores, rounded
from gpd.methods import train
from gpd.pipeline.init import init
from gpd.pipeline.project import Project
from gpd.settings import Params, Run, merged, read_yaml
from gpd.support.files import read_json, write_json
from gpd.support.schema import validated
from gpd.support.workers import Workers
from gpd.training import Training
from studies import site
from studies.site import ROOT

_SHARED = ("lexicon", "hold_back", "words", "precision")  # of `extended`, with a deployed model


@dataclass(frozen=True)
class Job:
    study: str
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
        """Those that decide its result."""
        shared = self.params.model_dump(include={"attributes", "evaluate"})
        own = self.params.variant(self.run.variant).extended or self.params.extended.model_dump()
        deployed = own.pop("deployed") | {key: own[key] for key in _SHARED}
        own = deployed if self.study == "deployed" else own
        return {"source": self.params.sources[self.run.model], "extended": own} | shared

    @property
    def done(self) -> bool:
        """A record that was made with other settings does not count."""
        return self.record.exists() and read_json(self.record)["settings"] == self.settings

    @property
    def device(self) -> torch.device:
        return Workers.join(self.params.compute.device).device

    def train(self, lm: Any, inputs: Inputs) -> Training:
        """On the ready lists."""
        phrases = pd.DataFrame({"phrase": [*chain(*inputs.ready().values())], "weight": 1})
        no_prompts, workers = pd.DataFrame(columns=["prompt"]), Workers(self.device)
        return train(lm, phrases, no_prompts, inputs, self.run.variant, self.run.seed, workers)

    def keep(self, old: Scores, new: Scores, training: Training) -> None:
        record = {
            "before": rounded(old.summary()),
            "after": rounded(new.summary() | training.figures()),
            "table": Comparison(old, [new]).table().to_dict("index"),
            "threads": torch.get_num_threads(),
            "about": training.about,
            "settings": self.settings,
        }
        write_json(self.record, record)


def read_plan(root: Path, study: str) -> list[Job]:
    file, jobs = Path("studies", study, "params.yaml"), []
    plan = read_yaml(root / file)
    for part, own in plan["parts"].items():
        raw = read_yaml(root / "params.yaml")
        if example := own.pop("example", None):
            raw = merged(raw, read_yaml(root / "examples" / example / "params.yaml"))
        params = validated(Params, merged(merged(raw, plan["settings"]), own), f"{file}, {part}: ")
        for run in filter(lambda run: run.trained, params.runs()):
            record = root / "reports" / study / part / f"{run.name}.json"
            jobs.append(Job(study, part, example, params, run, record))
    return jobs


def main(study: str, run: Callable[[Job, Inputs], None]) -> None:
    """Make the missing records that the command names, or else all of them and the `report`."""
    names, mirror = set(sys.argv[1:]), Project(ROOT).inputs.mirror
    for job in read_plan(ROOT, study):
        if (not names or {job.part, job.name} & names) and not job.done:
            print(f"Running {job.name}.", flush=True)
            with TemporaryDirectory() as folder:
                init(Path(folder), job.example)
                params = job.params.model_copy(update={"mirror": mirror and str(mirror)})
                run(job, Inputs(params, Path(folder)))
    if not names or "report" in names:
        site.report(study)
