"""The records of a project's runs, joined into the tables that the report is made from."""

from collections.abc import Mapping
from itertools import chain, product

import pandas as pd

from gpd.measures.glue import scores as glue_scores
from gpd.measures.scores import Comparison, Scores, rounded
from gpd.measures.suite import Evaluation
from gpd.report.findings import contrast
from gpd.settings import PAPER, Params, Run
from gpd.training import Training

# A column of `dvc metrics show` takes the first of its metrics that was measured.
_HEADLINES = [
    ("seat_avg", "own_avg", "held_out_avg", "shift_"),
    ("pronoun_gap", "divergence_", "flip_"),
    ("perplexity", "fidelity"),
]
WEIGHTING = "-weighted-less-unweighted"  # after a model's alias, it names a file of metrics


class Results:
    def __init__(
        self,
        params: Params,
        phrases: Mapping[str, pd.DataFrame],
        prompts: Mapping[str, pd.DataFrame],
        trainings: Mapping[Run, Training],
        evaluations: Mapping[Run, Evaluation],
        glue: Mapping[Run, Mapping[str, pd.DataFrame]],
    ) -> None:
        self.params, self.trainings, self.glue = params, trainings, glue
        self.phrases, self.prompts = (
            pd.concat([t.assign(model=model) for model, t in tables.items()], ignore_index=True)
            for tables in (phrases, prompts)
        )
        self.curves = _stack({run: t.curve for run, t in trainings.items()})
        self.distributions = _stack({run: t.distributions for run, t in trainings.items()})
        self.scores = {r: Scores(e, evaluations[Run(r.model)]) for r, e in evaluations.items()}
        self.comparisons = {
            (model, variant): Comparison(
                self.scores[Run(model)],
                [self.scores[Run(model, variant, seed)] for seed in params.seeds],
            )
            for model, variant in product(params.models, params.variants)
        }
        self.weighting = {  # weighted less unweighted
            model: contrast(*(self.comparisons[model, variant] for variant in PAPER))
            for model in params.models
            if set(PAPER) <= set(params.variants)
        }
        self.summary = {run.name: self._summarise(run) for run in evaluations}
        self.metrics = pd.DataFrame([_labels(run) | self.summary[run.name] for run in evaluations])
        self.effects = _stack({run: scores.effects for run, scores in self.scores.items()})

    def headlines(self) -> dict[str, dict[str, float]]:
        """Few enough of each run's metrics to fit a terminal."""
        taken = (
            [n for start in some for n in self.metrics if n.startswith(start)]
            for some in _HEADLINES
        )
        names = [some[0] for some in taken if some]
        found = {run: {n: m[n] for n in names if n in m} for run, m in self.summary.items()}
        for model, table in self.weighting.items():
            row = self.headline(table)
            found[model + WEIGHTING] = rounded({row.name: row.difference, **row[["low", "high"]]})
        return found

    @staticmethod
    def headline(contrasts: pd.DataFrame) -> pd.Series:
        """The row of the main measure of bias, or else of perplexity, under its metric's name."""
        return next(
            contrasts.loc[row].rename(name if name.endswith("avg") else row)
            for name in chain(*_HEADLINES)
            for row in contrasts.index  # of a test's poolings, the paper's comes first
            if row.startswith(name.removesuffix("avg"))
        )

    def _summarise(self, run: Run) -> dict[str, float]:
        metrics = self.scores[run].summary()
        for task, predictions in self.glue[run].items():
            metrics |= glue_scores.summarise(task, predictions)
        return rounded(metrics | (self.trainings[run].figures() if run.trained else {}))


def _labels(run: Run) -> dict[str, object]:
    return {"run": run.name, "model": run.model, "variant": run.variant, "seed": run.seed}


def _stack(by_run: Mapping[Run, pd.DataFrame]) -> pd.DataFrame:
    tables = [table.assign(**_labels(run)) for run, table in by_run.items()]
    return pd.concat([table for table in tables if len(table)] or tables, ignore_index=True)
