"""Run the cells of a project's notebooks here, which spares each stage its start-up."""

import json
import sys
from pathlib import Path

from gpd.pipeline.project import Project


def run_cells(notebook, **parameters):
    names = {}
    for cell in json.loads(Path(f"notebooks/{notebook}.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
            names |= parameters if cell["metadata"].get("tags") == ["parameters"] else {}


if __name__ == "__main__":  # the arguments name the notebooks that come before the training
    for name in sys.argv[1:] or ("1_links", "2_phrases", "3_prompts"):
        run_cells(name)
    run_cells("5_evaluate")
    for variant in Project(".").params.variants:
        for name in ("4_train", "5_evaluate"):
            run_cells(name, variant=variant)
