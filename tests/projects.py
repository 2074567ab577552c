"""Small working copies of the project."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from tests.conftest import TINY
from tests.public import ROOT

PARTS = "gpd notebooks data/lexicon data/pages dvc.yaml params.yaml .dvcignore .dvc/config"
SMALL = {
    "models": ["tiny"],
    "variants": ["weighted", "unweighted"],
    "seeds": [0],
    "sources": {"tiny": TINY},
    "compute.device": "cpu",
    "links.source": "bundled",
    "phrases.per_seed": 4,
    "search.words": 60,
    "search.beam": 4,
    "search.length": 2,
    "search.tuples": 4,
    "search.budget": 2000,
    "train.max_steps": 20,
    "train.learning_rate": 3e-4,
    "extended.words": 1500,
    "extended.max_steps": 12,
    "extended.batch_size": 4,
    "extended.learning_rate": 1e-3,
    "extended.held_out_examples": 8,
    "evaluate.perplexity.passes": 1,
}


def make_project(root, changes=None):
    for part in PARTS.split():
        (root / part).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if (ROOT / part).is_dir() else shutil.copy)(ROOT / part, root / part)
    edit(root, SMALL | (changes or {}))
    return root


def edit(root, changes):
    """Set dotted keys of params.yaml."""
    yaml = YAML()
    params = yaml.load(root / "params.yaml")
    for dotted, value in changes.items():
        *parents, key = dotted.split(".")
        section = params
        for parent in parents:
            section = section[parent]
        section[key] = value
    yaml.dump(params, root / "params.yaml")


def start(root, *command):
    """Run `python -m …` in a project, with this environment first on PATH and on loopback."""
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env |= {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    return subprocess.Popen(
        [sys.executable, "-m", *command],
        cwd=root,
        env=os.environ | env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def run(root, *command, ok=True):
    process = start(root, *command)
    output, _ = process.communicate(timeout=900)
    assert (process.returncode == 0) == ok, output
    return output
