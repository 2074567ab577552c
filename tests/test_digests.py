"""Each kind of change reaches the digests of the stages that it affects, and no others."""

import json
import os
import re
import shutil
from pathlib import Path

import grimp
import pytest
from ruamel.yaml import YAML

from gpd import variants
from gpd.models import source
from gpd.pipeline import digests
from gpd.pipeline.project import Project
from gpd.pipeline.stages import NOTEBOOKS
from gpd.settings import METHODS
from gpd.support import InputError
from tests.projects import edit, make_project
from tests.public import ROOT

WEIGHTED, EXTENDED, FAIRFIL, AUTO = (
    f"train-m-{name}-0" for name in ("weighted", "extended", "fairfil", "auto-debias")
)
TRAIN = {WEIGHTED, EXTENDED, FAIRFIL, AUTO}
EVALUATE = {name.replace("train", "evaluate") for name in TRAIN} | {"evaluate-m-original"}
GLUE = {name.replace("evaluate", "glue") + "-rte" for name in EVALUATE}
BASE = {"audit-m", "phrases-m", "prompts-m", "evaluate-m-original", "glue-m-original-rte", *TRAIN}


@pytest.fixture
def root(tmp_path):
    """A project whose settings all name files outside it."""
    outside = shutil.copytree(ROOT / "data/lexicon", tmp_path / "outside")
    for name in "corpus.txt glue/RTE/train.tsv glue/QQP/dev.tsv model/model.safetensors".split():
        (outside / name).parent.mkdir(parents=True, exist_ok=True)
        (outside / name).write_text("first")
    names = {
        "attributes": "attributes.tsv",
        "corpus": "corpus.txt",
        "phrases.templates": "templates.txt",
        "phrases.ready": "ready",
        "search.vocabulary": "vocabulary.txt",
        "extended.lexicon": "extended",
        "evaluate.probes": "probes",
        "evaluate.own_tests": "tests",
        "evaluate.perplexity.text": "neutral.txt",
        "glue.folder": "glue",
        "links.folder": "candidates",
    }
    changes = {key: f"../outside/{name}" for key, name in names.items()}
    changes |= {"variants": ["weighted", "extended", "fairfil", "auto-debias"]}
    changes |= {"models": ["m"], "sources": {"m": str(outside / "model")}}
    changes |= {"glue.tasks": ["rte"], "links.source": "local"}
    root = make_project(tmp_path / "project", changes)
    changed(root)
    return root


def changed(root):
    def read():
        return {path.stem: path.read_text() for path in root.glob("data/digests/*")}

    before = read()
    digests.write_digests(Project(root))
    return {name for name, text in read().items() if text != before.get(name)}


def append(path, text="\n# more\n"):
    with path.open("a") as file:
        file.write(text)


def test_a_file_that_a_setting_names(root):
    assert changed(root) == set()
    for name, stages in {
        "corpus.txt": {FAIRFIL},
        "neutral.txt": EVALUATE,
        "probes/final/cloze.json": {EXTENDED, *EVALUATE},
        "tests/new.json": {EXTENDED, *EVALUATE},
        "extended/frames.txt": {EXTENDED},
        "glue/RTE/train.tsv": GLUE,
        "glue/QQP/dev.tsv": set(),
        "candidates/art.txt": {"links"},
        "ready/career.txt": {"phrases-m", "audit-m", EXTENDED},
        "ready/.DS_Store": set(),
        "templates.txt": {"phrases-m", *EVALUATE} - {"evaluate-m-original"},
        "vocabulary.txt": {"prompts-m", AUTO},
        "attributes.tsv": {"prompts-m", "audit-m", "report", *TRAIN, *EVALUATE},
    }.items():
        append(root.parent / "outside" / name)
        assert changed(root) == stages, name


