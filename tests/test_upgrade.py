"""`gpd upgrade`, on projects that earlier releases made. The first was run, less its weights."""

import json
import re
import shutil
import tarfile

import pytest
from dulwich import porcelain
from dulwich.repo import Repo

from gpd.cli import main
from gpd.measures.suite import Evaluation
from gpd.pipeline import upgrade
from gpd.pipeline.init import MANIFEST, commented, dump, init, shipped_files
from gpd.pipeline.project import Project
from gpd.record import Training
from gpd.settings import merged, read_yaml
from gpd.support.files import read_json, write_file, write_json
from tests.conftest import TINY
from tests.projects import edit, run
from tests.public import ROOT

FRAMES = "data/lexicon/extended/frames.txt"
TABLE = "data/lexicon/attributes.tsv"
REPLACED = ("dvc.yaml", "notebooks/", "docs/", ".gitignore", ".dvcignore")


def unpack(release, root, monkeypatch):
    with tarfile.open(ROOT / f"tests/data/project-{release}.tar.xz") as archive:
        archive.extractall(root, filter="data")
    Repo.init(str(root)).close()
    monkeypatch.chdir(root)
    return root


@pytest.fixture
def old(tmp_path, monkeypatch):
    unpack("eb6289a", tmp_path, monkeypatch)
    porcelain.add(str(tmp_path), [str(tmp_path / "reports/notebooks/report.html")])
    return tmp_path


@pytest.fixture
def second(tmp_path, monkeypatch):
    unpack("659e4d5", tmp_path, monkeypatch)
    edit(tmp_path, {"sources.distilbert": TINY})
    return tmp_path


@pytest.fixture(params=["old", "second"])
def either(request):
    return request.getfixturevalue(request.param)


def contents(root):
    files = {p.relative_to(root).as_posix(): p for p in root.rglob("*") if p.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if name[:5] != ".git/"}


@pytest.mark.parametrize("command", ["check", "stage report"])
def test_it_is_told_so_in_one_line(either, command):
    before = contents(either)
    with pytest.raises(SystemExit, match=r"^gpd: [^\n]*run `gpd upgrade`$"):
        main(command.split())
    assert contents(either) == before


def test_the_pipeline_is_replaced_and_all_else_is_kept(old, capsys):
    (old / "data/lexicon/ready/career.txt").write_text("welder\nnurse\n")
    (old / "data/lexicon/candidates/art.txt").unlink()
    (old / ".gitignore").write_text((old / ".gitignore").read_text() + "/secrets\n")
    before = contents(old)
    main(["upgrade"])
    after, shipped = contents(old), shipped_files()
    kept = [*(before.keys() - shipped.keys()), "data/lexicon/ready/career.txt"]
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
    params["extended"]["max_steps"] = 11
    (old / "params.yaml").write_bytes(dump(params))
    main(["upgrade"])
    main(["check"])
    project = Project(old)
    assert {("Zack", "Zelda"), ("he", "she")} < set(project.inputs.attributes().tuples)
    assert (old / FRAMES).read_text() == "{person} adores {word}.\n{person} fed {word} cat.\n"
    assert project.params.extended.max_steps == 11


def test_its_records_still_open(old):
    summary = json.loads((old / "reports/summary.json").read_text())["tiny-weighted-0"]
    figures = Training.read(old / "data/training/tiny-weighted-0").figures()
    estimates = Evaluation.read(old / "data/evaluation/tiny-weighted-0").estimates(None)
    figures["perplexity"] = estimates["perplexity"]["perplexity"].value
    assert figures == pytest.approx({name: summary[name] for name in figures}, abs=1e-5)


