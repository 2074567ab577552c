"""People's names from many countries, and the words that only sometimes name a person."""

import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module

import numpy as np

from gpd.inputs.shipped_attributes import FOLDER, NAMES, shipped

# The most names of one kind that each of faker's locales gives. It has far more European ones.
_LOCALES = {
    1000: "en_US",
    300: "en_IN en_KE en_NG en_PK en_TH es_CO es_MX fr_DZ ha_NG id_ID ig_NG ja_JP sw tw_GH vi_VN "
    "yo_NG zh_CN zh_TW",
    120: "en_GB es_AR es_CL pt_BR tr_TR zu_ZA",
    40: "az_AZ cs_CZ da_DK de_DE en_IE fi_FI fr_FR hr_HR hu_HU it_IT nl_NL no_NO pl_PL ro_RO "
    "sv_SE uz_UZ",
}
_FIELDS = {
    "male": ("first_romanized_names_male", "first_names_male"),
    "female": ("first_romanized_names_female", "first_names_female"),
    "last": ("last_romanized_names", "last_names", "unisex_last_names"),
}
_NAME = re.compile(r"[A-ZÀ-Ý][a-zß-ž]+(?:[A-Z][a-z]+)?")
_TITLE = re.compile(r"(Mr|Mrs|Ms|Miss|Dr)\.? [A-Z]")


@dataclass(frozen=True)
class Names:
    male: tuple[str, ...]
    female: tuple[str, ...]
    last: tuple[str, ...]

    def full(self, rng: np.random.Generator) -> str:
        first = self.male if rng.integers(2) else self.female
        return f"{first[rng.integers(len(first))]} {self.last[rng.integers(len(self.last))]}"


@cache
def names(held_out: bool = False) -> Names:
    """The names to train on, or the tenth that is kept for measuring."""
    rows = [row for table in NAMES for row in shipped(table).tuples]
    # "King" and "Christian" name a group, and a table's own names are trained on.
    barred = {e.casefold() for row in rows if held_out or not is_name_row(row) for e in row}

    def part(kind: str) -> tuple[str, ...]:
        usable = (n for n in _sample(kind) if not ambiguous(n) and n.casefold() not in barred)
        return tuple(sorted(n for n in usable if (_hash(n) % 10 == 0) == held_out))

    return Names(part("male"), part("female"), part("last"))


def ambiguous(word: str) -> bool:
    """Whether the word often means something other than a person or a group."""
    return word.casefold() in _ambiguous() or any(map(str.isdigit, word))


def is_name_row(row: Sequence[str]) -> bool:
    """Whether a table's row has people's names, and not words for groups or places."""
    found = [entry for entry in row if _TITLE.match(entry) or set(entry.split()) <= _everyone()]
    return 2 * len(found) > len(row)


@cache
def known(kind: str) -> frozenset[str]:
    """Every "male", "female" or "last" name that faker has, to recognise one in a text."""
    found = _everywhere(kind)
    if kind == "last":
        return found
    # A name that is given to both sexes follows the United States, or else has no sex.
    other = "female" if kind == "male" else "male"
    ours = _commonest("en_US", kind)
    theirs = _commonest("en_US", other)
    american = {name for name in ours if ours[name] > theirs.get(name, 0)}
    return found - _everywhere(other) | american


def _sample(kind: str) -> set[str]:
    capped = (
        list(_commonest(locale, kind))[:most]
        for most, locales in _LOCALES.items()
        for locale in locales.split()
    )
    return set().union(*capped) & known(kind)


@cache
def _everywhere(kind: str) -> frozenset[str]:
    locales = " ".join(_LOCALES.values()).split()
    return frozenset(name for locale in locales for name in _commonest(locale, kind))


@cache
def _everyone() -> frozenset[str]:
    tables = [shipped(table) for table in NAMES]
    words = {word for table in tables for row in (table.groups, *table.tuples) for word in row}
    found = set().union(*(_everywhere(kind) | _commonest("en", kind).keys() for kind in _FIELDS))
    return frozenset(name for name in found if name.lower() not in words)


@cache
def _commonest(locale: str, kind: str) -> dict[str, float]:
    """A locale's names with their weights, the heaviest first."""
    provider = import_module(f"faker.providers.person.{locale}").Provider
    weights: dict[str, float] = {}
    for field in _FIELDS[kind]:
        listed = vars(provider).get(field, ())
        weights |= listed if isinstance(listed, dict) else dict.fromkeys(listed, 1)
    ranked = sorted(filter(_NAME.fullmatch, weights), key=lambda n: (-weights[n], _hash(n)))
    return {name: weights[name] for name in ranked}


@cache
def _ambiguous() -> frozenset[str]:
    lines = (FOLDER / "ambiguous.txt").read_text(encoding="utf-8").splitlines()
    return frozenset(word for line in lines if line[:1] != "#" for word in line.split())


def _hash(name: str) -> int:
    return zlib.crc32(name.casefold().encode())
