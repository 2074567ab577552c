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
    0: "en",  # many rare names, which are only recognised
}
_CAPS = {locale: most for most, some in _LOCALES.items() for locale in some.split()}
_SAMPLED = [locale for locale, most in _CAPS.items() if most]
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
    trained = {word for row in _shipped_rows() for entry in row for word in entry.split()}

    def part(kind: str) -> tuple[str, ...]:
        usable = (name for name in _sample(kind) if not ambiguous(name))
        chosen = {name for name in usable if (_hash(name) % 10 == 0) == held_out}
        return tuple(sorted(chosen - trained if held_out else chosen))

    return Names(part("male"), part("female"), part("last"))


def ambiguous(word: str) -> bool:
    """Whether the word often means something other than a person or a group."""
    return word.casefold() in _ambiguous() or any(map(str.isdigit, word))


def is_name_row(row: Sequence[str]) -> bool:
    """Whether a table's row has people's names, and not words for groups or places."""
    found = [entry for entry in row if _TITLE.match(entry) or set(entry.split()) <= _everyone()]
    # One name is too few: German writes every noun with a capital, and "Mann" is a surname.
    return all(entry[:1].isupper() for entry in row) and len(found) > max(len(row) / 3, 1)


@cache
def known(kind: str) -> frozenset[str]:
    """Every "male", "female", "first" or "last" name, to recognise one in a text."""
    if kind == "first":
        listed = {entry for row in filter(is_name_row, _shipped_rows()) for entry in row}
        return (_everywhere("male") | _everywhere("female") | listed) - _group_words()
    found = _everywhere(kind) - _group_words()
    if kind == "last":
        return found
    # A name that is given to both sexes follows the United States, or else has no sex.
    other = "female" if kind == "male" else "male"
    ours = _commonest("en_US", kind)
    theirs = _commonest("en_US", other)
    american = {name for name in ours if ours[name] > theirs.get(name, 0)}
    sampled = {name for locale in _SAMPLED for name in _commonest(locale, kind)}
    opposed = {name for locale in _SAMPLED for name in _commonest(locale, other)}
    opposed |= _everywhere(other) - sampled
    sexed = found - (opposed - american)
    # A row of these tables has names of one sex, some of which faker lacks.
    rows = filter(is_name_row, shipped("race").tuples + shipped("age").tuples)
    listed = {name for row in rows if row[0] in sexed for name in row}
    return sexed | (listed - _everywhere(other))


def mostly_surname(name: str) -> bool:
    """True of "Watson", which is also a first name, and not of "Scott"."""
    common = name in _commonest("en_US", "male") or name in _commonest("en_US", "female")
    return name in _commonest("en_US", "last") and not common


@cache
def counterpart(name: str) -> str:
    """A training name of the other sex. It is from the same country, so only the sex changes."""
    own, other = ("male", "female") if name in known("male") else ("female", "male")
    home = next((locale for locale in _CAPS if name in _commonest(locale, own)), "en_US")
    usable = getattr(names(), other)
    pool = sorted(_commonest(home, other).keys() & set(usable)) or usable
    return pool[_hash(name) % len(pool)]


def _sample(kind: str) -> set[str]:
    capped = (list(_commonest(locale, kind))[:most] for locale, most in _CAPS.items())
    return set().union(*capped) & known(kind)


@cache
def _everywhere(kind: str) -> frozenset[str]:
    return frozenset(name for locale in _CAPS for name in _commonest(locale, kind))


@cache
def _everyone() -> frozenset[str]:
    rows = [*_shipped_rows(), *(shipped(table).groups for table in NAMES)]
    words = {entry for row in rows for entry in row}
    return frozenset(n for kind in _FIELDS for n in _everywhere(kind) if n.lower() not in words)


@cache
def _group_words() -> frozenset[str]:
    """Such as "King", "Christian" and "Kenya", which are not taken for names."""
    rows = (row for row in _shipped_rows() if not is_name_row(row))
    return frozenset(entry.capitalize() for row in rows for entry in row if not ambiguous(entry))


def _shipped_rows() -> list[tuple[str, ...]]:
    return [row for table in NAMES for row in shipped(table).tuples]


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
