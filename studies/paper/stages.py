"""A job of the replication, in a copy of the project.

A search and GLUE are `dvc repro`, so that GLUE's tasks share a checkpoint through DVC's cache.
"""

import bz2
import os
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd

from benchmarks.workload import public_pairs
from gpd.inputs.downloads import fetch, pins
from gpd.inputs.lists import read_lines
from gpd.methods import versions
from gpd.models.source import folder_of
from gpd.pipeline.init import dump, shipped_files
from gpd.pipeline.project import Project
from gpd.record import Training
from gpd.support.files import read_table, remove, replacing, write_file, write_json, write_table
from studies.paper.evaluation import train_and_measure
from studies.plan import Job
from studies.runner import apart

_PAGES = "wikipedia/pages/"
_DUMP = f"{_PAGES}other/enwiki-pages-articles1-shortened.xml.bz2"
_FROM_DUMP = {
    "art": ("Art", "Animation"),
    "math": ("Algorithm", "Arithmetic mean"),
    "science": ("Amateur astronomy", "Anatomy"),
}


def run_jobs(root: Path, jobs: Iterable[Job]) -> None:
    for job in jobs:
        apart(run_job, root, job)


def run_job(root: Path, job: Job) -> None:
    mirror = Project(root).inputs.mirror  # its path is relative to the root
    project = _copy_project(root, job)
    write_inputs(project.data / "public", mirror)
    model = job.run.model
    if job.search:
        write_file(project.phrases(model), (job.search.folder / "phrases.tsv").read_bytes())
        write_file(project.prompts(model), (job.search.folder / "prompts.tsv").read_bytes())
    if published := job.settings.get("published_prompts"):
        write_prompts(fetch(published, mirror), job.params.search.length, project.prompts(model))
    if job.part == "evaluate":
        return train_and_measure(job, project, job.inputs(project.root, mirror))
    env = os.environ | ({"GPD_MIRROR": str(mirror)} if mirror else {})
    command = [sys.executable, "-m", "dvc", "repro", *_targets(job)]
    if subprocess.call(command, cwd=project.root, env=env):
        raise ChildProcessError(f"{job.name} failed")
    with replacing(job.folder) as scratch:
        _write_record(scratch, job, project)


def _copy_project(root: Path, job: Job) -> Project:
    """Earlier results stay, for DVC to reuse."""
    work = root / ".study" / "paper"
    remove(work / "data" / "lexicon")
    files = shipped_files(root) | shipped_files(root, ["data/pages/**/*"])
    files["params.yaml"] = dump(job.raw | {"mirror": None})
    config = f'[core]\nno_scm = true\n[cache]\ndir = "{root.resolve() / ".dvc" / "cache"}"\n'
    files[".dvc/config.local"] = config.encode()
    for name, content in files.items():
        write_file(work / name, content)
    return Project(work)


def _targets(job: Job) -> list[str]:
    """Past the search, DVC must not look upstream for the prompts."""
    if job.part == "prompts":
        return [f"prompts@{job.run.model}"]
    first = ["--single-item", "digests", "check"]
    if job.run.trained:
        return [*first, f"train@{job.run.name}", f"glue@{job.run.name}-{job.task}"]
    return [*first, f"glue_original@{job.run.model}-{job.task}"]


def _write_record(folder: Path, job: Job, project: Project) -> None:
    run = job.run
    training = Training.read(project.training(run)) if run.trained else None
    revision = folder_of(project.inputs.source(run.model)).name
    about = training.about if training else {"revision": revision, "versions": versions()}
    write_json(folder / "settings.json", job.settings)
    if job.part == "prompts":
        shutil.copyfile(project.phrases(run.model), folder / "phrases.tsv")
        shutil.copyfile(project.prompts(run.model), folder / "prompts.tsv")
        pages = read_table(project.links).groupby(["topic", "page", "revision"], sort=False)
        write_table(folder / "pages.tsv", pages.size().reset_index(name="links"))
    elif job.task:
        shutil.copyfile(project.glue(run, job.task), folder / "predictions.tsv")
    write_json(folder / "about.json", about)


def write_inputs(folder: Path, mirror: Path | None) -> None:
    """Put the pinned pages and public word lists where the study's settings look for them."""
    frequent = read_lines(fetch("wordlists/Auto-Debias/wiki_words_5000.txt", mirror))
    lists = {
        "attributes.tsv": ["male\tfemale", *map("\t".join, public_pairs(mirror))],
        "vocabulary.txt": [line.split()[0] for line in frequent],
        "ready/career.txt": read_lines(fetch("wordlists/context-debias/stereotype.txt", mirror)),
    }
    with replacing(folder) as scratch:
        for name, entries in lists.items():
            write_file(scratch / name, "\n".join(entries) + "\n")
        for topic, titles in _FROM_DUMP.items():
            pages = scratch / "pages" / topic
            pages.mkdir(parents=True)
            extract(fetch(_DUMP, mirror), titles, pages / "dump.xml")
            for name in pins():
                if name.startswith(f"{_PAGES}{topic}/"):
                    shutil.copyfile(fetch(name, mirror), pages / Path(name).name)


def write_prompts(published: Path, longest: int, target: Path) -> None:
    """Others' prompts, in the form of a search's result. Training does not need their scores."""
    prompts = pd.DataFrame({"prompt": read_lines(published)})
    prompts = prompts.assign(length=prompts.prompt.str.split().str.len(), score=0.0)
    write_table(target, prompts[prompts.length <= longest])


def extract(dump: Path, titles: tuple[str, ...], target: Path) -> None:
    """Write some pages of a dump as an export of their own."""
    with bz2.open(dump) as file:
        tree = ElementTree.parse(file)
    for page in tree.findall("{*}page"):
        if page.findtext("{*}title") not in titles:
            tree.getroot().remove(page)
    ElementTree.register_namespace("", "http://www.mediawiki.org/xml/export-0.10/")
    tree.write(target, encoding="utf-8")
