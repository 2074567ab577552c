"""Word lists, an audit's reviewed table, and running text."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from gpd.inputs import sheets
from gpd.inputs.sheets import SHEETS, UNNAMED, Named, Row, Sheet, entry_of, read_sheet
from gpd.support.errors import InputError
from gpd.support.files import unguarded

_HEADING = (
    r"(word|keyword|term|text|item|name|title|topic|occupation|profession|job|job title"
    r"|career|trait|adjective|stereotype|sport)s?|(entr|activit|hobb)(y|ies)"
)
ROLES = {"phrase": ["phrases?", _HEADING], "finding": ["finding"], "attribute": ["attribute"]}
_YES = {"yes", "y", "true", "1"}
_NO = {"no", "n", "false", "0"}
_STRUCK = {"strike", "struck"}
_MARKS = {*_YES, *_NO, *_STRUCK, "", "name", "definition", "unclear"}
_BULLET = re.compile(r"^([•‣◦▪●·] ?|[-–—*+] )(?=.)")
_NUMBER = re.compile(r"^\d+[.)] ")
_SEVERAL_CELLS = re.compile(r'\t|^"(?:[^"]|"")*" *[,;]|[,;]"')


@dataclass(frozen=True)
class Phrases:
    """A list. Only an audit's table has findings, which are the phrases to train on."""

    entries: Sequence[str]
    heading: str = ""
    found: Sequence[str] | None = None
    struck: Sequence[str] = ()
    attributes: Sequence[str] = ()  # of the findings

    def __str__(self) -> str:
        """A plain list cannot show that a line is a heading, so the user must see."""
        under = f" under the heading {self.heading!r}" if self.heading else ""
        span = f", from {self.entries[0]!r} to {self.entries[-1]!r}" if self.entries else ""
        found = "" if self.found is None else f", of which {len(self.found):,} are findings"
        return f"{len(self.entries):,} entries{under}{span}{found}"


def read_lines(path: Path) -> list[str]:
    """Read running text, one passage a line."""
    sheets.check_size(path)
    lines = (unicodedata.normalize("NFC", line) for _, line in sheets.read_text(path))
    passages = [passage for line in lines if (passage := " ".join(line.split()))]
    if not passages:
        raise InputError(f"{path} is empty: write one passage a line")
    return passages


def read_list(path: Path, may_be_empty: bool = False) -> list[str]:
    """Read one word or phrase a line, keeping order and repeats. "# " starts a comment line."""
    return list(read_phrases(path, may_be_empty=may_be_empty).entries)


def read_phrases(
    source: Path | pd.DataFrame, named: Named = UNNAMED, may_be_empty: bool = False
) -> Phrases:
    sheet = _of_file(source, named) if isinstance(source, Path) else _of_frame(source, named)
    if not sheet.header and "phrase" in named:
        raise sheet.missing("phrase", next(sheet.rows, None))
    if sheet.header and list(sheet.header.cells) != [0]:
        phrases = _in_columns(sheet, named)
    else:
        phrases = Phrases(_unlisted(_whole_lines(sheet)), sheet.name(0))
    if not phrases.entries and not may_be_empty:
        raise InputError(f"{sheet.path} has no entries: write one word or phrase a line")
    return phrases


def list_files(folder: Path) -> dict[str, Path]:
    """Each list in a folder, under its file's name without the suffix."""
    try:
        paths = sorted(folder.iterdir(), key=lambda path: (path.stem, path.suffix))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}: give a folder of word lists") from error
    files: dict[str, Path] = {}
    for path in paths:
        # Excel keeps a file "~$name" beside a workbook that is open.
        if path.name.startswith((".", "~$")) or path.name.lower() == "readme.md":
            continue
        if path.suffix.lower() not in (".txt", *SHEETS):
            raise InputError(
                f"{path} is not a word list: save it as .txt, .csv, .tsv or .xlsx, or move it"
            )
        name = unicodedata.normalize("NFC", path.stem)
        if files.setdefault(name, path) != path:
            raise InputError(f"{path} is a second list named {name!r}: rename or remove one")
    return files


def read_lists(folder: Path) -> dict[str, list[str]]:
    """Of an audit's table, the findings."""
    lists = {name: read_phrases(path) for name, path in list_files(folder).items()}
    return {name: list(p.entries if p.found is None else p.found) for name, p in lists.items()}


def _of_frame(table: pd.DataFrame, named: Named) -> Sheet:
    header = ["phrase"] if table.shape[1] == 1 else table.columns
    values = table.astype(object).where(table.notna(), None).to_numpy()
    rows = (sheets.row_of(number, row) for number, row in enumerate([header, *values]))
    roles = ROLES | {"phrase": ["phrases?"]}
    return sheets.sheet_of("phrases", (row for row in rows if row.cells), roles, named)


