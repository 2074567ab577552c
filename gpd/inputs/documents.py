"""A user's own text: plain passages, or rows with labels, groups and queries.

The file is read as a stream, and only a sample is kept, so memory does not grow with its length.
"""

import hashlib
import heapq
import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from gpd.inputs.sheets import SHEETS, UNNAMED, Named, Row, Sheet, read_sheet, read_text
from gpd.support import limits
from gpd.support.errors import InputError

Cells = tuple[str, ...]
ROLES = {
    "text": [
        r"texts?|document|passage|sentence|review|comment|bio|biography|cv|resume|content|body",
        r"\w+ text",
    ],
    "label": ["labels?|class|target|sentiment|profession|occupation|category"],
    "group": [
        *"group gender sex race ethnicity religion nationality age disability".split(),
        r"(sexual )?orientation|gender identity|race ?/ ?ethnicity|age (band|range)|\w+ group",
    ],
    "query": ["query|question"],
}
_KEPT = 10_000  # rows
_LEAST = 20
_CHARACTERS = 1_000  # of each text
_SEEN = 20  # rows that show what a column holds
_MOST = 0.75  # of those
_FLAG = re.compile(r"-1|[01]([.,]\d*)?|true|false|yes|no|x", re.IGNORECASE)
_COLUMNS = re.compile(r'\S *\t\s*\S|[,;](?![\s"”]|\d{3}\b|$)')
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_documents(path: Path, named: Named = UNNAMED) -> pd.DataFrame:
    """Columns `text`, `label`, `group` and `query`, empty where absent, and `measured`.

    Of several group columns, `group` is the first, and each is also `group:<name>`. A column of
    0 and 1 may be one of a model's labels, and is `label:<name>`. Half of the distinct texts are
    measured and never trained on. The rows' order does not matter.
    """
    try:
        stats = map(Path.stat, _files_in(path) if path.is_dir() else [path])
        version = hash(tuple((seen.st_size, seen.st_mtime_ns) for seen in stats))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}: give the path of a text file") from error
    given = tuple((role, tuple(named[role])) for role in ROLES if role in named)
    return _read(path, given, version).copy()


def describe_documents(rows: pd.DataFrame) -> str:
    sample = "a sample of " * (len(rows) == _KEPT)
    return f"{sample}{len(rows):,} different texts{rows.attrs['columns']}"


@lru_cache(maxsize=1)
def _read(path: Path, given: tuple[tuple[str, Cells], ...], _version: int) -> pd.DataFrame:
    columns: dict[str, int | None] = dict.fromkeys(ROLES) | {"text": 0}
    rows: Iterator[Row]
    about = ""
    if path.is_dir():
        if given:
            raise InputError(f"{path} is a folder, and has no columns to name: give a table")
        rows = (Row(0, {0: _opening(file)}) for file in _files_in(path))
        about = ", one from each file"
    else:
        sheet = read_sheet(path, ROLES, dict(given), prose=True)
        first = list(islice(sheet.records(), _SEEN))
        rows = chain(first, sheet.records())
        if sheet.header or given:
            columns = _columns(sheet, first, dict(given))
            about = _described(sheet, columns)
        elif path.suffix.lower() in SHEETS:
            rows = _lone_cells(sheet, first, rows)
        else:
            rows = _lines(sheet, first, rows)
    places = [-1 if column is None else column for column in columns.values()]
    kept = _sample(tuple(row.cells.get(column, "") for column in places) for row in rows)
    if len(kept) < _LEAST:
        raise InputError(f"{path} needs {_LEAST} different passages, and has {len(kept)}{about}")
    table = pd.DataFrame(kept, columns=list(columns))
    for name in table.filter(regex="^group"):
        table[name] = table[name].str.casefold()
    table.attrs["columns"] = about
    return table.assign(measured=table.index % 2 == 1)


