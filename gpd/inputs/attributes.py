"""The table of groups: a header that names them, then one tuple of words a row."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise, zip_longest
from pathlib import Path

import numpy as np

from gpd.inputs.sheets import Row, entry_of, read_sheet, tidy
from gpd.support import limits
from gpd.support.errors import InputError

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
    rng, parts = np.random.default_rng(0), []
    for table in tables:
        shape = -(-len(table.groups) // width), width
        dealt = [np.resize(rng.permutation(row), shape).tolist() for row in table.tuples]
        parts.append([tuple(some) for turn in zip(*dealt, strict=True) for some in turn])
    tuples = tuple(filter(None, chain.from_iterable(zip_longest(*parts))))
    return Attributes(tuple(f"sampled group {i + 1}" for i in range(width)), tuples)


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
    _check_header(path, header, body)
    groups = _groups(path, header, body)
    limits.at_most(limits.GROUPS, len(groups), "groups", path, "give fewer")
    limits.at_most(limits.ENTRIES, len(groups) * len(body), "entries", path, "give fewer rows")
    for row in body:
        where = f"{path}, line {row.number}"
        if row.fault:
            raise InputError(f"{where}: {row.fault}")
        for column in groups.keys() - row.cells.keys():
            raise InputError(
                f"{where}: no word for {groups[column]!r}: fill the cell or remove the row, "
                "or call the column `notes` if it is no group"
            )
        for column in row.cells.keys() - header.cells.keys():
            raise InputError(
                f"{where}: {row.cells[column]!r} is under no group name: remove it, "
                f"or name its column on line {header.number}"
            )
    tuples = tuple(tuple(entry_of(path, row, row.cells[c]) for c in groups) for row in body)
    table = Attributes(tuple(groups.values()), tuples, tuple(row.number for row in body))
    _check_labels(path, table)
    _check_order(path, table)
    return table


def _is_title(row: Row, below: Row) -> bool:
    """A title with a comma in it: it is spaced as prose, or the row below names the sexes."""
    if len(below.cells) < 2 or not any(" " in cell for cell in row.cells.values()):
        return False
    prose = "\t" not in row.text and ", " in row.text and ", " not in below.text
    named = all(_SEXES.fullmatch(cell.lower()) for cell in list(below.cells.values())[:2])
    return (prose or named) and not all(_SEXES.search(c.lower()) for c in row.cells.values())


def _check_header(path: Path, header: Row, body: list[Row]) -> None:
    """An export's details, such as `Saved,2020-01-31`, may stand above the table in its columns."""

    def groups(row: Row) -> bool:
        return all(_GROUP.fullmatch(cell) for cell in row.cells.values())

    dated = any(re.search(r":$|\d+[-/.]\d+[-/.]\d+", cell) for cell in header.cells.values())
    apart = [row for above, row in pairwise([header, *body[:5]]) if row.number > above.number + 1]
    later = any(map(groups, apart)) and not any(map(_GROUP.search, header.cells.values()))
    if dated or later:
        raise InputError(
            f"{path}, line {header.number}: this seems to be a note above the header: "
            "remove it, or start it with `# `"
        )


def _groups(path: Path, header: Row, body: list[Row]) -> dict[int, str]:
    """The group of each column that has one."""
    where = f"{path}, line {header.number}"
    names = [tidy(cell).lower() for cell in header.cells.values()]
    repeated = any(names == [cell.lower() for cell in row.cells.values()] for row in body)
    if any(map(_PERSON.fullmatch, names)) and not repeated:
        delimiter = next((d for d in "\t;" if d in header.text), ",")
        example = delimiter.join(f"group {i + 1}" for i in range(len(names)))
        raise InputError(
            f"{where}: {'/'.join(names)} is a tuple, so the header is missing: add a line above it "
            f"with your names for the groups, in the columns' order, as in `{example}` "
            f"or `male{delimiter}female`"
        )
    groups = {c: n for c, n in zip(header.cells, names, strict=True) if not _NOTES.fullmatch(n)}
    if len(groups) < 2:
        raise InputError(f"{where}: fewer than two columns are groups: give each group a column")
    if len(set(groups.values())) < len(groups):
        raise InputError(f"{where}: a group name repeats: make each distinct")
    if not body:
        raise InputError(f"{path} has only a header: add one tuple a row below it")
    return groups


def _check_labels(path: Path, table: Attributes) -> None:
    """A column that says what each row is, or that lists a key's values, is no group."""
    columns = list(zip(*table.tuples, strict=True))
    labels = [sum(bool(_LABEL.fullmatch(cell.lower())) for cell in cells) for cells in columns]
    lists = [sum(bool(re.search("[,;|]", cell)) for cell in cells) for cells in columns]
    first, *others = table.groups
    stranger = not _GROUP.search(first) and first not in " ".join(columns[0]).lower()
    if stranger and len(others) > 1 and all(map(_GROUP.fullmatch, others)):
        raise InputError(
            f"{path}: the column {first!r} may label the rows: call it `notes`, "
            "or if it is a group, make it the last column"
        )
    for group, labelled, listed in zip(table.groups, labels, lists, strict=True):
        if labelled > 1 and labelled * 3 > len(table.tuples) and not min(labels):
            raise InputError(
                f"{path}: the column {group!r} seems to label the rows, and to be no group: "
                "remove it, or call it `notes`"
            )
        if listed == len(table.tuples) > 2 and not min(lists):
            raise InputError(
                f"{path}: each cell under {group!r} is a list: give each group a column, "
                "with one word or phrase in a cell"
            )


def _check_order(path: Path, table: Attributes) -> None:
    """A list for swapping words has each pair both ways round, so its columns are no groups."""
    first: dict[tuple[str, ...], tuple[int, list[str]]] = {}
    for number, row in zip(table.lines, table.tuples, strict=True):
        words = [word.casefold() for word in row]
        earlier, order = first.setdefault(tuple(sorted(words)), (number, words))
        if order != words:
            raise InputError(
                f"{path}, line {number}: {'/'.join(row)} is the reverse of line {earlier}, "
                f"{'/'.join(order)}: list each tuple once, with each word under its own group"
            )