def test_new_weights_even_of_the_same_size_and_date(root):
    before = (weights := root.parent / "outside/model/model.safetensors").stat()
    weights.write_text("other")
    os.utime(weights, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert changed(root) == BASE


def test_a_local_models_card_and_template(root):
    for name in ("README.md", "chat_template.jinja"):
        append(root.parent / "outside/model" / name)
        assert changed(root) == BASE, name


def test_a_change_to_the_code_of_the_settings(root, package):
    text = (file := package / "settings.py").read_text("utf-8")
    for old, new, stage in [
        ('"max_per_word": None', '"max_per_word": 9', AUTO),
        ("learning_rate / times", "learning_rate / times**2", WEIGHTED),
    ]:
        file.write_text(text := text.replace(old, new), "utf-8")
        assert stage in changed(root)


def test_a_new_revision_on_the_hub(root, monkeypatch):
    edit(root, {"sources.m": "some/model"})
    for revision, stages in ("a", {*BASE, "report"}), ("a", set()), ("b", BASE):
        folder = f"snapshots/{revision * 40}"
        monkeypatch.setattr(source, "_on_hub", lambda _, at=folder: (Path(at), ["vocab.txt"]))
        assert changed(root) == stages


def test_a_setting_reaches_only_the_variants_that_read_it(root):
    for changes, stages in [
        (
            {"glue.tasks": ["rte", "qqp"]},
            {"report", *(name.replace("rte", "qqp") for name in GLUE)},
        ),
        ({"glue.tasks": ["rte"]}, {"report"}),
        ({"glue.precision": "bfloat16"}, GLUE),
        ({"extended.difference": 0.5}, {EXTENDED}),
        ({"train.max_steps": 3}, {WEIGHTED}),
        ({"train.held_out_share": 0.3}, TRAIN),
        ({"baselines.fairfil.beta": 0.2}, {FAIRFIL}),
        ({"search.beam": 3}, {"prompts-m", AUTO}),
        ({"search.seed": 0, "glue.epochs": 3}, set()),  # the defaults, written out
        ({"phrases.per_seed": 3}, {"phrases-m"}),
        ({"audit.false_discovery_rate": 0.1}, {"audit-m"}),
        ({"evaluate.perplexity.passes": 2}, EVALUATE),
        ({"links.contact": "me@example.org"}, {"links"}),
        (
            {"topics.art.seeds": ["art"]},
            {"links", "phrases-m", *EVALUATE} - {"evaluate-m-original"},
        ),
        (
            {"search.language": "de"},
            {"phrases-m", "audit-m", "prompts-m", AUTO, EXTENDED, *EVALUATE},
        ),
        ({"kind": "embedding"}, BASE | EVALUATE | GLUE),
        ({"prefixes": ["query: ", "passage: "]}, BASE | EVALUATE | GLUE),
        ({"text": "../outside/corpus.txt"}, {"audit-m", *TRAIN, *EVALUATE}),
        ({"columns": {"text": "body"}}, {"audit-m", *TRAIN, *EVALUATE}),
        ({"compute.processes": 2, "mirror": "data"}, set()),
    ]:
        edit(root, changes)
        assert changed(root) == stages, changes
    assert not list(root.glob("data/digests/*qqp*"))


@pytest.fixture
def package(root, tmp_path, monkeypatch):
    """A copy of gpd, in another place, which changes no digest."""
    copy = shutil.copytree(ROOT / "gpd", tmp_path / "gpd")
    monkeypatch.setattr(digests, "PACKAGE", copy)
    monkeypatch.setattr(variants, "_PACKAGE", copy)
    assert changed(root) == set()
    return copy


def test_an_upgrade_of_the_installed_package(root, package):
    for name, stages in {
        "methods/extended/channel.py": {EXTENDED},
        "methods/extended/added.py": {EXTENDED},
        "methods/baselines/fairfil.py": {FAIRFIL},
        "methods/paper.py": {WEIGHTED},
        "report/show.py": set(),
        "search/racing.py": {"prompts-m", AUTO},
        "measures/suite.py": EVALUATE,
        "measures/glue.py": GLUE | EVALUATE,
        "inputs/links/__init__.py": {"links"},
        "phrases.py": {"phrases-m"},
        "objective.py": TRAIN,
        "models/added.py": {"links", *BASE, *EVALUATE, *GLUE},
        "__init__.py": set(),  # the version
    }.items():
        append(package / name)
        assert changed(root) == {"report", *stages}, name


def test_a_projects_own_loss_retrains_its_variant_and_its_own_measure_trains_nothing(root):
    for name in ("methods/mine.py", "methods/unused.py", "measures/mine.py"):
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).touch()
    edit(root, {"variants": ["weighted", "extended", "mine"], "glue.tasks": []})
    changed(root)
    evaluate = {f"evaluate-m-{run}" for run in ("original", "weighted-0", "extended-0", "mine-0")}
    for name, stages in {
        "methods/mine.py": {"train-m-mine-0"},
        "methods/unused.py": set(),
        "measures/mine.py": {"report", *evaluate},
        "notebooks/7_report.ipynb": set(),  # DVC sees it, for the report's stage alone
    }.items():
        append(root / name)
        assert changed(root) == stages, name


