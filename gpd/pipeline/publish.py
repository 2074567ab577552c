"""Write what goes under `reports/`. Only gpd's own files there are replaced."""

from collections.abc import Mapping

import pandas as pd

from gpd.measures.results import compare, rounded, summary
from gpd.measures.suite import Evaluation
from gpd.pipeline.project import Project
from gpd.record import Training
from gpd.report.card import card
from gpd.report.show import Picture
from gpd.settings import Run
from gpd.support.files import read_json, read_table, remove, write_file, write_json

CONTRAST = "-weighted-less-"  # between a model's alias and a variant, it names a file of metrics


def publish(
    project: Project,
    results: Mapping[Run, pd.DataFrame],
    evaluations: Mapping[Run, Evaluation],
    trainings: Mapping[Run, Training],
    metrics: Mapping[str, Mapping[str, float]],
    figures: Mapping[str, Picture | None],
) -> None:
    """`metrics` and `figures` are by file name. A figure that is None is removed."""
    summary_file = project.reports / "summary.json"
    earlier = list(read_json(summary_file)) if summary_file.exists() else []
    variants = {name.rpartition("-")[0] for name in earlier}  # a run's name without its seed
    for path in project.reports.glob("metrics/*.json"):
        contrast = CONTRAST in path.stem and path.stem.replace(CONTRAST, "-") in variants
        if path.stem not in metrics and (path.stem in earlier or contrast):
            remove(path)
    for name, numbers in metrics.items():
        write_json(project.reports / "metrics" / f"{name}.json", rounded(numbers))
    write_json(summary_file, {run.name: summary(frame) for run, frame in results.items()})
    for name, image in figures.items():
        path = project.reports / "figures" / f"{name}.png"
        write_file(path, image.data) if image else remove(path)
    links = read_table(project.links)
    for run, training in trainings.items():
        phrases = read_table(project.phrases(run.model))
        changes = compare(results[Run(run.model)], results[run])
        text = card(run, project.inputs, links, phrases, training, evaluations[run], changes)
        write_file(project.card(run), text)
        if project.weights(run).is_dir():
            project.write_checkpoint(run)
