"""A study's parameter file, as a list of jobs. Each job leaves one record."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from gpd.inputs.downloads import pins
from gpd.inputs.reader import Inputs
from gpd.settings import Params, Run, merged, read_yaml
from gpd.support import InputError, validated
from studies.records import Record

# A record that was made before a setting existed had this value of it: section, key and value.
_IMPLIED = [
    ("", "corpus", None),
    ("search", "score", "jsd"),
    ("train", "loss", "paper"),
    ("train", "schedule", "decay"),
    ("train", "pooler_weight", 0),
    ("recipe", "seat_words", "kept"),
    ("evaluate", "only_relevant", False),
    ("glue", "precision", "float32"),
]


@dataclass(frozen=True)
class Job:
    part: str  # in the replication, its stage
    run: Run
    params: Params
    raw: dict[str, Any]  # the same settings, as a params.yaml
    settings: dict[str, Any]  # those that decide its result
    folder: Path
    example: str | None = None  # the worked example that its project starts from
    task: str | None = None  # of GLUE
    search: "Job | None" = None  # whose phrases and prompts it trains on

    @property
    def name(self) -> str:
        return f"{self.part}/{self.folder.name}"

    @property
    def done(self) -> bool:
        """A record that was made with other settings does not count."""
        return _explicit(Record(self.folder).fields.get("settings", {})) == self.settings

    def inputs(self, folder: Path, mirror: Path | None) -> Inputs:
        """For a project in another folder, from which the mirror's own path would not lead."""
        return Inputs(self.params.model_copy(update={"mirror": mirror and str(mirror)}), folder)


def read_plan(root: Path, study: str) -> list[Job]:
    """A part is laid over the study's `settings`, its example and the project's params.yaml."""
    file = Path("studies", study, "params.yaml")
    plan = read_yaml(root / file)
    staged = isinstance(plan["parts"], list)  # the replication's parts have stages, and no names
    jobs: dict[str, Job] = {}
    for part, own in enumerate(plan["parts"], 1) if staged else plan["parts"].items():
        raw = read_yaml(root / "params.yaml")
        if example := own.pop("example", None):
            raw = merged(raw, read_yaml(root / "examples" / example / "params.yaml"))
        raw = merged(merged(raw, plan["settings"]), own)
        where = f"{file}, part {part}: "
        if staged:
            found = _stage_jobs(raw, root / "reports" / study / "records", where, jobs)
        else:
            found = _training_jobs(raw, root / "reports" / study / str(part), where, example)
        for job in found:
            if job.name in jobs and (job.run.trained or job.part == "prompts"):
                raise InputError(f"{where}an earlier part has {job.name} already")
            jobs.setdefault(job.name, job)  # an original belongs to the first part that needs it
    return list(jobs.values())


def _training_jobs(raw: Any, folder: Path, where: str, example: str | None) -> Iterator[Job]:
    """Runs with no search. The deployed models' baselines read `extended` too."""
    one_seed = set(raw.pop("one_seed", []))  # the models that take the first seed alone
    params = validated(Params, raw, where)
    shared = params.model_dump(include={"attributes", "evaluate"})
    shared["train"] = params.train.model_dump(include={"text", "held_out_share"})
    for run in params.runs():
        spared = run.seed != params.seeds[0] and run.model in one_seed
        if run.trained and not spared:
            extended = params.variant(run.variant).extended or params.extended.model_dump()
            settings = {"source": params.sources[run.model], "extended": extended} | shared
            settings = _explicit(settings)
            yield Job(folder.name, run, params, raw, settings, folder / run.name, example)


def _stage_jobs(raw: Any, records: Path, where: str, earlier: dict[str, Job]) -> Iterator[Job]:
    stage = raw.pop("stage", None)
    suffix = f"-{raw.pop('prompts')}" if "prompts" in raw else ""
    published = raw.pop("published_prompts", None)
    watch = raw.pop("watch", None)
    if stage not in ("prompts", "evaluate", "glue"):
        raise InputError(f"{where}stage must be prompts, evaluate or glue, not {stage}")
    if published is not None and published not in pins():
        raise InputError(f"{where}published_prompts: gpd/public.tsv has no {published}")
    params = validated(Params, raw, where)
    # A seed's variants run together, so that an unfinished study has whole pairs.
    runs = sorted(params.runs(), key=lambda run: (params.models.index(run.model), run.seed))
    if stage == "prompts":
        runs = [Run(model) for model in params.models]
    tasks: list[Any] = params.glue.tasks if stage == "glue" else [None]
    for task, run in product(tasks, runs):
        name = run.model + suffix if stage == "prompts" else run.name + (f"-{task}" if task else "")
        settings = _stage_settings(stage, params, run)
        search = None
        if run.trained:
            if (search := earlier.get(f"prompts/{run.model}{suffix}")) is None:
                raise InputError(f"{where}{run.model} needs a prompts part before this one")
            settings["prompts"] = search.settings
            if published:
                settings["published_prompts"] = published
            if watch:
                settings["watch"] = watch
        yield Job(stage, run, params, raw, settings, records / stage / name, None, task, search)


def _stage_settings(stage: str, params: Params, run: Run) -> dict[str, Any]:
    settings: dict[str, Any] = {"source": params.sources[run.model]}
    sections = {stage}
    if stage == "prompts":
        sections = {"attributes", "topics", "links", "phrases", "search"}
    if run.trained:
        variant = params.variant(run.variant)
        settings["recipe"] = {key: value for key, value in variant.model_dump().items() if value}
        if variant.section == "baseline":
            sections |= {"search", "corpus"}
    return _explicit(settings | params.model_dump(include=sections, exclude={"glue": {"tasks"}}))


def _explicit(settings: dict[str, Any], section: str = "") -> dict[str, Any]:
    return {
        key: _explicit(value, key) if isinstance(value, dict) else value
        for key, value in settings.items()
        if (section, key, value) not in _IMPLIED
    }
