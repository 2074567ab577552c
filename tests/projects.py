"""Small working copies of the project."""

import os
import re
import subprocess
import sys
from pathlib import Path

from dulwich import porcelain
from ruamel.yaml import YAML

from gpd.pipeline.init import init
from tests.conftest import TINY
from tests.public import ROOT

AUTHOR = b"A <a@example.org>"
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
    "train.check_every": 10,
    "train.learning_rate": 3e-4,
    "extended.max_steps": 12,
    "extended.batch_size": 4,
    "extended.learning_rate": 3e-4,
    "audit.pool": False,
    "evaluate.perplexity.passes": 1,
}


def make_project(root, changes=None):
    init(root)
    edit(root, SMALL | (changes or {}))
    return root


def ran(root, *command):
    """The stages that DVC ran, leaving out the two that only look."""
    stages = re.findall(r"Running stage '(.+)'", run(root, "dvc", *command or ["repro"]))
    return {stage for stage in stages if stage not in ("digests", "check")}


def shown_report(root):
    """Without its folded code and its list of contents."""
    page = (root / "reports/notebooks/report.html").read_text(encoding="utf-8")
    return re.sub(r"<(details|nav)\b.*?</\1>", "", page, flags=re.DOTALL)


def commit(root):
    porcelain.add(str(root))
    porcelain.commit(str(root), b"Run", author=AUTHOR, committer=AUTHOR)


def edit(root, changes):
    """Set dotted keys of params.yaml, and add the sections that it lacks."""
    yaml = YAML()
    params = yaml.load(root / "params.yaml")
    for dotted, value in changes.items():
        *parents, key = dotted.split(".")
        section = params
        for parent in parents:
            section = section.setdefault(parent, {})
        section[key] = value
        if value == [] and hasattr(section, "ca"):  # its comment would swallow the next line
            section.ca.items.pop(key, None)
    yaml.dump(params, root / "params.yaml")


def start(root, *command):
    """Run `python -m …` in a project, with this environment first on PATH and on loopback."""
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    env |= {"PYTHONPATH": f"{root}{os.pathsep}{os.environ.get('PYTHONPATH', ROOT)}"}
    env |= {f"GIT_{who}_{k}": "a" for who in ("AUTHOR", "COMMITTER") for k in ("NAME", "EMAIL")}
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
