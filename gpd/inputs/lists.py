"""Word lists and running text."""

import re
import unicodedata
from pathlib import Path

from gpd.inputs.audited import findings_in, read_audited
from gpd.inputs.rows import Row, check_length, read_rows, read_text, tidy
from gpd.support.errors import InputError

_SHEETS = (".csv", ".tsv", ".xlsx")
_PHRASE = re.compile(r"phrases?", re.IGNORECASE)
_HEADING = re.compile(
    r"(phrase|word|keyword|term|text|item|name|title|topic|occupation|profession|job|job title"
    r"|career|trait|adjective|stereotype|sport)s?|(entr|activit|hobb)(y|ies)",
    re.IGNORECASE,
)
_BULLET = re.compile(r"^([•‣◦▪●·] ?|[-–—*+] )(?=.)")
_NUMBER = re.compile(r"^\d+[.)] ")
_SEVERAL_CELLS = re.compile(r'\t|^"(?:[^"]|"")*" *[,;]|[,;]"')
_TITLE_ROWS = 4


def read_lines(path: Path) -> list[str]:
    """Read running text, one passage a line."""
    passages = [passage for line in read_text(path) if (passage := " ".join(line.split()))]
    if not passages:
        raise InputError(f"{path} is empty: write one passage a line")
    return passages


def read_list(path: Path, may_be_empty: bool = False) -> list[str]:
    """Read one word or phrase a line, keeping order and repeats. "# " starts a comment line."""
    return _read(path, may_be_empty)[1]


def describe_list(path: Path) -> str:
    """What was read. A plain list cannot show that a line is a heading, so the user must see."""
    heading, entries = _read(path)
    under = f" under the heading {heading!r}" if heading else ""
    return f"{len(entries):,} entries{under}, from {entries[0]!r} to {entries[-1]!r}"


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
        if path.suffix.lower() not in (".txt", *_SHEETS):
            raise InputError(
                f"{path} is not a word list: save it as .txt, .csv, .tsv or .xlsx, or move it"
            )
        name = unicodedata.normalize("NFC", path.stem)
        if files.setdefault(name, path) != path:
            raise InputError(f"{path} is a second list named {name!r}: rename or remove one")
    return files


def read_lists(folder: Path) -> dict[str, list[str]]:
    """Of an audit's table, the findings."""
    tables = {name: (path, read_audited(path)) for name, path in list_files(folder).items()}
    return {
        name: read_list(path) if table is None else findings_in(table)[0]
        for name, (path, table) in tables.items()
    }


def _read(path: Path, may_be_empty: bool = False) -> tuple[str, list[str]]:
    """The heading, if there is one, and the entries."""
    rows, heading = read_rows(path), ""
    header = _header(rows, sheet=path.suffix.lower() in _SHEETS)
    if header:
        start, column = header
        heading, several = rows[start].cells[column], len(rows[start].cells) > 1
        rows = rows[start + 1 :]
    if header and several:
        entries = [row.cells[column] for row in rows if column in row.cells]
    else:
        entries = _whole_lines(path, rows)
    if not entries and not may_be_empty:
        raise InputError(f"{path} has no entries: write one word or phrase a line")
    numbered = all(map(_NUMBER.match, entries))
    return heading, [(_NUMBER if numbered else _BULLET).sub("", entry) for entry in entries]


def _header(rows: list[Row], sheet: bool) -> tuple[int, int] | None:
    """The row and column of the heading: `phrase` in any file, and the like in a spreadsheet."""
    firsts = [next(iter(row.cells.values())) for row in rows]
    for i, row in enumerate(rows[: _TITLE_ROWS + 1]):
        named = [column for column, cell in row.cells.items() if _PHRASE.fullmatch(cell)]
        if not named and (sheet or len(row.cells) > 1) and _HEADING.fullmatch(firsts[i]):
            named = [min(row.cells)]
        # What stands above is a title only if it stands apart, by a gap or by its capitals.
        gap = i and row.number > rows[i - 1].number + 1
        capitals = all(text.istitle() for text in firsts[i : i + 2])
        titled = not any(text[0].islower() for text in firsts[:i]) and (gap or not capitals)
        if named and (i == 0 or titled):
            return i, named[0]
    lone_capital = len(rows) > 2 and not firsts[0].islower() and all(map(str.islower, firsts[1:]))
    if sheet and lone_capital and len(rows[0].cells) == 1 and firsts[0][0].isupper():
        return 0, min(rows[0].cells)
    return None


def _whole_lines(path: Path, rows: list[Row]) -> list[str]:
    """A comma now and then belongs to its phrase, as in "Washington, D.C."."""
    table = sum(len(row.cells) - 1 for row in rows) > max(1, len(rows) / 2)
    entries = []
    for row in rows:
        text, count = row.text.strip(" \t,;"), len(row.cells)
        if count == 1 and text[:1] == text[-1:] == '"':
            (text,) = row.cells.values()
        elif (table and count > 1) or _SEVERAL_CELLS.search(text):
            raise InputError(
                f"{path}, line {row.number}: several columns or entries on one line: give each "
                "entry a line of its own, in quotes if it has a comma, or add a header such as "
                "`phrase,notes` that names the column to read"
            )
        check_length(path, row.number, entry := tidy(text))
        entries.append(entry)
    return entries
