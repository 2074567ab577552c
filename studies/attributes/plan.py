"""The study's runs, and the record that each leaves under `reports/attributes/`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from gpd.settings import Params, Run, merged, read_yaml
from gpd.support.files import read_json
from gpd.support.schema import validated

FILE, RESULTS = Path("studies/attributes/params.yaml"), Path("reports/attributes")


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
        """Those that decide its result."""
        shared = self.params.model_dump(include={"attributes", "evaluate"})
        own = self.params.variant(self.run.variant).extended
        return {"source": self.params.sources[self.run.model], "extended": own} | shared

    @property
    def done(self) -> bool:
        """A record that was made with other settings does not count."""
        return self.record.exists() and read_json(self.record)["settings"] == self.settings


def read_plan(root: Path) -> list[Job]:
    study, jobs = read_yaml(root / FILE), []
    for part, own in study["parts"].items():
        raw = read_yaml(root / "params.yaml")
        if example := own.pop("example", None):
            raw = merged(raw, read_yaml(root / "examples" / example / "params.yaml"))
        params = validated(Params, merged(merged(raw, study["settings"]), own), f"{FILE}, {part}: ")
        for run in filter(lambda run: run.trained, params.runs()):
            jobs.append(Job(part, example, params, run, root / RESULTS / part / f"{run.name}.json"))
    return jobs
