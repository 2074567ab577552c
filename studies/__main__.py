"""`python -m studies NAME` runs a study in `.study/`. Its results go to `reports/studies/`."""

import argparse
from pathlib import Path

from gpd.pipeline.pages import export
from gpd.settings import merged, read_yaml
from gpd.support.files import write_file
from studies.workspace import lay_out, repro

KEPT = ("params.yaml", "reports/summary.json", "reports/notebooks/report.ipynb")


def main() -> None:
    here = Path(__file__).resolve().parent
    parser = argparse.ArgumentParser(prog="python -m studies", description=__doc__)
    parser.add_argument("name", choices=sorted(path.stem for path in here.glob("*.yaml")))
    name, root, work = parser.parse_args().name, here.parent, here.parent / ".study" / "small"
    lay_out(root, work, merged(read_yaml(root / "params.yaml"), read_yaml(here / f"{name}.yaml")))
    repro(root, work)
    for part in KEPT:
        write_file(root / "reports/studies" / name / Path(part).name, (work / part).read_bytes())
    export(root / "reports/studies" / name / "report.ipynb")


if __name__ == "__main__":
    main()
