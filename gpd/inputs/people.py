"""The people whom a text names."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from gpd.inputs.grammar import before
from gpd.inputs.names import ambiguous, known, mostly_surname

Word = re.Match[str]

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
    from wordfreq import get_frequency_dict  # slow to import, and most stages do without

    rare = get_frequency_dict("en", "small").get(word.lower(), 0) < 2e-6
    return mostly_surname(word) or (not ambiguous(word) and (rare or word in known("last")))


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
    doubtful = ambiguous(name) or mostly_surname(name) or word[0].isupper() or len(name) < 3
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
