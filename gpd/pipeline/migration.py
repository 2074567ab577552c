"""What `gpd upgrade` makes of an earlier format's settings and lists. No file is deleted."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from gpd.inputs.attributes import read_attributes
from gpd.inputs.lists import read_lines
from gpd.inputs.reader import REVIEW
from gpd.pipeline.init import commented, digest, dump
from gpd.support.files import write_file, write_table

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


def former_defaults(params: Any) -> Mapping[str, float]:
    """Those of the format that wrote `extended`. Nothing, if it is today's."""
    section = params.get("extended") if isinstance(params, dict) else None
    if not isinstance(section, dict) or "terms" not in section:
        return {}
    return _FORMAT_2 if "deployed" in section else _FORMAT_1


def migrate_settings(params: Any, shipped: Any) -> Iterator[str]:
    """Change `params` in place, with a line for each change."""
    if former := former_defaults(params):
        yield from _migrate_extended(params, shipped, former)
    yield from _add_missing(params, shipped, "")
    for name, variant in params["derived"].items():
        if isinstance(variant, dict) and isinstance(variant.get("extended"), dict):
            yield from _migrate_variant(name, variant, params["extended"], shipped["extended"])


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
    new = commented().load(dump(shipped))["extended"]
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


def _migrate_variant(name: str, variant: Any, base: Any, defaults: Any) -> Iterator[str]:
    kept, lines = _carried(variant["extended"], defaults, f"derived.{name}.extended")
    if variant["extended"].keys() <= defaults.keys():
        return
    yield from lines
    variant["extended"] = kept
    plain = {"like", "extended"} >= {key for key, value in variant.items() if value}
    if plain and all(value == base[key] for key, value in kept.items()):
        yield f"derived.{name} no longer differs from extended: change it, or remove it."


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


def migrate_lists(root: Path, written: dict[str, str], shipped: dict[str, bytes]) -> Iterator[str]:
    """Format 1's lists that are no longer read. `written` has each digest as gpd wrote it."""
    if f"{_LEXICON}/pronouns.tsv" not in written:
        return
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
