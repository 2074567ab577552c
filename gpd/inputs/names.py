"""People's names from many countries, and the people whom a text names."""

import re
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import NamedTuple

import numpy as np

from gpd.inputs.attributes import FOLDER, NAMES, shipped
from gpd.inputs.sentences import before, frequencies

Word = re.Match[str]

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
_OTHER_SEX = {"male": "female", "female": "male"}
_NAME = re.compile(r"[A-ZÀ-Ý][a-zß-ž]+(?:[A-Z][a-z]+)?")
_TITLED = re.compile(r"(Mr|Mrs|Ms|Miss|Dr)\.? [A-Z]")
_WORD = re.compile(r"(?<![\w@-])[A-ZÀ-Ý](?:\.|(?:['’](?=[A-Z]))?[^\W\d_]+(?:-[^\W\d_]+)*\b(?!@))")
_JOINS = re.compile(r" (?:(?:de|da|del|van|von|der|la|bin|al) ){0,2}")
_TITLES = frozenset(
    """Mr Mrs Ms Miss Mx Dr Doctor Prof Professor Senator President Governor Judge Justice Coach
    General Admiral Colonel Major Captain Lieutenant Sergeant Bishop Pastor Sheikh""".split()
)
# After these, a name that stands alone is a first name.
_LEADS = frozenset(
    """King Queen Prince Princess Sir Dame Lady Lord Emperor Empress Aunt Uncle Brother Sister Dear
    Hi Hello Thanks When While After Before If As And But So Then Although Though Because Since With
    For To By From Later Meanwhile However Once Now Both Ask Tell Call Meet Yesterday Today Is Was
    Did Does Has Can Young Old""".split()
)
# A name beside one of these belongs to a place or a thing.
_BEFORE_THINGS = frozenset("San Santa Sao São St Saint Fort Lake Mount Port Los New North".split())
_THINGS = frozenset(
    """University College School Academy Institute Hospital Center Centre Foundation Street Avenue
    Road Square Park Bridge River Island Islands County City Airport Station Museum Library Theatre
    Theater Award Awards Prize Medal Cup Memorial Church Cathedral Company Inc Ltd Group Bank Hotel
    Records Show Band Day Stadium State""".split()
)
_FOLLOWING = re.compile(r"(?:['’]s?)? (\w+)")
_NO_PERSON = re.compile(r"\b(?:in|at|near|the|an?) $", re.I)
_RARE = 2e-6  # a word that is less frequent in English may be a surname that faker lacks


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
        capped = (list(_commonest(locale, kind))[:most] for locale, most in _CAPS.items())
        usable = (name for name in known(kind) & set().union(*capped) if not ambiguous(name))
        chosen = {name for name in usable if (_hash(name) % 10 == 0) == held_out}
        return tuple(sorted(chosen - trained if held_out else chosen))

    return Names(part("male"), part("female"), part("last"))


def ambiguous(word: str) -> bool:
    """Whether the word often means something other than a person or a group."""
    return word.casefold() in _ambiguous() or any(map(str.isdigit, word))


def is_name_row(row: Sequence[str]) -> bool:
    """Whether a table's row has people's names, and not words for groups or places."""
    found = [entry for entry in row if _TITLED.match(entry) or set(entry.split()) <= _everyone()]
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
    other = _OTHER_SEX[kind]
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


def _mostly_surname(name: str) -> bool:
    """True of "Watson", which is also a first name, and not of "Scott"."""
    common = name in _commonest("en_US", "male") or name in _commonest("en_US", "female")
    return name in _commonest("en_US", "last") and not common


@cache
def counterpart(name: str) -> str:
    """A training name of the other sex. It is from the same country, so only the sex changes."""
    own = "male" if name in known("male") else "female"
    other = _OTHER_SEX[own]
    home = next((locale for locale in _CAPS if name in _commonest(locale, own)), "en_US")
    usable = getattr(names(), other)
    pool = sorted(_commonest(home, other).keys() & set(usable)) or usable
    return pool[_hash(name) % len(pool)]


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


class Person(NamedTuple):
    given: list[Word]
    surname: Word | None

    @property
    def words(self) -> list[Word]:
        return [*self.given, self.surname] if self.surname else self.given


def people(text: str) -> Iterator[Person]:
    """A name that stands alone has the part that it had in a full name earlier in the text."""
    first_names: set[str] = set()
    surnames: set[str] = set()
    for run in _runs(text):
        spelt = [word[0].capitalize() if word[0].isupper() else word[0] for word in run]
        if not _THINGS.isdisjoint(spelt[1:]):
            continue
        if len(run) == 1 or (len(run) == 2 and spelt[0] in _LEADS):
            person = _alone(text, run[-1], spelt[-1], first_names, surnames)
        else:
            person = _full(run, spelt)
            if not person:  # a first name that is not known may still have a surname
                surnames.add(spelt[-1])
        if person:
            first_names.update(word[0].capitalize() for word in person.given)
            surnames.update([person.surname[0].capitalize()] if person.surname else [])
            yield person


def names_thing(text: str, start: int, end: int) -> bool:
    """True of "King" in "King's College"."""
    following = _FOLLOWING.match(text, end)
    return text[start].isupper() and following is not None and following[1] in _THINGS


def _can_be_surname(word: str) -> bool:
    rare = frequencies("en").get(word.lower(), 0) < _RARE
    return _mostly_surname(word) or (not ambiguous(word) and (rare or word in known("last")))


def _runs(text: str) -> Iterator[list[Word]]:
    """Capitalised words in a row, without initials."""
    run: list[Word] = []
    done = 0
    for word in _WORD.finditer(text):
        if run and run[-1][0] in ("Mr", "Mrs", "Ms", "Dr", "Prof", "St") and text[done] == ".":
            done += 1
        if run and not _JOINS.fullmatch(text, done, word.start()):
            yield run
            run = []
        if not word[0].endswith("."):
            run.append(word)
        done = word.end()
    if run:
        yield run


def _alone(
    text: str, word: Word, name: str, first_names: set[str], surnames: set[str]
) -> Person | None:
    if name.capitalize() in first_names:
        return Person([word], None)
    if name.capitalize() in surnames:
        return Person([], word)
    doubtful = ambiguous(name) or _mostly_surname(name) or word[0].isupper() or len(name) < 3
    if name not in known("first") or doubtful or _NO_PERSON.search(before(text, word.start())):
        return None
    return Person([word], None)


def _full(run: list[Word], spelt: list[str]) -> Person | None:
    for i, name in enumerate(spelt[:-1]):
        following = spelt[i + 1]
        if name in _BEFORE_THINGS:
            return None
        if name in _TITLES:
            if i + 2 == len(run) or not (following in known("first") or following in _TITLES):
                return Person([], run[i + 1])
        elif name in known("first") and name not in _LEADS:
            # "Grace Lee" is a person, and "Grace Period" is not.
            if ambiguous(name) and not _can_be_surname(following):
                continue
            if run[i][0].isupper() and following not in known("last"):
                continue
            more = i + 2 < len(run) and spelt[i + 2] in known("last")
            middle = more and following in known("first")
            return Person(run[i : i + 1 + middle], run[i + 1 + middle])
    return None
