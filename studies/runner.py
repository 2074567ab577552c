"""Make the missing records that the command names, or else all of them and the report."""

import argparse
import sys
from collections.abc import Callable, Collection, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import TypeVar

from gpd.pipeline.stages import run_notebook
from gpd.support import InputError
from studies import ROOT, site
from studies.plan import Job, read_plan

Result = TypeVar("Result")


def _names(job: Job) -> set[str]:
    return {job.part, f"{job.part}/{job.run.model}", job.name, job.folder.name}


def waiting(
    jobs: list[Job], names: Collection[str], variant: str | None = None, again: bool = False
) -> list[Job]:
    """Those of the named jobs that are to run, and the missing searches that they train on."""
    if unknown := set(names).difference(["report"], *map(_names, jobs)):
        raise InputError(f"the study's params.yaml has no job {', '.join(sorted(unknown))}")
    named = [job for job in jobs if not names or _names(job) & set(names)]
    due = [job for job in named if variant in (None, job.run.variant) and (again or not job.done)]
    searches = [job.search for job in due if job.search and not job.search.done]
    return [job for job in jobs if job in due or job in searches]


def apart(function: Callable[..., Result], *arguments: object) -> Result:
    """In a process of its own, since the peak memory of a process never falls."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def _announced(jobs: list[Job]) -> Iterator[Job]:
    for number, job in enumerate(jobs, 1):
        print(f"Job {number} of {len(jobs)}: {job.name}", flush=True)
        yield job


def main(study: str, run_jobs: Callable[[Path, Iterator[Job]], None]) -> None:
    parser = argparse.ArgumentParser(f"python -m studies.{study}", description=__doc__)
    parser.add_argument("names", nargs="*", help="PART, PART/MODEL, PART/RUN, RUN or report")
    parser.add_argument("--variant", help="leave out the other variants")
    parser.add_argument("--again", action="store_true", help="replace the records that exist")
    parser.add_argument("--report-only", action="store_true", help="use the records as they are")
    asked = parser.parse_args()
    names = ["report"] if asked.report_only else asked.names
    try:
        jobs = waiting(read_plan(ROOT, study), names, asked.variant, asked.again)
        run_jobs(ROOT, _announced(jobs))
        if not names or "report" in names:
            report = Path(study, "report.ipynb")
            run_notebook(ROOT / "studies" / report, ROOT, {}, ROOT / "reports" / report)
            site.main()
    except (InputError, ChildProcessError) as error:
        sys.exit(f"error: {error}")
