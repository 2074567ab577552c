"""`python -m studies.site` writes the HTML of every executed notebook. It computes nothing."""

from pathlib import Path

from gpd.pipeline.notebooks import run_notebook
from gpd.pipeline.project import Project
from gpd.pipeline.stages import write_site

ROOT = Path(__file__).resolve().parents[1]
_REPORTS = ("notebooks", "paper", "attributes", "deployed")


def report(study: str) -> None:
    """Execute a study's report on its records."""
    source, executed = (ROOT / top / study / "report.ipynb" for top in ("studies", "reports"))
    run_notebook(source, ROOT, {}, executed)
    main()


def main() -> None:
    project = Project(ROOT)
    reports = [project.reports / name / "report.ipynb" for name in _REPORTS]
    write_site(project, reports, project.reports.glob("notebooks/*.ipynb"))


if __name__ == "__main__":
    main()
