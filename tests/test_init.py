"""`gpd init`, and the examples, as far as they go without a pipeline."""

import re

import pytest
from dulwich.repo import Repo

from gpd.cli import main
from gpd.inputs.links import collect
from gpd.measures.suite import Suite
from gpd.pipeline.init import init
from gpd.pipeline.project import Project
from gpd.settings import read_params
from gpd.support import InputError
from tests.projects import edit
from tests.public import ROOT
from tests.wiki_server import serving


def test_a_new_project_has_the_shipped_settings_and_no_module_in_its_pipeline(tmp_path):
    main(["init", str(folder := tmp_path / "a" / "mön projet")])
    assert (folder / "params.yaml").read_bytes() == (ROOT / "params.yaml").read_bytes()
    pipeline = (folder / "dvc.yaml").read_text()
    assert "gpd/" not in pipeline and "notebooks/4_train.ipynb" in pipeline
    assert (folder / ".git").is_dir()


def test_a_new_projects_pages_link_only_to_files_that_it_has(tmp_path):
    init(tmp_path)
    links = [
        page.parent / target
        for page in tmp_path.rglob("*.md")
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))
    ]
    assert tmp_path / "docs/debias.md" in links
    assert not [link for link in links if not link.exists()]


def test_init_overwrites_nothing_and_finishes_an_interrupted_one(tmp_path):
    (tmp_path / "params.yaml").write_text("mine")
    with pytest.raises(InputError, match=r"params\.yaml exists"):
        init(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["params.yaml"]
    for _ in range(2):
        (tmp_path / "params.yaml").unlink()
        init(tmp_path)
    assert read_params(tmp_path / "params.yaml")


def test_a_project_inside_a_repository_gets_none_of_its_own(tmp_path):
    Repo.init(str(tmp_path)).close()
    init(tmp_path / "inner")
    assert not (tmp_path / "inner/.git").exists()


def test_an_unknown_example_is_named(tmp_path):
    with pytest.raises(InputError, match="not among cv-search, german, moderation, religion"):
        init(tmp_path, "../data")


@pytest.mark.parametrize(
    ("example", "reason", "kept"),
    [("religion", "about gender", {"similarity"}), ("german", "in English", set())],
)
def test_an_example_passes_the_check_without_the_measures_that_do_not_apply(
    tmp_path, monkeypatch, example, reason, kept
):
    init(tmp_path, example)
    assert "(paper: 5000)" in (tmp_path / "params.yaml").read_text()
    monkeypatch.chdir(tmp_path)
    main(["check"])
    project = Project(tmp_path)
    suite = Suite(project.inputs)
    assert list(suite.data) == ["groups", "own_tests", "perplexity", "agreement"]
    assert reason in suite.left_out["seat"] and (
        "download" in suite.left_out["similarity"]
    ) == bool(kept)
    assert "math" not in project.params.topics and "career" not in project.inputs.ready()
    edit(tmp_path, {"evaluate.only_relevant": False})
    assert "seat" in Suite(Project(tmp_path).inputs).data


def test_the_german_example_reads_its_own_wikipedia_and_writes_only_under_data(tmp_path):
    init(root := tmp_path / "project", "german")
    before = set(tmp_path.rglob("*"))
    pages = {"../../Tanz": "[[Walzer]] [[Datei:A.jpg|mini]] [[Kategorie:Tanz]] [[Bühne]]n"}
    with serving(pages) as wiki:
        wiki.namespaces = ["Datei", "Kategorie"]
        changes = {"links.source": "wikipedia", "links.contact": "a@example.org"}
        changes |= {f"topics.{name}.pages": list(pages) for name in ("technik", "kunst")}
        edit(root, changes | {"links.api": wiki.api})
        project = Project(root)
        assert set(collect(project.inputs, project.snapshot).phrase) == {"Walzer", "Bühnen"}
    (new,) = (path for path in set(tmp_path.rglob("*")) - before if path.is_file())
    assert new.parent == root / "data/wikipedia"
