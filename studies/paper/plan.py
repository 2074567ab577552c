"""The study's parameter file, as a list of jobs. Each job leaves one folder of records."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from gpd.errors import InputError
from gpd.files import read_json
from gpd.params import Params
from gpd.project import Run
from gpd.public import pins
from gpd.schema import explain
from gpd.variants import ORIGINAL, merged
from studies.workspace import read_yaml

FILE = Path("studies/paper/params.yaml")
RESULTS = Path("reports/paper")
_SEARCH = {"attributes", "topics", "links", "phrases", "search"}


@dataclass(frozen=True)
class Job:
    stage: str
    run: Run
    task: str | None
    params: dict[str, Any]  # the whole params.yaml of its part
    settings: dict[str, Any]  # those that decide its result
    folder: Path

    @property
    def done(self) -> bool:
        """Records made with other settings do not count."""
        path = self.folder / "settings.json"
        return path.exists() and read_json(path) == self.settings

    @property
    def targets(self) -> list[str]:
        """What to tell `dvc repro`. Past the search, it must not look upstream for the prompts."""
        task = f"-{self.task}" if self.task else ""
        if self.stage == "prompts":
            return [f"prompts@{self.run.model}"]
        if self.run.variant == ORIGINAL:
            return ["--single-item", "check", f"{self.stage}_original@{self.run.model}{task}"]
        name = self.run.name
        return ["--single-item", "check", f"train@{name}", f"{self.stage}@{name}{task}"]


def read_plan(root: Path) -> list[Job]:
    """A model's original belongs to the first part that needs it."""
    study, jobs = read_yaml(root / FILE), dict[str, Job]()
    base = merged(read_yaml(root / "params.yaml"), study["settings"])
    for number, part in enumerate(study["parts"], 1):
        where, stage = f"{FILE}, part {number}", part.get("stage")
        if stage not in ("prompts", "evaluate", "glue"):
            raise InputError(f"{where}: stage must be prompts, evaluate or glue, not {stage}")
        raw = merged(base, part)
        del raw["stage"]
        published = raw.pop("published_prompts", None)
        if published is not None and published not in pins():
            raise InputError(f"{where}: published_prompts: gpd/public.tsv has no {published}")
        try:
            params = Params.model_validate(raw)
        except ValidationError as error:
            raise InputError(f"{where}: {explain(error)}") from error
        for name, run, task in _jobs(stage, params):
            if name in jobs and (stage == "prompts" or run.variant != ORIGINAL):
                raise InputError(f"{where}: an earlier part has {name} already")
            settings = _settings(stage, params, run)
            if run.variant != ORIGINAL:
                if (search := jobs.get(f"prompts/{run.model}")) is None:
                    raise InputError(f"{where}: {run.model} needs a prompts part before this one")
                settings["prompts"] = search.settings
                if published:
                    settings["published_prompts"] = published
            folder = root / RESULTS / "records" / name
            jobs.setdefault(name, Job(stage, run, task, raw, settings, folder))
    return list(jobs.values())


def _jobs(stage: str, params: Params) -> Iterator[tuple[str, Run, str | None]]:
    for model in params.models:
        trained = product(params.seeds, params.variants)
        runs = [Run(model, ORIGINAL, 0), *(Run(model, variant, seed) for seed, variant in trained)]
        if stage == "prompts":
            yield f"prompts/{model}", runs[0], None
        elif stage == "evaluate":
            yield from ((f"evaluate/{run.name}", run, None) for run in runs)
        else:
            for task, run in product(params.glue.tasks, runs):
                yield f"glue/{run.name}-{task}", run, task


def _settings(stage: str, params: Params, run: Run) -> dict[str, Any]:
    """Without optional settings at their defaults, so that a new one makes no record stale."""
    sections = _SEARCH if stage == "prompts" else {stage}
    recipe = None if run.variant == ORIGINAL else params.recipe(run.variant)
    if recipe and recipe.baseline:
        sections = sections | {"search", "corpus"}
    found = params.model_dump(include=sections, exclude={"glue": {"tasks"}}, exclude_defaults=True)
    if recipe:
        found["recipe"] = recipe.deciding(exclude_defaults=True)
    return {"source": params.sources[run.model]} | found