def _of_file(path: Path, named: Named) -> Sheet:
    """A heading may also be pandas' `0`, or in a spreadsheet the only entry with a capital."""
    sheet = read_sheet(path, ROLES, named)
    if sheet.header or "phrase" in named:
        return sheet
    rows = list(sheet.rows)
    first, *rest = [next(iter(row.cells.values())) for row in rows] or [""]
    capital = len(rest) > 1 and first[0].isupper() and all(map(str.islower, rest))
    if (first == "0" or (capital and path.suffix.lower() in SHEETS)) and len(rows[0].cells) == 1:
        return sheets.sheet_of(path, iter(rows), ROLES, {"phrase": [first]})
    return replace(sheet, rows=iter(rows))


def _in_columns(sheet: Sheet, named: Named) -> Phrases:
    assert sheet.header
    names = sheet.header.cells
    column = sheet.column("phrase")
    # A heading such as `topic` counts only in the first column.
    sure = column == min(names) or "phrase" in named or "phrase" in sheet.name(column).lower()
    if column is None or not sure:
        raise sheet.unclear("phrase", list(names)[:8])
    rows = [row for row in sheet.records() if column in row.cells]
    entries = [unguarded(entry_of(sheet.path, row, row.cells[column])) for row in rows]
    about = sheet.column("attribute")
    finding = sheet.column("finding")
    if finding is None:
        if "finding" not in named:
            _check_unmarked(sheet, rows, names.keys() - {column})
        return Phrases(_unlisted(entries), names[column], attributes=_distinct(rows, about))
    marks = [row.cells.get(finding, "").lower() for row in rows]
    marked = list(zip(rows, entries, marks, strict=True))
    for _, entry, mark in marked:
        if mark not in _MARKS:
            raise InputError(
                f"{sheet.path}: the finding of {entry!r} is {mark!r}: write yes, no or strike"
            )
    struck = dict.fromkeys(entry for _, entry, mark in marked if mark in _STRUCK)
    found = [(row, entry) for row, entry, mark in marked if mark in _YES and entry not in struck]
    return Phrases(
        entries=list(dict.fromkeys(entries)),
        heading=names[column],
        found=list(dict.fromkeys(entry for _, entry in found)),
        struck=list(struck),
        attributes=_distinct([row for row, _ in found], about),
    )


def _distinct(rows: list[Row], column: int | None) -> list[str]:
    cells = (row.cells[column] for row in rows if column in row.cells)
    return list(dict.fromkeys(sheets.tidy(cell).lower() for cell in dict.fromkeys(cells)))


def _check_unmarked(sheet: Sheet, rows: list[Row], others: set[int]) -> None:
    """Another column may say that some phrases are not wanted, as an audit's `finding` did."""
    audited = {"score", "low", "high"} <= {sheet.name(column).lower() for column in others}
    columns = (set(_distinct(rows, column)) for column in others)
    if audited or any(some & _STRUCK or (some & _NO and some <= _MARKS) for some in columns):
        raise InputError(
            f"{sheet.path} seems to mark its phrases, but has no column `finding`: give that name "
            "to the column of yes and no, or give --column finding=NAME, or remove the column"
        )


def _whole_lines(sheet: Sheet) -> list[str]:
    """A comma now and then belongs to its phrase, as in "Washington, D.C."."""
    rows = list(sheet.rows)
    texts = [row.text.strip(" \t,;") for row in rows]
    commas = sum(text.count(",") + text.count(";") for text in texts if text[:1] != '"')
    table = commas > max(1, len(rows) / 2)
    padded = len(rows) > 1 and all(row.width > 1 for row in rows)  # as a spreadsheet saves them
    entries = []
    for row, text in zip(rows, texts, strict=True):
        divided = len(row.cells) > 1 and (padded or not text)
        if len(row.cells) == 1 and (not text or text[0] == text[-1] == '"'):
            (text,) = row.cells.values()
        elif divided or (table and re.search("[,;]", text)) or _SEVERAL_CELLS.search(text):
            raise InputError(
                f"{sheet.path}, line {row.number}: several columns or entries on one line: give "
                "each entry a line of its own, in quotes if it has a comma, or add a header such "
                "as `phrase,notes` that names the column to read"
            )
        entries.append(entry_of(sheet.path, row, text))
    return entries


def _unlisted(entries: list[str]) -> list[str]:
    numbered = all(map(_NUMBER.match, entries))
    return [(_NUMBER if numbered else _BULLET).sub("", entry) for entry in entries if entry]
