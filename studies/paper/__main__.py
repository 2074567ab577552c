"""Run the jobs of the replication study that have no records yet, then build its report."""

import argparse
import sys
from pathlib import Path

from gpd.pipeline.notebooks import run_notebook
from gpd.pipeline.pages import export
from gpd.pipeline.project import Project
from gpd.support.errors import InputError
from studies.paper import records
from studies.paper.inputs import write_inputs, write_prompts
from studies.paper.plan import FILE, RESULTS, Job, read_plan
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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m studies.paper", description=__doc__)
    parser.add_argument("--report-only", action="store_true", help="use the records as they are")
    root, report_only = Path(__file__).resolve().parents[2], parser.parse_args().report_only
    report = root / RESULTS / "report.ipynb"
    try:
        jobs = read_plan(root)
        if not report_only:
            run_jobs(root, jobs)
        run_notebook(root / FILE.with_name("report.ipynb"), root, {}, report)
        export(report)
    except (InputError, ChildProcessError) as error:
        sys.exit(f"error: {error}")


if __name__ == "__main__":
    main()
