"""Run the jobs of the replication study that have no records yet, then build its report."""

import argparse
import sys
from pathlib import Path

from gpd.pipeline.project import Project
from gpd.support.errors import InputError
from studies import site
from studies.paper import records
from studies.paper.inputs import write_inputs, write_prompts
from studies.paper.plan import FILE, Job, read_plan
from studies.workspace import lay_out, repro


def run_jobs(root: Path, jobs: list[Job]) -> None:
    waiting, work = [job for job in jobs if not job.done], root / ".study" / "paper"
    if waiting:
        write_inputs(work / "data" / "public", Project(root).inputs.mirror)
    for number, job in enumerate(waiting, 1):
        print(f"Job {number} of {len(waiting)}: {job.stage} {job.folder.name}", flush=True)
        project = lay_out(root, work, job.params)
        if job.search:
            records.restore(job.search, project)
        if name := job.settings.get("published_prompts"):
            published, longest = Project(root).inputs.download(name), project.params.search.length
            write_prompts(published, longest, project.prompts(job.run.model))
        repro(root, work, *job.targets)
        records.keep(job, project)


def chosen(jobs: list[Job], names: list[str]) -> list[Job]:
    """The named jobs and the searches that they train on, or all if none is named."""
    if unknown := set(names) - {job.folder.name for job in jobs}:
        raise InputError(f"{FILE} has no job {', '.join(sorted(unknown))}")
    named = [job for job in jobs if not names or job.folder.name in names]
    return [job for job in jobs if any(job in (one, one.search) for one in named)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies.paper", description=__doc__)
    parser.add_argument("jobs", nargs="*", help="run only these, such as bert-weighted-1")
    parser.add_argument("--report-only", action="store_true", help="use the records as they are")
    root, given = site.ROOT, parser.parse_args()
    try:
        if not given.report_only:
            run_jobs(root, chosen(read_plan(root), given.jobs))
        if not given.jobs:
            site.report("paper")
    except (InputError, ChildProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
