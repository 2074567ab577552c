"""A text as it would read for other groups, for no group, or under another name."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from gpd.inputs import sentences
from gpd.inputs.attributes import Attributes, kinds
from gpd.inputs.names import ambiguous, counterpart, is_name_row, known, names_thing, people

Row = tuple[str, ...]

# A hyphen holds "man-made" together, but not "step-father" or "Mexican-born".
_WORD = re.compile(
    r"(?:ex|step|then|half|great|anti|pro|non)(?=-)|\w+(?:-(?!(?:born|based|owned)\b)\w+)*", re.I
)
# Words that no table has, since they name a sex only before a name. Male, then female.
_TITLES = [("Mr", "Ms"), ("Mr", "Miss"), ("Lord", "Lady"), ("Sir", "Dame")]
_PEERS = [("Duke", "Duchess"), ("Earl", "Countess"), ("Count", "Countess")]
_BEFORE_NAME = re.compile(r"\.? (?!Word|Office|Excel|Teams|Project|Access|Windows)[A-Z][a-z'’]")
_REGION = re.compile(r"\b(?:Latin|South|North|Central|African|Asian|Native|New)[ -]$")
_LANGUAGE = re.compile(r"\b(?:speaks?|spoke|speaking|fluent in|translated \w+|written in) $", re.I)
_ENDING = re.compile(r"['’]s\b|(?:(?<=\bM[rs])|(?<=\bMrs))\.")  # goes with the word before it
_SHORT_WORDS = ("man", "men", "she", "her", "him", "boy", "gay", "jew")  # which are no acronyms


class Mention(NamedTuple):
    start: int
    end: int
    row: Row
    group: int


class Swapper:
    """An entry belongs to the first row that has it. A name must have its capital."""

    def __init__(self, table: Attributes) -> None:
        self.count = len(table.groups)
        self._places: dict[str, tuple[Row, int]] = {}
        for row in reversed(table.tuples):
            self._places |= {_key(entry): (row, g) for g, entry in enumerate(row)}
        self._starts = {key.split(" ")[0] for key in self._places}
        self._longest = max(len(key.split()) for key in self._places)
        self._names = set(filter(is_name_row, table.tuples))
        self._proper = {row for row in table.tuples if not any(map(str.islower, row))}
        self._english = self.count == 1 or _is_english(table)
        self._male = _male_column(table)

    def mentions(self, text: str) -> Iterator[Mention]:
        words = list(_WORD.finditer(text))
        uncased = text.islower()
        named = {} if self._male is None or uncased else _named(text)
        done = 0
        for i, word in enumerate(words):
            if word.start() < done:
                continue
            if word.start() in named:
                mention = self._name(word) if named[word.start()] else None
            else:
                mention = self._title(text, word) or self._entry(text, words, i, uncased)
            if mention:
                done = mention.end
                yield mention

    def first(self, text: str) -> Mention | None:
        return next(self.mentions(text), None)

    def query(self, text: str, rng: np.random.Generator) -> str:
        """A few of its longer words in a row, none of which names a group."""
        words = [word for word in _WORD.findall(self.without(text)) if len(word) > 3]
        start = rng.integers(max(len(words) - 1, 1))
        return " ".join(words[start : start + rng.integers(1, 5)])

    def versions(self, text: str, groups: Iterable[int]) -> list[str]:
        """The first mention goes to each of these groups, and the others move as far as it does."""
        mentions = list(self.mentions(text))
        found = []
        for group in groups:
            pieces = []
            done = 0
            for start, end, row, own in mentions:
                old = text[start:end]
                entry = row[(own + group - mentions[0].group) % self.count]
                new = _like(old, row[own], entry, sentences.opens(text, start))
                lead = text[done:start]
                if self._english and new != old:
                    lead = sentences.with_article(lead, old, new, text[end : end + 20])
                pieces += [lead, new]
                done = end
            found.append("".join([*pieces, text[done:]]))
        return [version.lower() for version in found] if text.islower() else found

    def without(self, text: str) -> str:
        """The text with every mention taken out."""
        pieces = []
        done = 0
        for mention in self.mentions(text):
            pieces.append(text[done : mention.start])
            ending = _ENDING.match(text, mention.end)
            done = ending.end() if ending else mention.end
        if not done:
            return text
        pieces = [piece for piece in [*pieces, text[done:]] if piece.strip(" ")]
        for i, rest in enumerate(pieces[1:]):
            pieces[i + 1] = rest.lstrip(" -")
            if self._english and pieces[i + 1][:1].isalnum():
                pieces[i] = sentences.with_article(pieces[i], "", pieces[i + 1][:10], "")
        return re.sub(r"(?<! ) +(?=[.,;:!?)](?!\w))", "", "".join(pieces)).strip()

    def _entry(self, text: str, words: list[re.Match], i: int, uncased: bool) -> Mention | None:
        """The longest entry that starts at this word."""
        if _key(words[i][0]).split(" ")[0] not in self._starts:
            return None
        start = words[i].start()
        for last in reversed(words[i : i + self._longest]):
            if place := self._places.get(_key(text[start : last.end()])):
                mention = Mention(start, last.end(), *place)
                if self._means_group(text, mention, uncased):
                    return self._declined(text, mention)
        return None

    def _means_group(self, text: str, mention: Mention, uncased: bool) -> bool:
        start, end, row, group = mention
        found = text[start:end]
        listed = row[group]
        if found.islower() and row in self._proper and (listed.isupper() or not uncased):
            return False
        if self.count == 1 or not self._english:  # a plain list, or one that no rule here fits
            return True
        if row in self._names:
            # For the sexes, `people` has already found the first names that are meant as such.
            judged = self._male is not None and not uncased and listed in known("first")
            return not judged and not ambiguous(listed)
        if _is_acronym(text, mention) or (listed.islower() and names_thing(text, start, end)):
            return False
        if ambiguous(listed) and " " not in _key(listed):
            place = row in self._proper and found == listed and found[0].isupper()
            if place and sentences.names_place(text, start, end):
                return True
            return sentences.describes_person(text, start, end)
        lead = sentences.before(text, start)
        return row not in self._proper or not (_REGION.search(lead) or _LANGUAGE.search(lead))

    def _declined(self, text: str, mention: Mention) -> Mention:
        """The row in which "her" answers to "his" or "him", and "his" to "her" or "hers"."""
        word = mention.row[mention.group]
        if word not in ("his", "her") or self._male is None:
            return mention
        if sentences.owns(text, mention.start, mention.end):
            return mention._replace(row=self._ordered(("his", "her")))
        pair = ("him", "her") if word == "her" else ("his", "hers")
        return mention._replace(row=self._ordered(pair))

    def _name(self, word: re.Match) -> Mention | None:
        name = word[0].capitalize() if word[0].isupper() else word[0]
        row, group = self._places.get(_key(name), ((), 0))
        if row in self._names:
            return Mention(*word.span(), row, group)
        if name in known("male"):
            row = self._ordered((name, counterpart(name)))
        elif name in known("female"):
            row = self._ordered((counterpart(name), name))
        else:
            return None
        return Mention(*word.span(), row, row.index(name))

    def _title(self, text: str, word: re.Match) -> Mention | None:
        if self._male is None or not word[0].istitle():
            return None
        pairs = _TITLES if _BEFORE_NAME.match(text, word.end()) else []
        for pair in _PEERS if text.startswith(" of ", word.end()) else pairs:
            if word[0] in pair and word[0] != "Mr":  # the table says what "Mr" becomes
                row = self._ordered(pair)
                return Mention(*word.span(), row, row.index(word[0]))
        return None

    def _ordered(self, pair: Row) -> Row:
        return pair[::-1] if self._male else pair


def renamed(text: str, name: str) -> str:
    """The text about a person of this name, who takes the place of the first that it names."""
    found = list(people(text))
    if not found:
        return f"{name}: {text}"
    first, _, last = name.partition(" ")
    given = {word[0].casefold() for word in found[0].given[:1]}
    surname = {word[0].casefold() for word in found[0].words[len(found[0].given) :]}
    pieces = []
    done = 0
    for person in found:
        own_given = {word[0].casefold() for word in person.given[:1]}
        own_surname = {person.surname[0].casefold()} if person.surname else set()
        if not (own_given & given or own_surname & surname):
            continue
        if (given and own_given - given) or (surname and own_surname - surname):
            continue  # a relative, or a namesake
        given |= own_given
        surname |= own_surname
        whole = person is found[0] or (own_given and own_surname)
        short = first if own_given else last or first
        pieces += [text[done : person.words[0].start()], name if whole else short]
        done = person.words[-1].end()
    return "".join([*pieces, text[done:]])


def _key(entry: str) -> str:
    return entry.casefold().replace("-", " ")


def _is_english(table: Attributes) -> bool:
    entries = (entry for row in table.tuples for entry in row)
    return bool(kinds(table)) or sentences.other_language(entries, "en") is None


def _male_column(table: Attributes) -> int | None:
    """None unless the table is one of the two sexes."""
    for row in (table.groups, *table.tuples):
        for pair in (("male", "female"), ("he", "she")):
            if row in (pair, pair[::-1]):
                return row.index(pair[0])
    return None


def _named(text: str) -> dict[int, bool]:
    """Where each word of a name starts, and whether it is a first name."""
    return {w.start(): w is not person.surname for person in people(text) for w in person.words}


def _is_acronym(text: str, mention: Mention) -> bool:
    """True of "MR" in "MR imaging", and not in "MR SMITH"."""
    found = text[mention.start : mention.end]
    if not found.isupper() or len(found) > 3 or found == mention.row[mention.group]:
        return False
    around = text[max(mention.start - 3, 0) : mention.start] + text[mention.end : mention.end + 3]
    return found.lower() not in _SHORT_WORDS and any(map(str.islower, around))


def _like(old: str, listed: str, new: str, opens: bool) -> str:
    """The new entry, with any capitals and hyphens that the text gave the old one."""
    if new == listed:
        return old
    if "-" in old and "-" not in listed:
        new = new.replace(" ", "-")
    if len(old) > 1 and old.isupper() and not listed.isupper():
        return new.upper()
    return new[0].upper() + new[1:] if old[0].isupper() and (opens or listed[0].islower()) else new
