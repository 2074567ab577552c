"""`gpd upgrade`, on a project that the first release made and ran. Its weights are left out."""

import json
import tarfile

import pytest
from dulwich import porcelain
from dulwich.repo import Repo

from gpd.cli import main
from gpd.measures.suite import Evaluation
from gpd.pipeline import upgrade
from gpd.pipeline.init import commented, dump, init, shipped_files
from gpd.pipeline.project import Project
from gpd.settings import merged
from gpd.training import Training
from tests.projects import run
from tests.public import ROOT

FRAMES = "data/lexicon/extended/frames.txt"
REPLACED = ("dvc.yaml", "notebooks/", "docs/", ".gitignore", ".dvcignore")


@pytest.fixture
def old(tmp_path, monkeypatch):
    with tarfile.open(ROOT / "tests/data/project-eb6289a.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    Repo.init(str(tmp_path)).close()
    porcelain.add(str(tmp_path), [str(tmp_path / "reports/notebooks/report.html")])
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(root):
    files = {p.relative_to(root).as_posix(): p for p in root.rglob("*") if p.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if name[:5] != ".git/"}


@pytest.mark.parametrize("command", ["check", "stage report"])
def test_it_is_told_so_in_one_line(old, command):
    before = contents(old)
    with pytest.raises(SystemExit, match=r"^gpd: [^\n]*run `gpd upgrade`$"):
        main(command.split())
    assert contents(old) == before


def test_the_pipeline_is_replaced_and_all_else_is_kept(old, capsys):
    (old / "data/lexicon/ready/career.txt").write_text("welder\nnurse\n")
    (old / "data/lexicon/candidates/art.txt").unlink()
    (old / ".gitignore").write_text((old / ".gitignore").read_text() + "/secrets\n")
    before = contents(old)
    main(["upgrade"])
    after, shipped = contents(old), shipped_files()
    kept = [name for name in before if not name.startswith((*REPLACED, "params.yaml", FRAMES))]
    assert all(after[name] == before[name] for name in kept)
    own, now = (commented().load(files["params.yaml"]) for files in (before, after))
    del own["extended"], own["attributes"]
    assert merged(now, own) == now  # settings are added, and no other is changed
    assert all(after[name] == shipped[name] for name in shipped if name.startswith(REPLACED[:3]))
    assert not [name for name in after if "edited" in name or name.endswith("candidates/art.txt")]
    assert {b"/secrets", b"/data/weights/"} < set(after[".gitignore"].splitlines())
    assert b"README" not in after[".dvcignore"] and not list(Repo(str(old)).open_index())
    assert "data/lexicon/probes/final/occupations.json" in capsys.readouterr().out
    main(["upgrade", str(old)])
    assert contents(old) == after


def test_an_edited_notebook_is_set_aside_and_one_that_was_only_run_is_not(old, capsys):
    for name, key, value in ("4_train", "source", "mine = 1"), ("1_links", "execution_count", 1):
        notebook = json.loads((path := old / f"notebooks/{name}.ipynb").read_bytes())
        notebook["cells"][1][key] = value
        path.write_text(json.dumps(notebook))
    (old / "notebooks/4_train.edited-1.ipynb").write_text("earlier")
    main(["upgrade"])
    assert "4_train.ipynb is now 4_train.edited-2.ipynb" in capsys.readouterr().out
    earlier, mine = (path.read_text() for path in sorted(old.glob("notebooks/*edited*")))
    assert earlier == "earlier" and "mine = 1" in mine


def test_settings_that_were_optional_are_added_with_the_meaning_that_they_had(old):
    params = commented().load(old / "params.yaml")
    del params["extended"], params["derived"], params["baselines"], params["corpus"]
    del params["train"]["loss"], params["evaluate"]["only_relevant"], params["topics"]["art"]
    (old / "params.yaml").write_bytes(b"# my note\n" + dump(params))
    main(["upgrade"])
    now = Project(old).params
    assert (now.train.loss, now.evaluate.only_relevant, now.corpus) == ("paper", False, None)
    assert (now.search.score, now.train.protected, now.train.perplexity_budget) == ("jsd", 0, 0.1)
    assert Project(old).inputs.tuning_text(now.train)
    assert now.models == ["tiny"] and "art" not in now.topics
    assert "# my note" in (text := (old / "params.yaml").read_text()) and "(paper: 5000)" in text


def test_the_lists_and_settings_of_extended_are_carried_over(old):
    lists, params = old / "data/lexicon/extended", commented().load(old / "params.yaml")
    (lists / "names.tsv").write_text("female,male\nZelda,Zack")
    (lists / "frames.txt").write_text("{person} adores {word}.")
    (lists / "fixed.txt").write_text("{person} fed {his} cat.")
    params["extended"]["sharpen"] = 1.1
    (old / "params.yaml").write_bytes(dump(params))
    main(["upgrade"])
    main(["check"])
    project, today = Project(old), Project(ROOT).params.extended
    assert {("Zack", "Zelda"), ("the man", "the woman"), ("boyish", "girlish")} < set(
        project.inputs.attributes().tuples
    )
    assert (old / FRAMES).read_text() == "{person} adores {word}.\n{person} fed {word} cat.\n"
    assert (project.params.extended.sharpen, project.params.extended.terms) == (1.1, today.terms)


def test_its_records_still_open(old):
    summary = json.loads((old / "reports/summary.json").read_text())["tiny-weighted-0"]
    figures = Training.read(old / "data/training/tiny-weighted-0").figures()
    estimates = Evaluation.read(old / "data/evaluation/tiny-weighted-0").estimates(None)
    figures["perplexity"] = estimates["perplexity"]["perplexity"].value
    assert figures == pytest.approx({name: summary[name] for name in figures}, abs=1e-5)


def test_an_interrupted_upgrade_can_be_finished(old, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(upgrade, "_untrack_pages", lambda _: 1 / 0)
        main(["upgrade"])
    with pytest.raises(SystemExit, match="gpd upgrade"):
        main(["check"])
    main(["upgrade"])
    main(["check"])
    assert not list(old.rglob("*.edited-*"))


def test_a_later_release_upgrades_todays_project_in_the_same_way(tmp_path, monkeypatch):
    init(tmp_path)
    upgrade.require_current(tmp_path)
    monkeypatch.setattr(upgrade, "shipped_files", lambda: shipped_files() | {"dvc.yaml": b"new"})
    with pytest.raises(ValueError, match="gpd upgrade"):
        upgrade.require_current(tmp_path)
    assert list(upgrade.upgrade(tmp_path)) == ["Updated dvc.yaml."]


@pytest.mark.slow
def test_the_upgraded_project_runs(old):
    main(["upgrade"])
    run(old, "dvc", "repro")
    assert "gpd 0.3" not in (old / "data/checkpoints/tiny-weighted-0/README.md").read_text("utf-8")
