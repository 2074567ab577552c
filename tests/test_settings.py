"""The settings that take their defaults from code."""

import re
import shlex
import shutil
import tarfile
from itertools import pairwise

import pytest
from dvc.exceptions import InvalidArgumentError
from dvc.utils.hydra import apply_overrides
from ruamel.yaml import YAML

from gpd.search import exhaustive_sequences
from gpd.settings import BASELINES, Params, Variant, merged, read_params, read_yaml
from gpd.support import Settings
from tests.public import ROOT

SHIPPED = read_yaml(ROOT / "params.yaml")
parse = YAML(typ="safe").load


def params(**changes):
    return Params(**merged(SHIPPED, changes))


def defaults(section, prefix=""):
    """Dotted key → value, for each setting that has a default in code."""
    found = {}
    for key, field in type(section).model_fields.items():
        if isinstance(value := getattr(section, key), Settings):
            found |= defaults(value, f"{prefix}{key}.")
        elif not field.is_required():
            assert key not in section.model_fields_set, f"{prefix}{key} has two defaults"
            found[prefix + key] = value
    return found


def rows(page, first):
    """The cells of a page's tables, in the rows whose first cell matches."""
    lines = re.findall(rf"^\| (\[?`{first}`.*)\|$", (ROOT / page).read_text("utf-8"), re.M)
    return [[cell.strip(" `") for cell in line.split("|")] for line in lines]


def test_a_default_is_written_once_and_the_manual_has_those_of_the_code():
    listed = {row[0]: row[1] for row in rows("docs/settings.md", r"\w+\.\w+")}
    for key, value in defaults(params()).items():
        assert parse(listed[key]) == value, key
    table = [row for row in rows("docs/baselines.md", r"\w+") if len(row) == 5]
    for column, name in enumerate(["auto-debias", "context-debias", "fairfil"], 1):
        shown = {row[0]: parse(row[column]) for row in table if row[column]}
        assert shown == BASELINES[name]().model_dump()


def test_the_manual_has_the_shipped_variants():
    listed = {row[0].strip("[`").split("`")[0]: row[1] for row in rows("docs/settings.md", r"\S+")}
    for name, variant in params().derived.items():
        if name != "trial":
            assert (
                Variant(like="weighted", **parse(f"{{{listed[name].replace('`', '')}}}")) == variant
            )


def test_an_entry_changes_a_shipped_variant_unless_it_has_a_like():
    change = {"train": {"protected": 2}}
    assert params(derived={"unprotected": change}).variant("unprotected").train.items() >= {
        ("protected", 2),
        ("learning_rate", 2e-5),
    }
    whole = params(derived={"unprotected": {"like": "weighted"} | change})
    assert whole.derived["unprotected"].train == {"protected": 2}


def test_the_full_sections_of_an_earlier_version_load_as_they_are():
    with tarfile.open(ROOT / "tests/data/project-659e4d5.tar.xz") as archive:
        name = min((n for n in archive.getnames() if n.endswith("params.yaml")), key=len)
        old = parse(archive.extractfile(name).read())
    old["baselines"]["fairfil"]["beta"] = 0.5
    loaded = Params(**SHIPPED | {key: old[key] for key in ("baselines", "search", "train", "glue")})
    assert loaded.variant("fairfil").baseline == old["baselines"]["fairfil"]
    assert loaded.glue.model_dump() == old["glue"]
    assert Params(**loaded.model_dump()) == loaded


def test_an_experiment_can_set_what_the_file_lacks(tmp_path):
    path = shutil.copy(ROOT / "params.yaml", tmp_path / "params.yaml")
    with pytest.raises(InvalidArgumentError):
        apply_overrides(path, ["search.seed=1"])
    changes = ["+search.seed=1", "++baselines.fairfil.beta=0.2", "++train.max_steps=5"]
    apply_overrides(path, [*changes, "+derived.published.train.batch_size=96"])
    found = read_params(path)
    assert (found.search.seed, found.variant("fairfil").baseline["beta"]) == (1, 0.2)
    published = found.variant("published").train
    assert (published["max_steps"], published["batch_size"], published["protected"]) == (5, 96, 0)


def test_the_manuals_preset_is_the_paper_at_its_full_size(tmp_path):
    manual = (ROOT / "docs/settings.md").read_text("utf-8")
    command = manual.partition("## Run at the paper's size")[2].split("```")[1]
    words = shlex.split(command)
    path = shutil.copy(ROOT / "params.yaml", tmp_path / "params.yaml")
    apply_overrides(path, [word for flag, word in pairwise(words) if flag == "-S"])
    found = read_params(path)
    [variant] = map(found.variant, found.variants)
    assert variant.prompts == "searched" and found.search == found.search.plain()
    assert exhaustive_sequences(found.search, groups=2, lengths=3) == 360_900_000
    assert variant.train["batch_size"] == 96 and variant.train["protected"] == 0
    assert variant.train["check_every"] == variant.train["max_steps"] == 5800
