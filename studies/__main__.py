"""`python -m studies NAME` runs a study in `.study/`. Its results go to `reports/studies/`."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

from ruamel.yaml import YAML

from gpd.files import replacing
from gpd.project import Project
from gpd.runner import run_stage
from gpd.variants import merged

COPIED = "gpd notebooks data/lexicon data/pages dvc.yaml .dvcignore .dvc/config".split()
KEPT = ("params.yaml", "reports/summary.json", "reports/notebooks/report.html")


def lay_out(root: Path, work: Path, study: Path) -> None:
    """Copy the project, with the study's settings. Earlier results stay, for DVC to reuse."""
    for part in COPIED:
        with replacing(work / part) as scratch:
            (shutil.copytree if (root / part).is_dir() else shutil.copy)(root / part, scratch)
    yaml = YAML(typ="safe")
    params = merged(yaml.load(root / "params.yaml"), yaml.load(study))
    yaml.dump(params | {"mirror": None}, work / "params.yaml")


def main() -> None:
    here = Path(__file__).resolve().parent
    parser = argparse.ArgumentParser(prog="python -m studies", description=__doc__)
    parser.add_argument("name", choices=sorted(path.stem for path in here.glob("*.yaml")))
    name, root, work = parser.parse_args().name, here.parent, here.parent / ".study"
    lay_out(root, work, here / f"{name}.yaml")
    if mirror := Project(root).mirror:  # its path is relative to the root
        os.environ["GPD_MIRROR"] = str(mirror)
    for command in (["config", "--local", "core.no_scm", "true"], ["repro"]):
        if status := subprocess.run([sys.executable, "-m", "dvc", *command], cwd=work).returncode:
            sys.exit(status)
    with replacing(root / "reports" / "studies" / name) as scratch:
        scratch.mkdir()
        for part in KEPT:
            shutil.copyfile(work / part, scratch / Path(part).name)
    run_stage(root, "8_extended", {})


if __name__ == "__main__":
    main()
