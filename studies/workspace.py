"""A copy of the project in which a study runs, so that the default's outputs stay as they are."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

from gpd.files import replacing
from gpd.project import Project

COPIED = "gpd notebooks data/lexicon data/pages dvc.yaml .dvcignore .dvc/config".split()


def read_yaml(path: Path) -> Any:
    return YAML(typ="safe").load(path)


def write_params(work: Path, params: dict[str, Any]) -> None:
    with replacing(work / "params.yaml") as scratch:
        YAML(typ="safe").dump(params | {"mirror": None}, scratch)


def lay_out(root: Path, work: Path, params: dict[str, Any]) -> None:
    """Copy the project, with other settings. Earlier results stay, for DVC to reuse."""
    for part in COPIED:
        with replacing(work / part) as scratch:
            (shutil.copytree if (root / part).is_dir() else shutil.copy)(root / part, scratch)
    write_params(work, params)


def repro(root: Path, work: Path, *arguments: str) -> None:
    """`dvc repro` in the copy. If it fails, so does this program."""
    mirror = Project(root).mirror  # its path is relative to the root
    env = os.environ | ({"GPD_MIRROR": str(mirror)} if mirror else {})
    for command in (["config", "--local", "core.no_scm", "true"], ["repro", *arguments]):
        if status := subprocess.call([sys.executable, "-m", "dvc", *command], cwd=work, env=env):
            sys.exit(status)
