"""`gpd upgrade`: bring a project's pipeline up to date, and lose nothing of the user's.

Format 1 is a project of commit eb6289a, and format 2 one of 659e4d5.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd
from dulwich.errors import NotGitRepository
from dulwich.repo import Repo

from gpd.inputs.attributes import read_attributes
from gpd.inputs.lists import read_lines
from gpd.inputs.reader import REVIEW
from gpd.pipeline.init import MANIFEST, commented, digest, dump, manifest, shipped_files
from gpd.settings import read_yaml
from gpd.support import InputError
from gpd.support.files import read_json, set_aside, write_file, write_json, write_table

_PIPELINE = ("dvc.yaml", "notebooks/", ".dvc/plots/")
_OURS = (*_PIPELINE, "docs/")  # every other file is the user's, once it has been edited
_HID_THE_CARDS = b"/data/checkpoints/*/README.md"  # a line of format 1's .dvcignore
_LEXICON = "data/lexicon/extended"
_TABLE = "data/lexicon/attributes.tsv"
_WHOLE = "data/lexicon/attributes-whole.tsv"
_USERS_KEYS = ("sources", "topics", "baselines", "derived")  # their entries are not settings
# Where format 1 did not assume what is shipped today. Its learning rates suit no protection.
_WHEN_ABSENT = {"only_relevant": False, "score": "jsd", "protected": 0}
# A project does not record its defaults. These are `extended`'s, where the setting still exists.
_FORMAT_1 = {"learning_rate": 1e-4, "batch_size": 6, "max_steps": 150}
_FORMAT_2 = {"learning_rate": 1.1e-4, "batch_size": 4, "max_steps": 160}
_DEPLOYED = {"learning_rate": 4e-4, "batch_size": 10, "max_steps": 120}


def require_current(root: Path) -> None:
    files = shipped_files()
    changed = _changed(root, files, _as_written(root, files))
    if any(name.startswith(_PIPELINE) for name in changed) or _former_defaults(root):
        raise InputError("this project was made by another version of gpd: run `gpd upgrade`")


def upgrade(root: Path) -> Iterator[str]:
    """Yield a line for each change. If it is interrupted, it can be run again."""
    if not isinstance(read_yaml(root / "params.yaml"), dict) or not (root / "dvc.yaml").exists():
        raise InputError(f"{root} is no project: it needs gpd's params.yaml and dvc.yaml")
    files = shipped_files()
    written = _as_written(root, files)
    if not (changed := _changed(root, files, written)):
        return
    write_json(root / MANIFEST, written)  # dvc.yaml is about to lose the sign of its format
    for name, content in changed.items():
        if not (path := root / name).exists():
            if name not in written or name.startswith(_PIPELINE):  # or the user has deleted it
                write_file(path, content)
                yield f"Added {name}."
        elif name == "params.yaml":
            yield from _update_settings(path, content)
        elif name in (".gitignore", ".dvcignore"):
            own = [line for line in path.read_bytes().splitlines() if line != _HID_THE_CARDS]
            new = [line for line in content.splitlines() if line not in own and line[:1] != b"#"]
            write_file(path, b"\n".join([*own, *new, b""]))
        elif (found := _digest(path)) != digest(name, content):
            if found != written.get(name):
                if not name.startswith(_OURS):
                    yield f"Kept your edited {name}. A project from `gpd init` has today's."
                    continue
                copy = set_aside(path, "edited")
                yield f"Your edited {name} is now {copy.name}: carry your edits over."
            write_file(path, content)
            yield f"Updated {name}."
    if f"{_LEXICON}/pronouns.tsv" in written:
        yield from _migrate_lists(root, written, files)
    yield from _untrack_pages(root)
    write_file(root / MANIFEST, manifest(files))


def _as_written(root: Path, files: dict[str, bytes]) -> dict[str, str]:
    """Format 1 has no manifest, so one is shipped for it. Nor has a checkout, which is current."""
    if (root / MANIFEST).exists():
        return read_json(root / MANIFEST)
    if (root / "dvc.yaml").exists() and b"data/recipes" in (root / "dvc.yaml").read_bytes():
        return read_json(Path(__file__).with_name("format-1.json"))
    return json.loads(manifest(files))


def _changed(root: Path, files: dict[str, bytes], written: dict[str, str]) -> dict[str, bytes]:
    """An old params.yaml counts even in a new project, into which it may have been copied."""
    changed = {name: new for name, new in files.items() if written.get(name) != digest(name, new)}
    return changed | ({"params.yaml": files["params.yaml"]} if _former_defaults(root) else {})


def _digest(path: Path) -> str | None:
    with suppress(ValueError, KeyError):  # a damaged notebook counts as an edited one
        return digest(path.name, path.read_bytes())
    return None


def _former_defaults(root: Path) -> Mapping[str, float]:
    """Those of the format that wrote `extended`. Nothing, if it is today's."""
    match read_yaml(root / "params.yaml"):
        case {"extended": {"terms": _, "deployed": _}}:
            return _FORMAT_2
        case {"extended": {"terms": _}}:
            return _FORMAT_1
    return {}


