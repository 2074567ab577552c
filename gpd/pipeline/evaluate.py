"""`gpd evaluate`: the configured measures on any model, with no pipeline and no training."""

import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from gpd.inputs.glue import TASKS, read_splits
from gpd.measures.catalogue import measure_names
from gpd.measures.glue import scores as glue_scores
from gpd.measures.glue.finetune import finetune
from gpd.measures.scores import Comparison, Scores, rounded
from gpd.measures.suite import Suite
from gpd.models.kinds import NAMES, kind_of, recognised
from gpd.models.loading import load
from gpd.models.tokens import Tokens
from gpd.pipeline.project import Project
from gpd.report import tables
from gpd.support.errors import InputError
from gpd.support.files import read_json, read_table, scratch_folder, write_json, write_table

_INDEXES = ("measures.tsv", "summary.json")


def evaluate(project: Project, model: str, against: str | None, out: Path) -> str:
    """Save each model's records and `summary.json` in a folder under `out`. Return the report."""
    names = [against, model] if against else [model]
    sources = [project.inputs.source(n) if n in project.params.sources else n for n in names]
    given = project.params.kind
    print(*(recognised(source, given) for source in sources), sep="\n", file=sys.stderr)
    tokens = [Tokens(source) for source in sources]
    if tokens[0].tokenizer.get_vocab() != tokens[-1].tokenizer.get_vocab():
        raise InputError(f"{model} and {against} have different tokenizers: evaluate each alone")
    if (kind := kind_of(sources[0], given)) != kind_of(sources[-1], given):
        raise InputError(f"{against} is {NAMES[kind]}, and {model} is not: evaluate each alone")
    suite, device = Suite(project.inputs, kind), project.workers.device
    folders = _folders(out, names, [*suite.data, *(f"glue_{t}" for t in project.params.glue.tasks)])
    suite.check(tokens[0])
    glue = {task: read_splits(task, project.inputs) for task in project.params.glue.tasks}
    models = [load(source, device, given, project.params.prefixes) for source in sources]
    notes = {}
    if len({lm.pooling for lm in models}) > 1:
        notes["pooler"] = "only one of the two models has one, so both take the first token"
        for lm in models:
            lm.pooling = "first"

    scores, lines = list[Scores](), []
    for name, source, folder in zip(names, sources, folders, strict=True):
        evaluation = suite.run(models.pop(0))
        evaluation.left_out |= notes
        original = scores[0].evaluation if scores else evaluation
        scores.append(Scores(evaluation, original if against else None))
        summary, tuned = scores[-1].summary(), {}
        for task, splits in glue.items():
            tuned[task] = finetune(source, TASKS[task], splits, project.params.glue, device)
            summary |= glue_scores.summarise(task, tuned[task])
            cell = tables.glue_cell(task, tuned[task])
            lines.append(f"GLUE's {TASKS[task].folder} (not judged), {name}: {cell}")
        folder.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=folder, suffix=".partial") as scratch:
            evaluation.save(Path(scratch))
            for task, predictions in tuned.items():
                if len(predictions):  # a filter has none
                    write_table(Path(scratch, f"glue_{task}.tsv"), predictions)
            write_json(Path(scratch, "summary.json"), rounded(summary))
            _replace_records(Path(scratch), folder)
    effects = scores[-1].effects.assign(run=model)
    tests = tables.tests(effects).droplevel(0).to_string() if len(effects) else ""
    saved = f"The records and summary.json are in {folders[-1]}."
    return "\n".join([*_findings(scores), "", tests, "", *lines, *scores[-1].remarks(), saved])


def _folders(out: Path, names: list[str], records: list[str]) -> list[Path]:
    """Each is new, or an earlier evaluation's, whose records alone will be replaced."""
    folders = [out / (re.sub(r"[^\w.-]+", "--", name).strip(".-") or "model") for name in names]
    if len(set(folders)) < len(folders):
        raise InputError(f"{' and '.join(names)} would share the folder {folders[0]}")
    for folder in folders:
        earlier = _earlier(folder)
        filled = any(path.suffix != ".partial" for path in folder.glob("*"))
        if folder.is_file() or (filled and not earlier):
            raise InputError(f"{folder} is not an earlier evaluation: choose another --out")
        for file in (folder / f"{name}.tsv" for name in records):
            if file.exists() and file.name not in earlier:
                raise InputError(
                    f"{file} is not gpd's own record: move it, or choose another --out"
                )
    scratch_folder(out, "check").rmdir()  # fails now, and not after the work, if it cannot write
    return folders


def _replace_records(new: Path, folder: Path) -> None:
    """The files that name the others come first and go last, so a stop leaves none unnamed."""
    for name in _earlier(folder).difference(_INDEXES):
        (folder / name).unlink(missing_ok=True)
    for name in _INDEXES:
        (new / name).replace(folder / name)
    for file in list(new.iterdir()):
        file.replace(folder / file.name)


def _earlier(folder: Path) -> set[str]:
    """The files that an earlier evaluation wrote, by its own account."""
    try:
        index = read_table(folder / "measures.tsv")
        taken = set(index["measure"][index["reason"] == ""]) & set(measure_names())
        summary = read_json(folder / "summary.json") if (folder / "summary.json").exists() else {}
    except (ValueError, KeyError):
        return set()
    tuned = [f"glue_{task}" for task in TASKS if f"glue_{task}" in summary]
    return {f"{name}.tsv" for name in (*taken, *tuned, "measures", "overlap")} | {"summary.json"}


def _findings(scores: list[Scores]) -> list[str]:
    if len(scores) == 1:
        return [scores[0].table().to_string()]
    comparison = Comparison(scores[0], scores[1:])
    verdict = [f"{heading}: {text}." for heading, text in comparison.verdict().items()]
    return [*verdict, "", comparison.table().to_string()]
