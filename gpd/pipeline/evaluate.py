"""`gpd evaluate` in a project: its measures on any model, with no pipeline and no training."""

import re
from pathlib import Path
from tempfile import TemporaryDirectory

from gpd.measures import glue
from gpd.measures.results import (
    compare,
    effects,
    formatted,
    formatted_effects,
    results,
    rounded,
    summary,
)
from gpd.measures.suite import Suite, measure_names
from gpd.models import load
from gpd.models.tokens import Tokens
from gpd.pipeline.check import common_kind
from gpd.pipeline.project import Project
from gpd.report.card import remarks, verdicts
from gpd.support import InputError, files

_INDEXES = ("measures.tsv", "summary.json")


def evaluate(project: Project, model: str, against: str | None, out: Path) -> str:
    """Save each model's records and `summary.json` in a folder under `out`. Return the report."""
    params = project.params
    names = [against, model] if against else [model]
    sources = [project.inputs.source(name) if name in params.sources else name for name in names]
    kind = common_kind(sources, params.kind)
    tokens = [Tokens(source) for source in sources]
    if tokens[0].tokenizer.get_vocab() != tokens[-1].tokenizer.get_vocab():
        raise InputError(f"{model} and {against} have different tokenizers: evaluate each alone")
    suite = Suite(project.inputs, kind)
    device = project.workers.device
    records = [*suite.data, *(f"glue_{task}" for task in params.glue.tasks)]
    folders = _folders(out, names, records, project.root)
    suite.check(tokens[0])
    splits = {task: glue.read_splits(task, project.inputs) for task in params.glue.tasks}
    models = [load(source, device, params.kind, params.prefixes) for source in sources]
    notes = {}
    if len({lm.pooling for lm in models}) > 1:
        notes["pooler"] = "only one of the two models has one, so both take the first token"
        for lm in models:
            lm.pooling = "first"

    evaluations = []
    runs = []
    lines = []
    for name, source, folder in zip(names, sources, folders, strict=True):
        evaluations.append(evaluation := suite.run(models.pop(0)))
        evaluation.left_out |= notes
        runs.append(results(evaluation, evaluations[0] if against else None))
        found = summary(runs[-1])
        folder.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=folder, suffix=".partial") as scratch:
            evaluation.save(Path(scratch))
            for task, rows in splits.items():
                predictions = glue.fine_tune(source, glue.TASKS[task], rows, params.glue, device)
                found |= glue.summarise(task, predictions)
                cell = glue.cell(task, predictions)
                lines.append(f"GLUE's {glue.TASKS[task].folder} (not judged), {name}: {cell}")
                if len(predictions):  # a filter has none
                    files.write_table(Path(scratch, f"glue_{task}.tsv"), predictions)
            files.write_json(Path(scratch, "summary.json"), rounded(found))
            _replace_records(Path(scratch), folder, project.root)
    table = compare(*runs) if against else runs[0]
    said = [f"{heading}: {text}." for heading, text in verdicts(table).items()] if against else []
    said += ["", formatted(table).to_string(), ""]
    if len(tests := effects(runs[-1], evaluation)):
        said += [formatted_effects(tests).to_string(), ""]
    said += [*lines, *remarks(evaluation, runs[-1])]
    return "\n".join([*said, f"The records and summary.json are in {folders[-1]}."]).lstrip("\n")


def _folders(out: Path, names: list[str], records: list[str], root: Path) -> list[Path]:
    """Each is new, or an earlier evaluation's, whose records alone will be replaced."""
    folders = [out / (re.sub(r"[^\w.-]+", "--", name).strip(".-") or "model") for name in names]
    if len(set(folders)) < len(folders):
        raise InputError(f"{' and '.join(names)} would share the folder {folders[0]}")
    for folder in folders:
        earlier = _earlier(folder, root)
        filled = any(path.suffix != ".partial" for path in folder.glob("*"))
        if folder.is_file() or (filled and not earlier):
            raise InputError(f"{folder} is not an earlier evaluation: choose another --out")
        for file in (folder / f"{name}.tsv" for name in records):
            if file.exists() and file.name not in earlier:
                raise InputError(
                    f"{file} is not gpd's own record: move it, or choose another --out"
                )
    files.check_writable(out)
    return folders


def _replace_records(new: Path, folder: Path, root: Path) -> None:
    """The files that name the others come first and go last, so a stop leaves none unnamed."""
    for name in _earlier(folder, root).difference(_INDEXES):
        (folder / name).unlink(missing_ok=True)
    for name in _INDEXES:
        (new / name).replace(folder / name)
    for file in list(new.iterdir()):
        file.replace(folder / file.name)


def _earlier(folder: Path, root: Path) -> set[str]:
    """The files that an earlier evaluation wrote, by its own account."""
    try:
        index = files.read_table(folder / "measures.tsv")
        taken = set(index["measure"][index["reason"] == ""]) & set(measure_names(root))
        found = files.read_json(path) if (path := folder / "summary.json").exists() else {}
    except (ValueError, KeyError):
        return set()
    tuned = [f"glue_{task}" for task in glue.TASKS if f"glue_{task}" in found]
    return {f"{name}.tsv" for name in (*taken, *tuned, "measures", "overlap")} | {"summary.json"}
