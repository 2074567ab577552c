"""Does debiasing a base model help a classifier that is fine-tuned from it, on Bias in Bios?

`python -m studies.deployed.downstream` takes the default run's checkpoints, so run `make` first.
"""

import pandas as pd

from gpd.measures.glue import Task, fine_tune
from gpd.pipeline.project import Project
from gpd.settings import ORIGINAL, Run
from gpd.support.files import write_table
from studies import ROOT
from studies.deployed.outside import biographies

FILE = ROOT / "reports" / "deployed" / "downstream.tsv"
_RECIPE = {"epochs": 1, "learning_rate": 1e-4, "max_tokens": 32}
_ROWS = 2000  # for training
_VARIANTS = (ORIGINAL, "weighted", "extended")


def main() -> None:
    project = Project(ROOT)
    train = biographies(project.inputs, "train")
    test = biographies(project.inputs, "test")
    jobs = sorted(set(train.label))
    splits = {
        name: pd.DataFrame({"text_a": rows.text, "label": rows.label.map(jobs.index)})
        for name, rows in {"train": train.sample(_ROWS, random_state=0), "dev": test}.items()
    }
    task = Task("Bias in Bios", (), tuple(jobs), {k: len(v) for k, v in splits.items()}, ())
    settings = project.params.glue.model_copy(update=_RECIPE)
    found = pd.DataFrame({"label": splits["dev"].label, "side": (test.group == "F").astype(int)})
    for variant in _VARIANTS:
        source = project.source(Run("distilbert", variant))
        tuned = fine_tune(source, task, splits, settings, project.workers.device)
        found[variant] = tuned.prediction
        write_table(FILE, found)


if __name__ == "__main__":
    main()