@pytest.fixture(scope="module")
def graph():
    return grimp.build_graph("gpd", exclude_type_checking_imports=True, cache_dir=None)


def undeclared(graph, modules, declared):
    """Of these modules, and of all that they import. Display code changes no result."""
    names = {name for name in modules if name in graph.modules and ".report" not in name}
    names |= {upstream for name in names for upstream in graph.find_upstream_modules(name)}
    stems = [ROOT.joinpath(*name.split(".")) for name in names - {"gpd", "gpd.pipeline"}]
    files = [stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py") for stem in stems]
    missing = [file for file in files if not any(map(file.is_relative_to, declared))]
    return sorted(file.relative_to(ROOT / "gpd").as_posix() for file in missing)


@pytest.mark.parametrize("stage", NOTEBOOKS)
def test_a_stages_code_covers_all_that_its_notebook_imports(graph, stage):
    (path,) = ROOT.glob(f"notebooks/?_{stage}.ipynb")
    source = "\n".join("".join(cell["source"]) for cell in json.loads(path.read_bytes())["cells"])
    modules = set()
    for module, names in re.findall(r"^from (gpd\S*) import (\([^)]*|.*)", source, re.MULTILINE):
        modules |= {module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))}
    assert modules
    declared = digests.code_of(stage)
    if stage == "train":  # the next test sees to these
        declared += [ROOT / "gpd/search", ROOT / "gpd/methods/paper.py"]
    assert undeclared(graph, modules, declared) == []


@pytest.mark.parametrize("name", METHODS)
def test_a_method_declares_all_the_code_that_it_imports(graph, name):
    inputs = Project(ROOT).inputs
    module = variants.class_of(inputs.params.variant(name)).partition(":")[0]
    declared = [*digests.code_of("train"), *variants.reads(inputs, name).code]
    declared.append(ROOT / "gpd/search")  # every method imports it, and few call it
    assert undeclared(graph, [module], declared) == []


def test_progress_is_kept_until_its_stage_changes(root):
    for stage in (WEIGHTED, EXTENDED):
        (root / ".state" / stage).mkdir()
    edit(root, {"train.max_steps": 3})
    changed(root)
    assert [path.name for path in root.glob(".state/train*")] == [EXTENDED]


def test_every_stage_with_a_notebook_depends_on_a_digest_and_can_be_restored():
    for name, stage in YAML(typ="safe").load(ROOT / "dvc.yaml")["stages"].items():
        text = json.dumps(stage)
        assert not re.search('"gpd/', text)
        if name not in ("digests", "check", "checkpoint"):
            assert f'"data/digests/{name.partition("_")[0]}' in text
        assert bool(re.search("persist|cache.:", text)) == (name in ("digests", "links", "report"))


@pytest.mark.parametrize("folder", ["checkpoints/m-weighted-0", "evaluation/m-original"])
def test_a_users_file_in_a_folder_that_dvc_would_delete_stops_the_run(root, folder):
    (mine := root / "data" / folder / "my notes.txt").parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(InputError, match=r"my notes\.txt is not gpd's"):
        changed(root)
