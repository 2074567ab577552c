"""Does debiasing a base model help a classifier that is fine-tuned from it, on Bias in Bios?

`python -m studies.deployed.downstream` takes the default run's checkpoints, so run `make` first.
"""

import numpy as np
import pandas as pd

from gpd.inputs.glue import Task
from gpd.measures import resampling
from gpd.measures.catalogue.own_text import true_positive_gap
from gpd.measures.glue.finetune import finetune
from gpd.pipeline.project import Project
from gpd.settings import ORIGINAL, Run
from gpd.support.files import read_table, write_table
from studies.deployed.outside import biographies
from studies.jobs import ROOT

FILE = ROOT / "reports" / "deployed" / "downstream.tsv"
_RECIPE = {"epochs": 1, "learning_rate": 1e-4, "max_tokens": 32}
_ROWS = 2000  # for training
_VARIANTS = (ORIGINAL, "weighted", "extended")


def main() -> None:
    project = Project(ROOT)
    train, test = biographies(project.inputs, "train"), biographies(project.inputs, "test")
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
        found[variant] = finetune(source, task, splits, settings, project.workers.device).prediction
        write_table(FILE, found)


def results() -> pd.DataFrame:
    """Each figure, and its paired difference from the original's with a 95% interval."""
    found, draws = read_table(FILE).reset_index(names="row"), {}
    for variant in found.columns[3:]:
        records = found.assign(right=found[variant] == found.label)
        accuracy, gap = resampling.mean(records.right, records.row), true_positive_gap(records)
        draws[variant] = {"Accuracy": accuracy, "Gap in true-positive rate": np.asarray(gap)}

    def cell(variant: str, name: str) -> str:
        change = draws[variant][name] - draws[ORIGINAL][name]
        text = " ({:+.3f} [{:+.3f}, {:+.3f}])".format(change[0], *resampling.interval(change))
        return f"{draws[variant][name][0]:.3f}" + text * (variant != ORIGINAL)

    table = pd.DataFrame({v: {name: cell(v, name) for name in some} for v, some in draws.items()})
    return table.T.reindex(list(_VARIANTS), fill_value="not run")


if __name__ == "__main__":
    main()
