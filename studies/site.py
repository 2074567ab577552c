"""`python -m studies.site` writes the HTML of every executed notebook. It computes nothing."""

from gpd.pipeline.project import Project
from gpd.pipeline.stages import write_site
from studies import ROOT


def main() -> None:
    project = Project(ROOT)
    folders = ("notebooks", "paper", "attributes", "deployed")
    reports = [project.reports / folder / "report.ipynb" for folder in folders]
    write_site(project, reports, project.reports.glob("notebooks/*.ipynb"))


if __name__ == "__main__":
    main()
