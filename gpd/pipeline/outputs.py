"""DVC deletes an output folder whole, so a run stops if the user has put a file in one."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from gpd.measures.catalogue import measure_names
from gpd.models.source import SIDE_FILES, WEIGHTS
from gpd.support.errors import InputError

_OURS = "README.md filter.safetensors model.safetensors.index.json".split()
_MODULES = "[0-9]_Pooling [0-9]_Dense [0-9]_LayerNorm [0-9]_Normalize".split()
_MODEL = [*_OURS, *WEIGHTS, *_MODULES, *(pattern.split("/")[0] for pattern in SIDE_FILES)]
_CLUTTER = (".DS_Store", ".ipynb_checkpoints", "*.partial")


def refuse_foreign_files(models: Sequence[Path], evaluation: Path) -> None:
    for folder in models:
        _refuse(folder, _MODEL)
    _refuse(evaluation, [f"{name}.tsv" for name in (*measure_names(), "measures", "overlap")])


def _refuse(folder: Path, own: Iterable[str]) -> None:
    for path in sorted(folder.glob("*")):
        if not any(map(path.match, (*own, *_CLUTTER))):
            raise InputError(f"{path} is not gpd's, and a run would delete it: move it elsewhere")
