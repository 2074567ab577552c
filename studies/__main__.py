"""`python -m studies NAME` runs a study in `.study/`. Its results go to `reports/studies/`."""

import argparse
import shutil
from pathlib import Path

from gpd.files import replacing
from gpd.runner import run_notebook
from gpd.variants import merged
from studies.workspace import lay_out, read_yaml, repro

KEPT = ("params.yaml", "reports/summary.json", "reports/notebooks/report.html")


def main() -> None:
    here = Path(__file__).resolve().parent
    parser = argparse.ArgumentParser(prog="python -m studies", description=__doc__)
    parser.add_argument("name", choices=sorted(path.stem for path in here.glob("*.yaml")))
    name, root, work = parser.parse_args().name, here.parent, here.parent / ".study" / "small"
    lay_out(root, work, merged(read_yaml(root / "params.yaml"), read_yaml(here / f"{name}.yaml")))
    repro(root, work)
    with replacing(root / "reports" / "studies" / name) as scratch:
        scratch.mkdir()
        for part in KEPT:
            shutil.copyfile(work / part, scratch / Path(part).name)
    run_notebook(here / "extended.ipynb", root, {}, "reports/notebooks/extended")


if __name__ == "__main__":
    main()