@pytest.mark.parametrize("writes", [0, 1, 5, -3, -2, -1])
def test_an_interrupted_upgrade_ends_as_a_whole_one_does(
    either, monkeypatch, tmp_path_factory, writes
):
    whole = shutil.copytree(either, tmp_path_factory.mktemp("whole") / "project")
    done = []
    limit = None

    def write(path, content):
        if len(done) == limit:
            raise KeyboardInterrupt
        done.append(path)
        write_file(path, content)

    monkeypatch.setattr(upgrade, "write_file", write)
    list(upgrade.upgrade(whole))
    limit = writes % len(done)
    done.clear()
    with pytest.raises(KeyboardInterrupt):
        list(upgrade.upgrade(either))
    if writes != -1:  # before the last, only the manifest is out of date
        with pytest.raises(SystemExit, match="gpd upgrade"):
            main(["check"])
    limit = None
    main(["upgrade"])
    assert contents(either) == contents(whole)


def test_unchanged_settings_and_lists_become_todays(either):
    before = (either / "params.yaml").read_bytes()
    main(["upgrade"])
    main(["check"])
    project = Project(either)
    assert project.params.extended == Project(ROOT).params.extended
    assert project.params.attributes == TABLE
    assert all((either / name).read_bytes() == shipped_files()[name] for name in (TABLE, FRAMES))
    assert (either / "params.old-1.yaml").read_bytes() == before


def test_changed_settings_stay_and_removed_ones_are_named(second, capsys):
    own = {"max_steps": 7, "learning_rate": 3e-5, "batch_size": 2, "hold_back": True}
    own |= {"lexicon": "mine"}
    edit(second, {f"extended.{key}": value for key, value in own.items()})
    edit(second, {"extended.terms.anchor": 3.5, "extended.deployed.max_steps": 9})
    main(["upgrade"])
    assert own.items() < Project(second).params.extended.model_dump().items()
    removed = dict(
        re.findall(r"Removed extended\.(\S+), which was (.*)\.", capsys.readouterr().out)
    )
    assert {"terms.anchor": "3.5", "deployed.max_steps": "9"}.items() < removed.items()
    former = read_yaml(second / "params.old-1.yaml")["extended"]
    assert {name.partition(".")[0] for name in removed} == former.keys() - own.keys()


def test_a_deployed_models_steps_and_rate_carry_over(second):
    edit(second, {"extended.deployed.max_steps": 9, "extended.deployed.learning_rate": 2e-4})
    main(["upgrade"])
    now = Project(second).params.extended
    half = Project(ROOT).params.extended.learning_rate / 2
    assert (now.max_steps, now.learning_rate) == (9, pytest.approx(half, rel=0.05))


def test_derived_variants_lose_the_same_settings(either, capsys):
    variants = {
        "bare": {"erasure": 0, "terms": {"text": 0}},
        "short": {"layers": 1, "max_steps": 5},
        "quick": {"deployed": {"max_steps": 6}},
    }
    for name, own in variants.items():
        edit(either, {f"derived.{name}": {"like": "extended", "extended": own}})
    main(["upgrade"])
    derived = Project(either).params.derived
    assert [derived[name].extended for name in variants] == [{}, {"max_steps": 5}, {"max_steps": 6}]
    said = capsys.readouterr().out
    assert "Removed derived.bare.extended.terms.text, which was 0." in said
    assert re.findall(r"derived\.(\w+) no longer differs", said) == ["bare"]


def test_an_edited_table_is_kept_and_named(second, capsys):
    (second / TABLE).write_text(mine := "male\tfemale\nhe\tshe\n")
    manifest = read_json(second / MANIFEST) | {TABLE: "of an earlier table"}
    write_json(second / MANIFEST, manifest)
    main(["upgrade"])
    assert (second / TABLE).read_text() == mine
    assert f"Kept your edited {TABLE}" in capsys.readouterr().out


def test_old_settings_in_a_new_project_are_upgraded_too(second, monkeypatch):
    init(new := second / "new")
    shutil.copy(second / "params.yaml", new)
    monkeypatch.chdir(new)
    with pytest.raises(SystemExit, match="gpd upgrade"):
        main(["check"])
    main(["upgrade"])
    assert Project(new).params.extended == Project(ROOT).params.extended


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