def _columns(sheet: Sheet, first: list[Row], named: Named) -> dict[str, int | None]:
    """Where each of the frame's columns stands in the file."""
    text = sheet.column("text")
    if not sheet.header or text is None:
        raise sheet.missing("text", sheet.header or next(iter(first), None))
    groups = sheet.columns("group")
    columns = {
        "text": text,
        "label": sheet.column("label"),
        "group": groups[0] if groups else None,
        "query": sheet.column("query"),
    }
    if len(groups) > 1:
        columns |= {f"group:{sheet.name(column).casefold()}": column for column in groups}
    others = [column for column in sheet.header.cells if column not in columns.values()]

    def words(column: int) -> int:
        return sum(len(row.cells.get(column, "").split()) for row in first)

    guessed = "text" not in named and sheet.name(text).casefold() != "text"
    if guessed and (longer := [column for column in others if words(column) > words(text)]):
        raise sheet.unclear("text", [text, *longer])
    for name, column in sorted((sheet.name(column).casefold(), column) for column in others):
        cells = [row.cells[column] for row in first if column in row.cells]
        if name != "id" and len(list(filter(_FLAG.fullmatch, cells))) >= _MOST * len(cells):
            columns[f"label:{name}"] = column
    return columns


def _described(sheet: Sheet, columns: dict[str, int | None]) -> str:
    assert sheet.header
    roles = {column: name.partition(":")[0] for name, column in columns.items()}
    roles |= {columns[name]: "0 or 1" for name in columns if name.startswith("label:")}
    found = (f"{name[:30]} ({roles.get(c, 'left out')})" for c, name in sheet.header.cells.items())
    return f", with the columns {', '.join(islice(found, 30))}"


def _lone_cells(sheet: Sheet, first: list[Row], rows: Iterator[Row]) -> Iterator[Row]:
    """One column needs no header, unless its first cell is short enough to be one."""
    if not first or all(len(cell.split()) < 4 for cell in first[0].cells.values()):
        raise sheet.missing("text", next(iter(first), None))
    for row in rows:
        if len(row.cells) > 1:
            raise sheet.missing("text", first[0])
        yield Row(row.number, dict(enumerate(row.cells.values())))


def _lines(sheet: Sheet, first: list[Row], rows: Iterator[Row]) -> Iterator[Row]:
    """Plain passages. A spreadsheet puts quotes around those that have a comma or a quote."""
    divided = [row for row in first if _COLUMNS.search(row.text)]
    padded = all("\t" in row.text.lstrip() for row in first)
    if divided and (padded or len(divided) > _MOST * len(first)):
        raise InputError(
            f"{sheet.path}, line {divided[0].number}: several columns: give the file a header "
            "with `text`, or give --column text=NAME a name from its header"
        )
    for row in rows:
        quoted = _QUOTED.fullmatch(row.cells[0])
        if quoted and re.search('[,"]', quoted[1]):
            row.cells[0] = quoted[1].replace('""', '"')
        yield row


def _files_in(folder: Path) -> Iterator[Path]:
    for file in folder.rglob("*"):
        hidden = any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
        if hidden or file.is_dir() or file.name.lower() in ("readme.md", "thumbs.db"):
            continue
        if file.suffix.lower() != ".txt":
            raise InputError(f"{file} is not a .txt file: save it as one, or move it")
        yield file


def _opening(file: Path) -> str:
    text = ""
    for _, line in read_text(file, limits.DOCUMENT_CHARACTERS):
        if len(text := " ".join([text, *line.split()])) > 2 * _CHARACTERS:
            break
    return text


def _sample(rows: Iterator[Cells]) -> list[Cells]:
    """The distinct texts with the least hashes, in the order of those."""
    kept: dict[bytes, Cells] = {}
    for row in rows:
        cells = tuple(unicodedata.normalize("NFC", " ".join(c.split()))[:_CHARACTERS] for c in row)
        if any(map(str.isalnum, cells[0])):
            key = hashlib.sha256(cells[0].casefold().encode(errors="replace")).digest()
            kept[key] = min(kept.get(key, cells), cells)
        if len(kept) == 2 * _KEPT:
            kept = dict(heapq.nsmallest(_KEPT, kept.items()))
    return [cells for _, cells in heapq.nsmallest(_KEPT, kept.items())]
