"""What decides a stage's result: its settings, its model, the files that settings name, its code.

Each stage gets one file under `data/digests/`, and DVC reruns it only when that file changes.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gpd.inputs import links
from gpd.inputs.downloads import PINS
from gpd.inputs.reader import REVIEW, SEAT
from gpd.measures.glue import task_named
from gpd.models.source import SMALL_FILES, WEIGHTS, folder_of
from gpd.pipeline.project import Project
from gpd.support.files import read_json, remove, write_json
from gpd.variants import reads

PACKAGE = Path(__file__).resolve().parents[1]
# The parts of gpd that each stage runs. A test checks that they cover what its notebook imports.
# Tables and plots change no result, so gpd/report/ reruns the report alone.
EVERY_STAGE = "settings.py support/* models/* inputs/* attributes/* pipeline/project.py"
CODE = {
    "links": "inputs/*/*",
    "phrases": "phrases.py",
    "audit": "audit/*",
    "prompts": "jsd.py search/*",
    "train": "jsd.py objective.py training.py record.py variants.py "
    "methods/__init__.py methods/base.py",  # and what its method declares
    "evaluate": "jsd.py measures/*",
    "glue": "measures/__init__.py measures/glue.py",
    "report": "*.py */* */*/*.py",
}


def write_digests(project: Project) -> None:
    """This also clears away what belongs to stages that are no longer in the pipeline."""
    hashes = _Hashes(project)
    stages = _stages(project, hashes)
    folder = project.data / "digests"
    for path in folder.glob("*.digest"):
        if path.stem not in stages:
            path.unlink()
            remove(project.data / "notebooks" / f"{path.stem}.ipynb")
    for stage, digest in stages.items():
        if not (path := folder / f"{stage}.digest").exists() or read_json(path) != digest:
            remove(project.state(stage))  # progress that other code made
            write_json(path, digest)
    write_json(hashes.memory, hashes.now)


def code_of(stage: str) -> list[Path]:
    patterns = f"{EVERY_STAGE} {CODE[stage]}".split()
    found = {path for pattern in patterns for path in PACKAGE.glob(pattern) if path.is_file()}
    return sorted(path for path in found if path.parent.name != "__pycache__")


def _stages(project: Project, hashes: "_Hashes") -> dict[str, dict[str, Any]]:
    inputs = project.inputs
    params = project.params
    resolved = params.model_dump()  # with the defaults that params.yaml leaves out
    resolved["language"] = params.search.language
    resolved["tasks"] = resolved["glue"].pop("tasks")  # a new task leaves the finished ones alone
    code = {stage: hashes.of(code_of(stage)) for stage in CODE}
    stages = {}

    def add(stage: str, settings: str, files: Iterable[str | Path], **more: Any) -> None:
        stages[stage] = more | {key: resolved[key] for key in settings.split()}
        stages[stage] |= {"files": hashes.of(files), "code": code[stage.partition("-")[0]]}

    tables = inputs.attribute_files()
    on_disk = params.topics if params.links.source != "wikipedia" else ()
    pages = [file for topic in on_disk for file in links.topic_files(inputs, topic)]
    add("links", "topics links", pages)
    add("report", "models variants seeds sources tasks", [*tables, "measures"])

    models = {name: hashes.model(inputs.source(name)) for name in params.models}
    lists: list[str | Path] = [params.phrases.ready, REVIEW]
    own_text = [params.text] if params.text else []
    loading = "kind prefixes"
    for name, model in models.items():
        filtered = [*lists, params.phrases.templates]
        add(f"phrases-{name}", f"{loading} topics phrases language", filtered, model=model)
        audited: list[str | Path] = [*lists, *tables, params.audit.lexicon, *own_text]
        add(f"audit-{name}", f"{loading} audit columns language", audited, model=model)
        add(
            f"prompts-{name}", f"{loading} search", [*tables, params.search.vocabulary], model=model
        )

    evaluate = params.evaluate
    tests: list[str | Path] = [SEAT, PINS, evaluate.probes, evaluate.own_tests, "measures", *tables]
    tests += [evaluate.perplexity.text, *own_text]
    measuring = f"{loading} evaluate columns language"
    for run in params.runs():
        project.run(run.model, run.variant, run.seed)  # stops before DVC deletes a user's file
        model = models[run.model]
        if run.trained:
            own = reads(inputs, run.variant)
            add(f"train-{run.name}", loading, [*own.files, *own.code], model=model, **own.settings)
            model = []  # DVC sees the new weights
            # The overlap of a trained run also looks at what chose its phrases.
            add(f"evaluate-{run.name}", f"{measuring} topics", [*tests, params.phrases.templates])
        else:
            add(f"evaluate-{run.name}", measuring, tests, model=model)
        for task in params.glue.tasks:
            data = Path(params.glue.folder, task_named(task).folder) if params.glue.folder else PINS
            add(f"glue-{run.name}-{task}", f"{loading} glue", [data], model=model)
    return stages


class _Hashes:
    """A file is read again only when its size or its times have changed."""

    def __init__(self, project: Project) -> None:
        self.inputs = project.inputs
        self.memory = project.state("hashes.json")
        self.earlier = read_json(self.memory) if self.memory.exists() else {}
        self.now: dict[str, str] = {}

    def of(self, names: Iterable[str | Path]) -> list[str]:
        """Of files, or of all that lies in folders. A missing one is left to `gpd check`."""
        found = []
        for path in (self.inputs.path(str(name)) for name in names):
            inside = (Path(at, n) for at, _, some in os.walk(path, followlinks=True) for n in some)
            for file in filter(Path.is_file, (path, *sorted(inside))):
                name = file.relative_to(path.parent)
                if not any(part.startswith((".", "~$", "__pycache__")) for part in name.parts[1:]):
                    found.append(f"{name.as_posix()} {self._hash(file)}")
        return found

    def model(self, source: str) -> list[str]:
        if not Path(source).is_dir():
            return [source, folder_of(source).name]
        patterns = (*WEIGHTS, *SMALL_FILES, "filter.safetensors", "[0-9]_*/*")
        files = {file for pattern in patterns for file in Path(source).glob(pattern)}
        return self.of(sorted(files))

    def _hash(self, file: Path) -> str:
        seen = file.stat()
        key = f"{file} {seen.st_size} {seen.st_mtime_ns} {seen.st_ctime_ns}"
        if key not in self.earlier:
            with file.open("rb") as stream:
                self.earlier[key] = hashlib.file_digest(stream, "sha256").hexdigest()
        self.now[key] = self.earlier[key]
        return self.now[key]
