"""A working folder: its settings, and where each of its outputs lies."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from gpd.inputs.reader import Inputs
from gpd.models.source import SIDE_FILES, WEIGHTS
from gpd.settings import ORIGINAL, Run, read_params
from gpd.support import InputError
from gpd.support.files import made, read_table, remove, replacing

if TYPE_CHECKING:  # these bring in torch, which the quick stages do without
    from gpd.models.base import Model
    from gpd.record import Training
    from gpd.support.workers import Workers

# What gpd writes into a model's folder, and what other programs leave in any folder.
_MODEL_FILES = """README.md filter.safetensors model.safetensors.index.json
    [0-9]_Pooling [0-9]_Dense [0-9]_LayerNorm [0-9]_Normalize""".split()
_MODEL_FILES += [*WEIGHTS, *(pattern.split("/")[0] for pattern in SIDE_FILES)]
_CLUTTER = (".DS_Store", ".ipynb_checkpoints", "*.partial")


def find_root(inside: str | Path) -> Path:
    """The nearest folder, at or above `inside`, that has a `params.yaml`."""
    start = Path(inside).resolve()
    for folder in (start, *start.parents):
        if (folder / "params.yaml").exists():
            return folder
    raise InputError(f"there is no params.yaml in {start} or above it")


class Project:
    def __init__(self, inside: str | Path) -> None:
        self.root = find_root(inside)
        self.params = read_params(self.root / "params.yaml")
        self.data = self.root / "data"
        self.reports = self.root / "reports"
        self.links = self.data / "links.tsv"
        self.snapshot = self.data / "wikipedia"

    @property
    def inputs(self) -> Inputs:
        return Inputs(self.params, self.root)

    @property
    def workers(self) -> "Workers":
        from gpd.support.workers import Workers

        return Workers.join(self.params.compute.device, self.params.compute.processes)

    def run(self, model: str | None, variant: str = ORIGINAL, seed: int | None = None) -> Run:
        """A run whose folders may be replaced. `None` stands for the first model or seed."""
        seed = self.params.seeds[0] if seed is None else seed
        run = Run(model or self.params.models[0], variant, seed)
        measures = ["measures", "overlap", *self.params.evaluate.measures]
        if (index := self.evaluation(run) / "measures.tsv").exists():  # of an earlier run
            measures += list(read_table(index).measure)
        _refuse_foreign_files(self.weights(run), _MODEL_FILES)
        _refuse_foreign_files(self.checkpoint(run), _MODEL_FILES)
        _refuse_foreign_files(self.evaluation(run), [f"{name}.tsv" for name in measures])
        return run

    def source(self, run: Run) -> str | Path:
        return made(self.weights(run)) if run.trained else self.inputs.source(run.model)

    def load(self, run: Run) -> Any:
        from gpd.models import load_trainable

        params = self.params
        return load_trainable(self.source(run), self.workers.device, params.kind, params.prefixes)

    def save(self, run: Run, lm: "Model", training: "Training") -> None:
        if self.workers.leads:
            lm.save(self.weights(run))
            training.save(self.training(run))
            self.write_checkpoint(run, with_card=False)

    def seen(self, run: Run) -> pd.DataFrame | None:
        """What a run trained on. If it took the phrases as they are, also what chose them."""
        if not run.trained:
            return None
        seen = read_table(self.training(run) / "seen.tsv")
        if "sentences" in set(seen.source) or "phrases" not in set(seen.source):
            return seen
        seeds = [seed for words in self.inputs.seeds().values() for seed in words]
        rows = [*product(["seeds"], seeds), *product(["filter templates"], self.inputs.templates())]
        return pd.concat([pd.DataFrame(rows, columns=seen.columns), seen])

    def phrases(self, model: str) -> Path:
        return self.data / "phrases" / f"{model}.tsv"

    def dropped(self, model: str) -> Path:
        return self.data / "phrases" / f"{model}.dropped.tsv"

    def prompts(self, model: str) -> Path:
        return self.data / "prompts" / f"{model}.tsv"

    def audit(self, model: str) -> Path:
        return self.data / "audit" / model

    def weights(self, run: Run) -> Path:
        return self.data / "weights" / run.name

    def training(self, run: Run) -> Path:
        return self.data / "training" / run.name

    def evaluation(self, run: Run) -> Path:
        return self.data / "evaluation" / run.name

    def glue(self, run: Run, task: str) -> Path:
        return self.data / "evaluation" / "glue" / f"{run.name}-{task}.tsv"

    def card(self, run: Run) -> Path:
        return self.reports / "cards" / f"{run.name}.md"

    def checkpoint(self, run: Run) -> Path:
        return self.data / "checkpoints" / run.name

    def write_checkpoint(self, run: Run, with_card: bool = True) -> None:
        """The weights with their card. Under DVC, this is the work of the last stage alone."""
        if os.environ.get("DVC_STAGE", "checkpoint@").rpartition(":")[2].startswith("checkpoint@"):
            with replacing(self.checkpoint(run)) as scratch:
                shutil.copytree(made(self.weights(run)), scratch, copy_function=shutil.copyfile)
                if with_card:
                    shutil.copyfile(made(self.card(run)), scratch / "README.md")

    def state(self, stage: str) -> Path:
        """Where a stage keeps its progress, outside DVC's outputs."""
        return self.root / ".state" / stage

    @contextmanager
    def resumable(self, stage: str) -> Iterator[Path]:
        """Yield a stage's folder of progress, which success clears."""
        yield self.state(stage)
        self.workers.wait()
        remove(self.state(stage))


def _refuse_foreign_files(folder: Path, ours: list[str]) -> None:
    """DVC deletes an output folder whole, so a run stops if the user has put a file in one."""
    for path in sorted(folder.glob("*")):
        if not any(map(path.match, (*ours, *_CLUTTER))):
            raise InputError(f"{path} is not gpd's, and a run would delete it: move it elsewhere")
