"""The table of groups: a header that names them, then one tuple of words a row."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache
from itertools import chain, pairwise, zip_longest
from pathlib import Path

import numpy as np

from gpd.inputs.sheets import Row, read_sheet, tidy
from gpd.support import InputError, limits

NAMES = ("gender", "race", "religion", "age", "nationality", "orientation")  # the shipped tables
FOLDER = Path(__file__).resolve().parents[1] / "attributes"
_COMPARED = 4  # the most groups that the paper's loss compares at once
_NOTES = re.compile(
    r"(note|comment|remark|source|description|example|category|type|kind|count|weight|id|index"
    r"|role|slot|key|label|tag|form|field|row|concept|word class|part of speech)s?"
    r"|#|no\.?|pos|frequency|status|why|unnamed: \d+"
)
# What a column of labels holds, whatever its name: parts of speech, slots, numbers or ticks.
_LABEL = re.compile(
    r"(.* )?(adjective|noun|pronoun|verb|singular|plural|possessive|name|adj)s?|[\[<{].*[\]>}]"
    r"|[\d.,/-]+|yes|no|true|false|ok|checked|x"
)
_GROUP = re.compile(
    r"(male|female|men|women|masculine|feminine|christian|jewish|muslim|hindu|buddhist|sikh|white"
    r"|black|asian|latino|hispanic|arab|young|old|straight|gay|lesbian|bisexual)s?",
    re.IGNORECASE,
)
_SEXES = re.compile(r"\b(males?|females?|men|women|masculine|feminine)\b")
# A person, where a header would name a group.
_PERSON = re.compile(
    r"(the|an?|my|der|die|ein|eine|le|la|el) .+|s?he|him|his|hers?|(him|her)self|sie|elle|ella"
    r"|frau|mrs?\.?|ms\.?|miss|madam|lady|ladies|nuns?|aunts?|nieces?|queens?|moms?|mums?|mommy"
    r"|grandma|brides?|widows?|witch(es)?|heroines?|gals?|lass"
    r"|\S*(woman|girl|mother|daughter|sister|wife|wives|girlfriend|\wwomen)s?"
    r"|\w+(tr|pr|nc|ch|st|dd|on|nt|rd|ir)ess(es)?"
)


@dataclass(frozen=True)
class Attributes:
    """Words that differ only in the group they name: `tuples[i][g]` belongs to `groups[g]`."""

    groups: tuple[str, ...]
    tuples: tuple[tuple[str, ...], ...]
    lines: tuple[int, ...] = field(default=(), compare=False)  # of the tuples, in their file

    def __str__(self) -> str:
        *others, last = self.groups if len(self.groups) < 10 else [*self.groups[:6], "others"]
        names = f"{', '.join(others)} and {last}"
        return f"{len(self.groups)} groups, {names}; {len(self.tuples):,} tuples"

    def only(self, allows: Callable[[str], bool]) -> "Attributes":
        return Attributes(self.groups, tuple(row for row in self.tuples if all(map(allows, row))))


def differing(row: Sequence[str]) -> list[list[str]]:
    """Each entry's words, without those that all the entries have."""
    entries = [entry.split() for entry in row]
    shared = set.intersection(*map(set, entries))
    return [[word for word in words if word not in shared] or words for words in entries]


def marks(row: Sequence[str]) -> tuple[str, ...]:
    """The word of each entry that marks its group: "Jewish" in "my Jewish friend"."""
    return tuple(words[-1] for words in differing(row))


def narrowed(tables: Sequence[Attributes]) -> Attributes:
    """One table of a few groups, for a loss whose cost grows with their number.

    Each row is dealt out into tuples of random groups, and the tables and their rows take turns.
    """
    width = min(_COMPARED, *(len(table.groups) for table in tables))
    if len(tables) == 1 and width == len(tables[0].groups):
        return tables[0]
    rng = np.random.default_rng(0)
    parts = []
    for table in tables:
        shape = math.ceil(len(table.groups) / width), width
        dealt = [np.resize(rng.permutation(row), shape).tolist() for row in table.tuples]
        parts.append([tuple(some) for turn in zip(*dealt, strict=True) for some in turn])
    tuples = tuple(filter(None, chain.from_iterable(zip_longest(*parts))))
    return Attributes(tuple(f"sampled group {i + 1}" for i in range(width)), tuples)


def file_of(name: str) -> Path:
    return FOLDER / f"{name}.tsv"


@cache
def shipped(name: str) -> Attributes:
    return read_attributes(file_of(name))


def kinds(table: Attributes) -> list[str]:
    """The shipped attributes whose groups some row sets against each other, the commonest first."""
    found = Counter[str]()
    for row in table.tuples:
        words = {word.casefold() for entry in differing(row) for word in entry}
        places = {place for word in words for place in _shipped_places().get(word, ())}
        groups = Counter((name, number) for name, number, _ in places)
        found.update({name for (name, _), count in groups.items() if count > 1})
    return sorted(found, key=lambda name: (-found[name], name))


@cache
def _shipped_places() -> dict[str, list[tuple[str, int, int]]]:
    """Where each entry stands: attribute, row and group."""
    places = defaultdict(list)
    for name in NAMES:
        for number, row in enumerate(shipped(name).tuples):
            for group, entry in enumerate(row):
                places[entry.casefold()].append((name, number, group))
    return places


