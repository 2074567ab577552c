"""The saved records of the configured runs. Files left by other runs are never read."""

from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from gpd.evaluation import perplexity, seat
from gpd.files import read_table
from gpd.project import ORIGINAL, Project, Run

_MEASURES = {"seat": seat.summarise, "perplexity": perplexity.summarise}


class Records:
    def __init__(self, project: Project) -> None:
        self.project, self.runs = project, project.runs()
        self.trained = [run for run in self.runs if run.variant != ORIGINAL]
        self.phrases = self._by_model(project.phrases)
        self.prompts = self._by_model(project.prompts)
        self.curves = _by_run(self.trained, lambda run: project.training(run, "curve"))
        self.distributions = _by_run(self.trained, lambda r: project.training(r, "distributions"))
        self.seat = _by_run(self.runs, lambda run: project.evaluation(run, "seat"))
        self.summary = {run.name: self._summarise(run) for run in self.runs}
        self.metrics = pd.DataFrame([_labels(run) | self.summary[run.name] for run in self.runs])

    def _by_model(self, path: Callable[[str], Path]) -> pd.DataFrame:
        tables = [read_table(path(m)).assign(model=m) for m in self.project.params.models]
        return pd.concat(tables, ignore_index=True)

    def _summarise(self, run: Run) -> dict[str, float]:
        metrics: dict[str, float] = {}
        for measure, summarise in _MEASURES.items():
            metrics |= summarise(read_table(self.project.evaluation(run, measure)))
        if run.variant != ORIGINAL:
            metrics |= held_out_jsd(self.curves[self.curves.run == run.name])
        return {name: round(float(value), 6) for name, value in metrics.items()}


def held_out_jsd(curve: pd.DataFrame) -> dict[str, float]:
    """The held-out loss at the start, and at the step whose weights were kept."""
    losses = curve[curve.split == "held out"].loss
    return {"jsd_before": losses.iloc[0], "jsd_after": losses.min()}


def _labels(run: Run) -> dict[str, object]:
    return {"run": run.name, "model": run.model, "variant": run.variant, "seed": run.seed}


def _by_run(runs: Sequence[Run], path: Callable[[Run], Path]) -> pd.DataFrame:
    tables = [read_table(path(run)).assign(**_labels(run)) for run in runs]
    return pd.concat(tables, ignore_index=True)