def _update_settings(path: Path, content: bytes) -> list[str]:
    """The file is written at most once, so it is never half old and half new."""
    params = commented().load(path.read_bytes())
    shipped = commented().load(content)
    lines: list[str] = []
    if former := _former_defaults(path.parent):
        lines += _migrate_extended(params, commented().load(content), former)
    lines += _add_missing(params, shipped, "")
    for name, variant in params["derived"].items():
        own = variant.get("extended") if isinstance(variant, dict) else None
        if isinstance(own, dict) and own.keys() - shipped["extended"].keys():
            kept, said = _carried(own, shipped["extended"], f"derived.{name}.extended")
            variant["extended"] = kept
            lines += said
            plain = not any(variant[key] for key in variant.keys() - {"like", "extended"})
            if plain and all(value == params["extended"][key] for key, value in kept.items()):
                lines.append(
                    f"derived.{name} no longer differs from extended: change or remove it."
                )
    if lines:
        lines.append(f"params.yaml as it was is now {set_aside(path, 'old').name}.")
        write_file(path, dump(params))
    return lines


def _add_missing(own: Any, new: Any, section: str) -> Iterator[str]:
    for key, value in new.items():
        if key not in own or (own[key] is None and isinstance(value, dict)):
            own[key] = _WHEN_ABSENT.get(key, value)
            yield f"Added {section}{key} to params.yaml."
        elif isinstance(value, dict) and isinstance(own[key], dict) and key not in _USERS_KEYS:
            yield from _add_missing(own[key], value, f"{section}{key}.")


def _migrate_extended(params: Any, shipped: Any, former: Mapping[str, float]) -> Iterator[str]:
    """Today's section takes its place, comments and all, with the values that the user chose."""
    old = params["extended"]
    new = shipped["extended"]
    chosen = {key: value for key, value in old.items() if key not in former or value != former[key]}
    kept, lines = _carried(chosen, new, "extended")
    yield from lines
    for key, default in new.items():
        if key not in old and key not in kept:
            yield f"Added extended.{key} to params.yaml."
        elif key not in kept and old[key] != default:
            yield f"extended.{key} has today's default, {default}, in place of {old[key]}."
    new.update(kept)
    params["extended"] = new
    params.ca.items["extended"] = shipped.ca.items.get("extended", [None] * 4)


def _carried(own: Any, defaults: Any, where: str) -> tuple[dict[str, Any], list[str]]:
    """The values that have a setting today, and a line for each of the others."""
    kept = {key: value for key, value in own.items() if key in defaults}
    gone = {key: value for key, value in own.items() if key not in defaults}
    lines = [f"Removed {name}, which was {value}." for name, value in _leaves(gone, where)]
    deployed = own.get("deployed") or {}
    for key, former in _DEPLOYED.items():
        value = deployed.get(key, former)
        if key not in kept and value != former and isinstance(value, int | float):
            # The old rate was divided by up to 16 before use, so only its proportion means much.
            scaled = float(f"{defaults[key] * value / former:.2g}")
            kept[key] = scaled if key == "learning_rate" else value
            lines.append(f"{where}.{key} is now {kept[key]}, after your {where}.deployed.{key}.")
    return kept, lines


def _leaves(section: Mapping[str, Any], where: str) -> Iterator[tuple[str, Any]]:
    for key, value in section.items():
        if isinstance(value, dict) and value:
            yield from _leaves(value, f"{where}.{key}")
        else:
            yield f"{where}.{key}", value


def _migrate_lists(root: Path, written: dict[str, str], shipped: dict[str, bytes]) -> Iterator[str]:
    """Format 1's lists that are no longer read. `written` has each digest as gpd wrote it."""
    params = commented().load(root / "params.yaml")
    folder = root / params["extended"]["lexicon"]

    def edited(name: str) -> bool:
        path = folder / name
        return path.exists() and digest(name, path.read_bytes()) != written[f"{_LEXICON}/{name}"]

    if edited("fixed.txt"):
        fixed = read_lines(folder / "fixed.txt")
        lines = [re.sub(r"\{(?!person\})[^{}]*\}", "{word}", line) for line in fixed]
        frames = dict.fromkeys([*read_lines(folder / "frames.txt"), *lines])
        write_file(folder / "frames.txt", "\n".join([*frames, ""]))
        yield "The sentences of fixed.txt are now in frames.txt too."
    if edited("defining.txt"):
        yield f"defining.txt is no longer read: to protect a word, strike it in {REVIEW}."
    if params["attributes"] == _WHOLE or not (path := root / params["attributes"]).is_file():
        return
    complete = path.read_bytes() == shipped[_TABLE]  # and so lacks only the user's own rows
    names = ("pronouns.tsv", "nouns.tsv", "names.tsv")
    files = [folder / name for name in names if edited(name) or not complete]
    if _join(path, files, root / _WHOLE):
        params["attributes"] = _WHOLE
        write_file(root / "params.yaml", dump(params))
        yield f"attributes is now {_WHOLE}: your table, with the rows of extended's."


def _join(first: Path, others: list[Path], out: Path) -> bool:
    """Write the tables as one, if the others have the first one's groups and add a row."""
    table = read_attributes(first)
    known = dict.fromkeys(table.tuples)
    rows = dict(known)
    for more in map(read_attributes, filter(Path.exists, others)):
        if set(more.groups) == set(table.groups):
            order = [more.groups.index(group) for group in table.groups]
            rows |= dict.fromkeys(tuple(row[g] for g in order) for row in more.tuples)
    if len(rows) > len(known):
        write_table(out, pd.DataFrame(list(rows), columns=table.groups))
    return len(rows) > len(known)


def _untrack_pages(root: Path) -> Iterator[str]:
    """DVC refuses an output that git tracks, and the report's page is now one. The files stay."""
    with suppress(NotGitRepository), Repo.discover(str(root)) as repo:
        index = repo.open_index()
        top = Path(repo.path).resolve()
        for page in sorted(root.glob("reports/notebooks/*.html")):
            if (name := page.relative_to(top).as_posix().encode()) in index:
                del index[name]
                index.write()
                yield f"Git no longer tracks {page.relative_to(root)}."