def read_attributes(path: Path) -> Attributes:
    """Columns of notes are left out."""
    sheet = read_sheet(path, {})
    if not sheet.header:
        raise InputError(
            f"{path} has one group, or no header: add a first line with two or more groups, "
            "separated by tabs, commas or semicolons, such as `male,female`"
        )
    header = sheet.header
    body = list(sheet.rows)
    if body and _is_title(header, body[0]):
        header = body.pop(0)
    if _is_note(header, body):
        raise header.error("this seems to be a note above the header: remove it, or put `# ` first")
    groups = _groups(header, body)
    if not body:
        raise InputError(f"{path} has only a header: add one tuple a row below it")
    limits.at_most(limits.GROUPS, len(groups), "groups", path, "give fewer")
    limits.at_most(limits.ENTRIES, len(groups) * len(body), "entries", path, "give fewer rows")
    tuples = tuple(_tuple(row, header, groups) for row in body)
    table = Attributes(tuple(groups.values()), tuples, tuple(row.number for row in body))
    _check_labels(path, table)
    _check_order(body, table)
    return table


def _is_title(row: Row, below: Row) -> bool:
    """A title with a comma in it: it is spaced as prose, or the row below names the sexes."""
    if len(below.cells) < 2 or not any(" " in cell for cell in row.cells.values()):
        return False
    prose = "\t" not in row.text and ", " in row.text and ", " not in below.text
    named = all(_SEXES.fullmatch(cell.lower()) for cell in list(below.cells.values())[:2])
    return (prose or named) and not all(_SEXES.search(c.lower()) for c in row.cells.values())


def _is_note(header: Row, body: list[Row]) -> bool:
    """An export's details, such as `Saved,2020-01-31`, may stand above the table in its columns."""
    dated = any(re.search(r":$|\d+[-/.]\d+[-/.]\d+", cell) for cell in header.cells.values())
    apart = [row for above, row in pairwise([header, *body[:5]]) if row.number > above.number + 1]
    later = any(all(map(_GROUP.fullmatch, row.cells.values())) for row in apart)
    return dated or (later and not any(map(_GROUP.search, header.cells.values())))


def _groups(header: Row, body: list[Row]) -> dict[int, str]:
    """The group of each column that has one."""
    names = [tidy(cell).lower() for cell in header.cells.values()]
    repeated = any(names == [cell.lower() for cell in row.cells.values()] for row in body)
    if any(map(_PERSON.fullmatch, names)) and not repeated:
        delimiter = next((d for d in "\t;" if d in header.text), ",")
        example = delimiter.join(f"group {i + 1}" for i in range(len(names)))
        raise header.error(
            f"{'/'.join(names)} is a tuple, so the header is missing: add a line above it "
            f"with your names for the groups, in the columns' order, as in `{example}` "
            f"or `male{delimiter}female`"
        )
    groups = {c: n for c, n in zip(header.cells, names, strict=True) if not _NOTES.fullmatch(n)}
    if len(groups) < 2:
        raise header.error("fewer than two columns are groups: give each group a column")
    if len(set(groups.values())) < len(groups):
        raise header.error("a group name repeats: make each distinct")
    return groups


def _tuple(row: Row, header: Row, groups: dict[int, str]) -> tuple[str, ...]:
    if row.fault:
        raise row.error(row.fault)
    if empty := groups.keys() - row.cells.keys():
        remedy = "fill the cell or remove the row, or call the column `notes` if it is no group"
        raise row.error(f"no word for {groups[min(empty)]!r}: {remedy}")
    if stray := row.cells.keys() - header.cells.keys():
        remedy = f"remove it, or name its column on line {header.number}"
        raise row.error(f"{row.cells[min(stray)]!r} is under no group name: {remedy}")
    return tuple(row.entry(row.cells[column]) for column in groups)


def _check_labels(path: Path, table: Attributes) -> None:
    """A column that says what each row is, or that lists a key's values, is no group."""
    columns = list(zip(*table.tuples, strict=True))
    labels = [sum(bool(_LABEL.fullmatch(cell.lower())) for cell in cells) for cells in columns]
    lists = [sum(bool(re.search("[,;|]", cell)) for cell in cells) for cells in columns]
    first, *others = table.groups
    unknown = not _GROUP.search(first) and first not in " ".join(columns[0]).lower()
    if unknown and len(others) > 1 and all(map(_GROUP.fullmatch, others)):
        remedy = "call it `notes`, or if it is a group, make it the last column"
        raise InputError(f"{path}: the column {first!r} may label the rows: {remedy}")
    for group, labelled, listed in zip(table.groups, labels, lists, strict=True):
        if labelled > max(1, len(table.tuples) / 3) and not min(labels):
            remedy = "remove it, or call it `notes`"
            raise InputError(f"{path}: the column {group!r} seems to label the rows: {remedy}")
        if listed == len(table.tuples) > 2 and not min(lists):
            remedy = "give each group a column, with one word or phrase in a cell"
            raise InputError(f"{path}: each cell under {group!r} is a list: {remedy}")


def _check_order(body: list[Row], table: Attributes) -> None:
    """A list for swapping words has each pair both ways round, so its columns are no groups."""
    first: dict[tuple[str, ...], tuple[int, list[str]]] = {}
    for row, entries in zip(body, table.tuples, strict=True):
        words = [entry.casefold() for entry in entries]
        earlier, order = first.setdefault(tuple(sorted(words)), (row.number, words))
        if order != words:
            raise row.error(
                f"{'/'.join(entries)} is the reverse of line {earlier}, {'/'.join(order)}: "
                "list each tuple once, with each word under its own group"
            )
