"""The pipeline's audit: each original model, on the pool and on the project's own phrases."""

from dataclasses import replace
from html import escape

from IPython.display import HTML

from gpd.audit import audit
from gpd.audit.plan import plans
from gpd.inputs.reader import Inputs
from gpd.pipeline.audit_files import check_folder, save_audit
from gpd.pipeline.project import Project
from gpd.report import audit_page, text
from gpd.settings import Run
from gpd.support.errors import LeftOut
from gpd.support.files import read_table, write_file


def audit_project(project: Project, run: Run) -> HTML:
    """Writes the two files, and returns the answer. In a language without sentences, it says so."""
    lm, settings, out = project.load(run), project.params.audit, project.audit(run.model)
    own = [(topic, phrase) for topic, some in project.inputs.ready().items() for phrase in some]
    own += read_table(project.links)[["topic", "phrase"]].itertuples(index=False)
    inputs = Inputs(project.params.model_copy(update={"text": None}), project.root)
    try:
        found = audit(
            lm, plans(inputs, lm.tokens, own, settings.pool), settings.false_discovery_rate
        )
    except LeftOut as reason:
        write_file(out / "phrases.tsv", "")
        write_file(out / "report.html", f"<p>There is no audit, as {escape(str(reason))}.</p>")
        return text.say(f"There is no audit, as {reason}.")
    check_folder(out)
    save_audit(replace(found, model=run.model), out, settings.false_discovery_rate)
    pictures = [audit_page.picture(found, attribute) for attribute in found.evidence]
    topics = text.show(audit_page.topics(found).set_index(["attribute", "topic"]))
    return HTML("".join([text.say(*audit_page.answer(found)).data, *pictures, topics.data]))
