"""What decides a stage's result and DVC cannot see: a model, the files that settings name, code.

Each stage gets one file under `data/digests/`, and reruns only when that file changes.
"""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from gpd import __version__
from gpd.inputs import links, shipped_attributes
from gpd.inputs.downloads import PINS
from gpd.inputs.glue import task_named
from gpd.inputs.reader import REVIEW, SEAT
from gpd.measures.catalogue import ALWAYS
from gpd.models.source import SMALL_FILES, WEIGHTS, folder_of
from gpd.pipeline.imports import imported_by, modules_behind
from gpd.pipeline.project import Project
from gpd.settings import Run
from gpd.support.files import read_json, remove, write_json


def write_digests(project: Project) -> None:
    """This also clears away what belongs to stages that are no longer in the pipeline."""
    hashes, folder = _Hashes(project), project.data / "digests"
    stages = _stages(project, hashes)
    for path in folder.glob("*.digest"):
        if path.stem not in stages:
            path.unlink()
            remove(project.data / "notebooks" / f"{path.stem}.ipynb")
    for stage, digest in stages.items():
        if not (path := folder / f"{stage}.digest").exists() or read_json(path) != digest:
            remove(project.state(stage))  # progress that other code made
            write_json(path, digest)
    hashes.save()


def _stages(project: Project, hashes: "_Hashes") -> dict[str, dict[str, Any]]:
    inputs, params = project.inputs, project.params
    evaluate, glue = params.evaluate, params.glue

    def digest(notebook: str, files: Iterable[Any], *more: str, **values: Any) -> dict[str, Any]:
        roots = imported_by(project.root / "notebooks" / f"{notebook}.ipynb")
        # Tables and plots change no result, so they rerun the report alone.
        roots = {
            name for name in roots if notebook in ("7_report", "8_audit") or ".report" not in name
        }
        code = modules_behind([*roots, *more])
        return values | {"files": hashes.of(files), "code": code}

    tables, own = inputs.attribute_files(), [params.text] if params.text else []
    tests = [SEAT, evaluate.probes, evaluate.own_tests]
    measures = [f"gpd.measures.catalogue.{name}" for name in (*ALWAYS, *evaluate.measures)]
    on_disk = params.topics if params.links.source != "wikipedia" else ()
    shown = [*measures, "gpd.pipeline.notebooks", "gpd.pipeline.pages"]
    stages = {
        "check": {"version": __version__, "code": modules_behind(["gpd.pipeline.check"])},
        "links": digest("1_links", [f for t in on_disk for f in links.topic_files(inputs, t)]),
        "report": digest("7_report", tables, *shown, version=__version__),
    }
    loading: list[Any] = [setting for setting in (params.kind, params.prefixes) if setting]
    models = {model: [*hashes.model(inputs.source(model)), *loading] for model in params.models}
    for name, model in models.items():
        lists = params.phrases.ready, params.phrases.templates, REVIEW
        words = *tables, params.search.vocabulary
        stages[f"phrases-{name}"] = digest("2_phrases", lists, model=model)
        audited = params.audit.lexicon, params.phrases.ready, REVIEW, *tables
        stages[f"audit-{name}"] = digest("8_audit", audited, model=model)
        stages[f"prompts-{name}"] = digest("3_prompts", words, model=model)
    tuning = glue.model_dump(exclude={"tasks"})
    for run in (project.run(run.model, run.variant, run.seed) for run in params.runs()):
        model, texts = models[run.model], [*tests, *tables, evaluate.perplexity.text, *own, PINS]
        if run.trained:
            files, values = _training(project, run, tests)
            variant = params.variant(run.variant)
            code = [variant.module, *["gpd.search"] * (variant.prompts == "plain")]
            stages[f"train-{run.name}"] = digest(
                "4_train", [*files, *own], *code, model=model, columns=params.columns, **values
            )
            model, texts = loading, [*texts, params.phrases.templates]  # DVC sees the new weights
        stages[f"evaluate-{run.name}"] = digest(
            "5_evaluate",
            texts,
            *measures,
            model=model,
            columns=params.columns,
            language=params.search.language,
        )
        for task in glue.tasks:
            data = Path(glue.folder, task_named(task).folder) if glue.folder else PINS
            stages[f"glue-{run.name}-{task}"] = digest("6_glue", [data], model=model, glue=tuning)
    return stages


def _training(project: Project, run: Run, tests: list[str]) -> tuple[list[Any], dict[str, Any]]:
    """The files and the settings that one variant reads."""
    params, variant = project.params, project.params.variant(run.variant)
    code = modules_behind([variant.module], through_packages=False)
    files, values = (
        list[Any](project.inputs.attribute_files()),
        dict[str, Any](variant=variant.model_dump()),
    )
    if variant.section == "train":
        files.append(variant.train["text"])
    if "gpd.methods.extended.material" in code:
        values["extended"] = extended = variant.extended or params.extended.model_dump()
        files += [
            extended["lexicon"],
            shipped_attributes.FOLDER,
            params.train.text,
            params.phrases.ready,
            REVIEW,
            *tests,
        ]
        values["language"] = params.search.language
    if variant.seat_words == "dropped":
        files.append(SEAT)
    if variant.phrases == "seeds":
        values["seeds"] = project.inputs.seeds()
    if variant.prompts != "searched" or "gpd.search" in code:
        files.append(params.search.vocabulary)
        values["search"] = params.search.model_dump()
    if "gpd.inputs.corpus" in code:
        files.append(params.corpus or PINS)
    return files, values


class _Hashes:
    """A file is read again only when its size or its times have changed."""

    def __init__(self, project: Project) -> None:
        self.inputs, self.memory = project.inputs, project.state("hashes.json")
        self.earlier = read_json(self.memory) if self.memory.exists() else {}
        self.now: dict[str, str] = {}

    def of(self, names: Iterable[str | Path]) -> list[str]:
        """Of files, or of all that lies in folders. A missing one is left to `gpd check`."""
        found = []
        for path in (self.inputs.path(str(name)) for name in names):
            inside = (Path(at, n) for at, _, some in os.walk(path, followlinks=True) for n in some)
            for file in filter(Path.is_file, (path, *sorted(inside))):
                name = file.relative_to(path.parent)
                if not any(part.startswith((".", "~$")) for part in name.parts[1:]):
                    found.append(f"{name.as_posix()} {self._hash(file)}")
        return found

    def model(self, source: str) -> list[str]:
        if not Path(source).is_dir():
            return [source, folder_of(source).name]
        patterns = (*WEIGHTS, *SMALL_FILES, "filter.safetensors", "[0-9]_*/*")
        return self.of(
            sorted({file for pattern in patterns for file in Path(source).glob(pattern)})
        )

    def save(self) -> None:
        write_json(self.memory, self.now)

    def _hash(self, file: Path) -> str:
        seen = file.stat()
        key = f"{file} {seen.st_size} {seen.st_mtime_ns} {seen.st_ctime_ns}"
        if key not in self.now and key not in self.earlier:
            with file.open("rb") as stream:
                self.now[key] = hashlib.file_digest(stream, "sha256").hexdigest()
        return self.now.get(key) or self.now.setdefault(key, self.earlier[key])
