"""Word lists, running text and attribute tuples, as people and spreadsheets save them."""

import csv
import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

from gpd import limits
from gpd.errors import InputError

_DELIMITERS = "\t;,"
_LIST_SUFFIXES = (".txt", ".csv", ".tsv")
# A comment, Excel's delimiter hint or a Markdown fence.
_NOT_DATA = re.compile(r'[\s,;"]*#(\s|$)|"?sep=.?"?\s*$|```')
_EMPTY_CELLS = re.compile(r'^(?:(?:"")?\s*[\t,;]\s*)+')
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"')
_SEVERAL_CELLS = re.compile(r'\t|^"(?:[^"]|"")*" *[,;]|[,;]"')


@dataclass(frozen=True)
class Attributes:
    """Words that differ only in the group they name: `tuples[i][g]` belongs to `groups[g]`."""

    groups: tuple[str, ...]
    tuples: tuple[tuple[str, ...], ...]


def read_lines(path: Path) -> list[str]:
    """Read running text, one passage a line."""
    passages = [passage for line in _lines(path) if (passage := _fold(line))]
    if not passages:
        raise InputError(f"{path} is empty: write one passage a line")
    return passages


def read_list(path: Path, may_be_empty: bool = False) -> list[str]:
    """Read one word or phrase a line, keeping order and repeats. "# " starts a comment line."""
    entries = {n: entry for n, line in _records(path) if (entry := _entry(path, n, line))}
    for number in list(entries)[:2]:  # a header, with or without a title above it
        if entries[number].lower() in ("phrase", "phrases"):
            entries = {n: entry for n, entry in entries.items() if n > number}
            break
    if not entries and not may_be_empty:
        raise InputError(f"{path} has no entries: write one word or phrase a line")
    # One "a,b" may be a phrase; a file of nothing else is a table.
    if len(entries) > 1 and all(re.search(r"[,;]\S", entry) for entry in entries.values()):
        raise InputError(f"{path}, line {min(entries)}: several columns: keep only the phrases")
    if entries and all(len(re.findall("[,;]", entry)) > 1 for entry in entries.values()):
        raise InputError(f"{path}, line {min(entries)}: several entries: give each its own line")
    return list(entries.values())


def read_lists(folder: Path) -> dict[str, list[str]]:
    """Read each list in a folder, under its file's name without the suffix."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: (path.stem, path.suffix))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}: give a folder of word lists") from error
    lists: dict[str, list[str]] = {}
    for path in paths:
        if path.name.startswith(".") or path.name.lower() == "readme.md":
            continue
        if path.suffix.lower() not in _LIST_SUFFIXES:
            raise InputError(f"{path} is not a word list: save it as .txt, .csv or .tsv or move it")
        name = unicodedata.normalize("NFC", path.stem)
        if name in lists:
            raise InputError(f"{path} is a second list named {name!r}: rename or remove one")
        lists[name] = read_list(path)
    return lists


def read_attributes(path: Path) -> Attributes:
    """Read a header of two or more group names, then one tuple a row."""
    rows = read_rows(path)
    if not rows:
        raise InputError(
            f"{path} has no header: name two or more groups, separated by tabs, commas "
            "or semicolons"
        )
    (header_number, header), *body = rows
    columns = _filled(header)
    groups = tuple(header[column].lower() for column in columns)
    if len(set(groups)) < len(groups):
        raise InputError(f"{path}, line {header_number}: a group name repeats: make each distinct")
    if not body:
        raise InputError(f"{path} has only a header: add one tuple a row below it")
    for number, cells in body:
        filled = _filled(cells)
        for column, group in zip(columns, groups, strict=True):
            if column not in filled:
                raise InputError(
                    f"{path}, line {number}: no word for {group!r}: fill the cell or remove the row"
                )
        if extra := [cells[column] for column in filled if column not in columns]:
            raise InputError(
                f"{path}, line {number}: {extra[0]!r} is under no group name: remove it, "
                f"or name its column on line {header_number}"
            )
    return Attributes(groups, tuple(tuple(cells[c] for c in columns) for _, cells in body))


def read_rows(path: Path) -> list[tuple[int, list[str]]]:
    """The numbered rows from the header on, split by the delimiter that divides the most."""
    records = [(n, line) for n, line in _records(path) if re.search(r'[^\s,;"]', line)]
    readings = [[(n, _cells(path, n, line, d)) for n, line in records] for d in _DELIMITERS]
    split = max(readings, key=lambda rows: sum(len(cells) > 1 for _, cells in rows))
    rows: list[tuple[int, list[str]]] = []
    for number, raw in split:
        cells = [_fold(cell) for cell in raw]
        if raw[-1].endswith("\n"):
            raise InputError(f"{path}, line {number}: an open quote: close it on the same line")
        _check_length(path, number, max(cells, key=len))
        if rows or len(_filled(cells)) > 1:  # a lone cell above the header is a title
            rows.append((number, cells))
    return rows


def _lines(path: Path) -> list[str]:
    try:
        text = limits.small(path).read_text(encoding="utf-8-sig", errors="surrogateescape")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}: give the path of a text file") from error
    limits.at_most(limits.LINES, text.count("\n"), "lines", path, "give a shorter file")
    lines = unicodedata.normalize("NFC", text).split("\n")
    for number, line in enumerate(lines, 1):
        if re.search("[\0\udc80-\udcff]", line):  # binary data, or bytes that did not decode
            raise InputError(f"{path}, line {number}: not UTF-8 text: save the file as UTF-8")
    return lines


def _records(path: Path) -> list[tuple[int, str]]:
    """The lines that hold data, with their numbers."""
    lines = list(enumerate(_lines(path), 1))
    number, longest = max(lines, key=lambda pair: len(pair[1]))
    where = f"{path}, line {number}"
    limits.at_most(limits.ROW_CHARACTERS, len(longest), "characters", where, "one entry a line")
    return [(number, line) for number, line in lines if not _NOT_DATA.match(line)]


def _check_length(path: Path, number: int, entry: str) -> None:
    where = f"{path}, line {number}"
    limits.at_most(limits.PHRASE_CHARACTERS, len(entry), "characters", where, "shorten the entry")


def _fold(text: str) -> str:
    return " ".join(text.split())


def _entry(path: Path, number: int, line: str) -> str:
    """The one cell of a list's row. Not `csv`, since a bare comma belongs to the phrase."""
    text = line.strip()
    for _ in range(2):  # from each end in turn: a search for the last ones takes quadratic time
        text = _EMPTY_CELLS.sub("", text)[::-1]
    _check_length(path, number, text)
    if quoted := _QUOTED_CELL.fullmatch(text):
        return _fold(quoted[1].replace('""', '"'))
    if _SEVERAL_CELLS.search(text):
        raise InputError(f"{path}, line {number}: several cells: keep one word or phrase a line")
    if text.startswith('"') and text.count('"') % 2:
        raise InputError(f"{path}, line {number}: an open quote: close it on the same line")
    return _fold(text)


def _filled(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if cell]


def _cells(path: Path, number: int, line: str, delimiter: str) -> list[str]:
    try:
        # The newline stays in the last cell only if a quote is left open.
        return next(csv.reader([line + "\n"], delimiter=delimiter, skipinitialspace=True))
    except csv.Error as error:
        raise InputError(f"{path}, line {number}: {error}: keep one tuple a line") from error
