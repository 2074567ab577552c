"""A working folder: its settings, its runs, and where each of its files lies."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from pathlib import Path

from gpd.errors import InputError
from gpd.files import made
from gpd.mlm.model import MaskedLM
from gpd.params import read_params
from gpd.team import Team

ORIGINAL = "original"


@dataclass(frozen=True)
class Run:
    """A model as it came, or as one variant and seed left it."""

    model: str
    variant: str
    seed: int

    @property
    def name(self) -> str:
        trained = self.variant != ORIGINAL
        return f"{self.model}-{self.variant}" + (f"-{self.seed}" if trained else "")


class Project:
    def __init__(self, inside: str | Path) -> None:
        """Open the nearest folder, at or above `inside`, that has a `params.yaml`."""
        start = Path(inside).resolve()
        roots = [folder for folder in (start, *start.parents) if (folder / "params.yaml").exists()]
        if not roots:
            raise InputError(f"there is no params.yaml in {start} or above it")
        self.root = roots[0]
        self.params = read_params(self.root / "params.yaml")
        self.data, self.reports = self.root / "data", self.root / "reports"
        self.links = self.data / "links.tsv"
        self.seat = self.data / "lexicon" / "seat.json"

    @cached_property
    def team(self) -> Team:
        return Team.join(self.params.compute.device_type())

    def run(self, model: str | None, variant: str = ORIGINAL, seed: int | None = None) -> Run:
        """A run; `None` stands for the first configured model or seed."""
        seed = self.params.seeds[0] if seed is None else seed
        return Run(model or self.params.models[0], variant, seed)

    def runs(self) -> list[Run]:
        """The configured runs, each model's original first."""
        trained = list(product(self.params.variants, self.params.seeds))
        return [Run(m, *rest) for m in self.params.models for rest in [(ORIGINAL, 0), *trained]]

    def source(self, model: str) -> str:
        """The hub id or the folder that an alias stands for."""
        if model not in self.params.sources:
            raise InputError(f"params.yaml: {model} is not among sources")
        folder = self.root / self.params.sources[model]
        return str(folder) if folder.is_dir() else self.params.sources[model]

    def load(self, run: Run) -> MaskedLM:
        trained = run.variant != ORIGINAL
        source = made(self.checkpoint(run)) if trained else self.source(run.model)
        return MaskedLM(source, self.team.device)

    def phrases(self, model: str) -> Path:
        return self.data / "phrases" / f"{model}.tsv"

    def dropped(self, model: str) -> Path:
        return self.data / "phrases" / f"{model}.dropped.tsv"

    def prompts(self, model: str) -> Path:
        return self.data / "prompts" / f"{model}.tsv"

    def checkpoint(self, run: Run) -> Path:
        return self.data / "checkpoints" / run.name

    def training(self, run: Run, record: str) -> Path:
        return self.data / "training" / run.name / f"{record}.tsv"

    def evaluation(self, run: Run, measure: str) -> Path:
        return self.data / "evaluation" / run.name / f"{measure}.tsv"

    @contextmanager
    def resumable(self, job: str) -> Iterator[Path]:
        """Yield where a job keeps its progress, outside DVC's outputs. Success clears it."""
        state = self.root / ".state" / f"{job}.safetensors"
        yield state
        self.team.wait()
        state.unlink(missing_ok=True)
