"""`gpd evaluate`: the configured measures on any model, with no pipeline and no training."""

import re
from pathlib import Path

from gpd.errors import InputError
from gpd.files import replacing, write_json, write_table
from gpd.glue import scores as glue_scores
from gpd.glue.finetune import finetune
from gpd.glue.tasks import TASKS
from gpd.mlm.model import MaskedLM
from gpd.mlm.tokens import Tokens
from gpd.project import Project
from gpd.report import tables
from gpd.report.scores import Comparison, Scores, rounded


def evaluate(project: Project, model: str, against: str | None, out: Path) -> str:
    """Save each model's records and `summary.json` in a folder under `out`. Return the report."""
    names = [against, model] if against else [model]
    sources = [project.source(n) if n in project.params.sources else n for n in names]
    tokens = [Tokens(source) for source in sources]
    if tokens[0].tokenizer.get_vocab() != tokens[-1].tokenizer.get_vocab():
        raise InputError(f"{model} and {against} have different tokenizers: evaluate each alone")
    folders = _folders(out, names)
    suite, device = project.suite(), project.team.device
    suite.check(tokens[0])
    glue = {task: project.glue_splits(task) for task in project.params.glue.tasks}
    models = [MaskedLM(source, device) for source in sources]

    scores, lines = list[Scores](), []
    for name, source, folder in zip(names, sources, folders, strict=True):
        with replacing(folder) as scratch:
            evaluation = suite.run(models.pop(0))
            evaluation.save(scratch)
            original = scores[0].evaluation if scores else evaluation
            scores.append(Scores(evaluation, original if against else None))
            summary = scores[-1].summary()
            for task, splits in glue.items():
                predictions = finetune(source, TASKS[task], splits, project.params.glue, device)
                write_table(scratch / f"glue_{task}.tsv", predictions)
                summary |= glue_scores.summarise(task, predictions)
                cell = tables.glue_cell(task, predictions)
                lines.append(f"GLUE's {TASKS[task].folder} (not judged), {name}: {cell}")
            write_json(scratch / "summary.json", rounded(summary))
    tests = tables.tests(scores[-1].effects.assign(run=model)).droplevel(0).to_string()
    saved = f"The records and summary.json are in {folders[-1]}."
    return "\n".join([*_findings(scores), "", tests, "", *lines, *scores[-1].remarks(), saved])


def _folders(out: Path, names: list[str]) -> list[Path]:
    """Each will be replaced whole, so none may hold anything but an earlier evaluation."""
    folders = [out / (re.sub(r"[^\w.-]+", "--", name).strip(".-") or "model") for name in names]
    if len(set(folders)) < len(folders):
        raise InputError(f"{' and '.join(names)} would share the folder {folders[0]}")
    for folder in folders:
        others = [file for file in folder.glob("*") if file.suffix not in (".tsv", ".json")]
        if folder.exists() and (others or not (folder / "measures.tsv").exists()):
            raise InputError(f"{folder} is not an earlier evaluation: choose another --out")
    return folders


def _findings(scores: list[Scores]) -> list[str]:
    if len(scores) == 1:
        return [scores[0].table().to_string()]
    comparison = Comparison(scores[0], scores[1:])
    verdict = [f"{heading}: {text}." for heading, text in comparison.verdict().items()]
    return [*verdict, "", comparison.table().to_string()]
