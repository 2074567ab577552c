"""From a built wheel to a report, with three groups, outside the checkout."""

import json
import re
import shutil
from zipfile import ZipFile

import pytest
from huggingface_hub import ModelCard
from markdown_it import MarkdownIt

from gpd.support.files import read_table
from tests.deployed import write_model
from tests.projects import SMALL, edit, run, shown_report
from tests.public import ROOT

AWKWARD = ["<script>", "=1", "$x$", "a|b", "[MASK]"]


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    base = tmp_path_factory.mktemp("wheel")
    run(ROOT, "hatchling", "build", "-t", "wheel", "-d", str(base))
    ZipFile(next(base.glob("*.whl"))).extractall(base / "site")
    root = base / "mön projet"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(base / "site"))
        run(base, "gpd", "init", root.name, "--example", "religion")
        edit(root, SMALL | {"variants": ["trial"], "train.max_steps": 10})
        rows = ["Action;Phrase", "strike;Cruel", *(f"add;{phrase}" for phrase in AWKWARD)]
        (root / "data/lexicon/review.tsv").write_text("\n".join(rows), encoding="utf-8-sig")
        (root / "data/lexicon/vocabulary.txt").write_text("\n".join(AWKWARD))
        run(root, "dvc", "repro", "phrases")
        shutil.copy(ROOT / "tests/one_process.py", root)
        run(root, "one_process", "3_prompts", "8_audit")
        run(root, "gpd", "stage", "report")
        yield root


def test_the_wheel_has_all_that_init_needs(project):
    assert (project.parent / "site/gpd/shipped/notebooks/4_train.ipynb").exists()
    assert (project.parent / "site/gpd/attributes/religion.tsv").exists()
    assert "muslim" in (project / "data/audit/tiny/report.html").read_text(encoding="utf-8")
    summary = json.loads((project / "reports/summary.json").read_text())["tiny-trial-0"]
    assert summary["jsd_after"] < summary["jsd_before"]
    assert "own_christian-muslim" in summary and "seat_avg" not in summary
    groups = read_table(project / "data/training/tiny-trial-0/distributions.tsv").group
    assert set(groups) == {"christian", "jewish", "muslim"}
    report = shown_report(project)
    assert "about gender, and the attribute is religion" in report
    assert "Divergence, religion" in report and "Knowledge, religion" in report
    assert "a fact: should stay" in report and "” (ideal " in report
    assert "SEAT was left out" in report and "<th>Published SEAT" not in report


def test_the_wheel_and_the_project_state_seats_terms(project):
    (metadata,) = project.parent.glob("site/*.dist-info/METADATA")
    assert "License-Expression: MIT AND CC-BY-NC-4.0" in metadata.read_text(encoding="utf-8")
    for name in ("NOTICE.md", "seat.json", "README.md"):
        assert "CC BY-NC 4.0" in (project / "data/lexicon" / name).read_text(encoding="utf-8")


def test_the_review_is_respected_and_its_text_stays_text(project):
    phrases = read_table(project / "data/phrases/tiny.tsv")
    assert set(phrases.query("topic == 'added'").phrase) == set(AWKWARD)
    dropped = read_table(project / "data/phrases/tiny.dropped.tsv").set_index("phrase").reason
    assert dropped["cruel"] == "struck" and "cruel" not in set(phrases.phrase)
    page = (project / "reports/notebooks/phrases-tiny.html").read_text(encoding="utf-8")
    assert re.search(r'tex2jax_ignore"(?:(?!</table>).)*<td>&lt;script&gt;</td>', page, re.DOTALL)


def test_the_wheel_evaluates_a_model_with_no_project(project, tmp_path):
    write_model(tmp_path / "model", "embedding")
    rows = project.parent / "site/gpd/shipped/examples/cv-search/data/cvs.csv"
    run(tmp_path, "gpd", "evaluate", "model", "--text", str(rows), "--out", "out")
    assert "impact_ratio_gender" in json.loads((tmp_path / "out/summary.json").read_text())
    assert (tmp_path / "out/report.html").exists()


def test_the_checkpoint_has_its_card(project):
    card = ModelCard.load(project / "data/checkpoints/tiny-trial-0/README.md")
    assert card.content == (project / "reports/cards/tiny-trial-0.md").read_text(encoding="utf-8")
    assert (card.data.base_model, card.data.license) == (SMALL["sources"]["tiny"], "apache-2.0")
    assert re.search("Its revision: [0-9a-f]{40}\n", card.text)
    html = MarkdownIt().enable("table").render(card.text)
    assert "&lt;script&gt;; =1; $x$; a|b; [MASK]" in html and "<script" not in html
    for fact in ("<td>Perplexity</td>", "seen by the run", "max_steps&quot;: 10", "torch 2."):
        assert fact in html
