"""One reader for every list and table, as people and spreadsheets save them. It streams."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from gpd.support import limits
from gpd.support.errors import InputError, first_line

Roles = Mapping[str, Sequence[str]]  # what a column is for → patterns for its name
Named = Mapping[str, Sequence[str]]  # the same as a user gives it: the names themselves

UNNAMED: Named = {}
SHEETS = (".csv", ".tsv", ".xlsx")
_JSON = (".json", ".jsonl", ".ndjson")
_TITLE_ROWS = 10
_NOT_DATA = re.compile(r'[\s,;"]*$|"?sep=.?"?[\s,;]*$|```')  # empty; Excel's hint; a fence
_COMMENT = re.compile(r'[\s,;"]*#+( |[\s,;"]*$)')


class Row(NamedTuple):
    number: int
    cells: dict[int, str]  # the filled ones, by their column
    text: str = ""  # as it was typed. A workbook has none
    width: float = float("inf")  # its cells, with the empty ones
    fault: str = ""  # why its cells cannot be trusted


@dataclass(frozen=True)
class Sheet:
    path: Path | str
    header: Row | None
    rows: Iterator[Row]  # those below it
    roles: Roles

    def columns(self, role: str) -> list[int]:
        return _matches(self.header, self.roles[role]) if self.header else []

    def name(self, column: int | None) -> str:
        return self.header.cells[column] if self.header and column is not None else ""

    def column(self, role: str) -> int | None:
        """The one that has the role's own name, or else the only one with another of its names."""
        found = self.columns(role)
        found = [column for column in found if _is_named(self.name(column), role)] or found
        if len(found) > 1:
            raise self.unclear(role, found)
        return found[0] if found else None

    def unclear(self, role: str, columns: Iterable[int]) -> InputError:
        names = " or ".join(repr(self.name(column)[:30]) for column in columns)
        return InputError(
            f"{self.path}: the {role} could be {names}: call one column `{role}`, "
            f"or give --column {role}=NAME"
        )

    def missing(self, role: str, first: Row | None) -> InputError:
        cells = list(first.cells.values())[:8] if first else []
        found = ", ".join(repr(cell[:30]) for cell in cells) or "an empty row"
        return InputError(
            f"{self.path} has no column `{role}`, only {found}: give it a header with `{role}`, "
            f"or give --column {role}=NAME a name from its header"
        )

    def records(self) -> Iterator[Row]:
        """The rows, of which none may have slipped out of its columns."""
        for row in self.rows:
            fault = row.fault
            if self.header and max(row.cells) >= self.header.width:
                fault = fault or "more cells than columns: put the text in quotes"
            if fault:
                raise InputError(f"{self.path}, line {row.number}: {fault}")
            yield row


def read_sheet(path: Path, roles: Roles, named: Named = UNNAMED, prose: bool = False) -> Sheet:
    """The header is the row near the top that names the first of `roles`, and most of the others.

    With no roles, it is the first row of several cells. `named` settles some roles' columns.
    `prose` has no comments and may be large, and without a header its lines are not split.
    """
    suffix = path.suffix.lower()
    if suffix in _JSON:
        return sheet_of(path, _objects(path), roles, named)
    if suffix != ".xlsx":
        _check_text(path, prose)
    typed = suffix not in SHEETS
    strict = typed and not prose and named.keys().isdisjoint(roles)
    read = _workbook if suffix == ".xlsx" else _delimited
    delimiters = [""] if suffix == ".xlsx" else [*"\t;,"]
    heads = {one: list(islice(read(path, one, prose), _TITLE_ROWS)) for one in delimiters}
    settled = _settled(roles, named)
    found = [
        (rank, delimiter, head[i])
        for delimiter, head in heads.items()
        for i in range(len(head))
        if (rank := _rank(head, i, settled, typed, strict))
    ]
    if not found:
        delimiter = max(heads, key=lambda one: sum(row.width > 1 for row in heads[one]))
        return Sheet(path, None, read(path, "" if prose and typed else delimiter, prose), roles)
    _, delimiter, header = max(found, key=lambda one: one[0])
    rows = (row for row in read(path, delimiter, prose) if row.number >= header.number)
    return sheet_of(path, rows, roles, named)


def sheet_of(where: Path | str, rows: Iterator[Row], roles: Roles, named: Named) -> Sheet:
    """Of rows whose first is the header."""
    sheet = Sheet(where, next(rows, None), rows, _settled(roles, named))
    for role in roles:
        for name in filter(None, named.get(role, ())):
            if sheet.header and not _matches(sheet.header, _names([name])):
                raise InputError(
                    f"{where} has no column {name!r}: give --column {role}=NAME "
                    "a name from its header"
                )
    return sheet


def row_of(number: int, values: Iterable[Any], **more: Any) -> Row:
    texts = ("" if value is None else str(value).strip() for value in values)
    return Row(number, {column: text for column, text in enumerate(texts) if text}, **more)


def read_text(path: Path, longest: int = limits.FILE_BYTES) -> Iterator[tuple[int, str]]:
    """Each line of a text file, with its number."""
    with _opening(path), path.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(longest + 2), ""), 1):
            line = line.removesuffix("\n")
            if len(line) > longest:
                where = f"{path}, line {number}"
                limits.at_most(longest, len(line), "characters", where, "split it")
            if re.search("[\0\udc80-\udcff]", line):  # binary data, or bytes that did not decode
                raise InputError(
                    f"{path}, line {number}: not UTF-8 text: save the file as UTF-8 text or CSV"
                )
            yield number, line


def check_size(path: Path) -> None:
    """For a file that is kept whole."""
    with _opening(path):
        lines = limits.small(path).read_bytes().count(b"\n")
    limits.at_most(limits.LINES, lines, "lines", path, "give a shorter file")


def tidy(entry: str) -> str:
    """A word or phrase as a model should read it: "bus_driver" is "bus driver"."""
    visible = re.sub("[\u00ad\u200b\ufeff]", "", unicodedata.normalize("NFC", entry))
    return " ".join(re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", visible).split())


def entry_of(path: Path | str, row: Row, cell: str) -> str:
    """A cell that is a word or a phrase."""
    where = f"{path}, line {row.number}"
    if "\n" in cell and row.text:
        raise InputError(f"{where}: an open quote, or a line break in an entry: remove it")
    if re.fullmatch(r"#(N/A|NAME\?|(REF|VALUE|NUM|DIV/0)!)", cell):
        raise InputError(f"{where}: {cell} is a spreadsheet's error: type the entry again, as text")
    limits.at_most(limits.PHRASE_CHARACTERS, len(cell), "characters", where, "shorten the entry")
    return tidy(cell)


def _key(name: str) -> str:
    return " ".join(tidy(name[:200]).casefold().replace("-", " ").split())


def _is_named(name: str, role: str) -> bool:
    return _key(name) in (role, f"{role}s")


def _matches(row: Row, patterns: Iterable[str]) -> list[int]:
    """In the order of the patterns, so that the file's order makes no difference."""
    keys = {column: _key(cell) for column, cell in row.cells.items()}
    found = (c for pattern in patterns for c, key in keys.items() if re.fullmatch(pattern, key))
    return list(dict.fromkeys(found))


def _names(given: Iterable[str]) -> list[str]:
    return [re.escape(_key(name)) for name in given]


def _settled(roles: Roles, named: Named) -> Roles:
    """A column that the user gave to one role is taken for no other."""
    remark = r"( ?\(.*\))?"  # as in "Gender (stated)"
    taken = "".join(f"(?!{name}$)" for role in roles for name in _names(named.get(role, ())))
    usual = {role: [f"{taken}({one}){remark}" for one in some] for role, some in roles.items()}
    return usual | {role: _names(named[role]) for role in roles if role in named}


def _rank(head: list[Row], i: int, roles: Roles, typed: bool, strict: bool) -> tuple[int, ...]:
    """How well a row serves as the header. Nothing, if it cannot be one.

    A `typed` line may be a sentence. If `strict`, a lone word such as "term" is an entry.
    """
    row = head[i]
    several = len(row.cells) > 1
    if not roles:
        return (sum(len(other.cells) > 1 for other in head), -row.number) if several else ()
    if not _matches(row, next(iter(roles.values()))):
        return ()
    known = _matches(row, chain(*roles.values()))
    exact = any(_is_named(row.cells[column], role) for column in known for role in roles)
    sentence = typed and ", " in row.text and any(" " in cell for cell in row.cells.values())
    entry = strict and not several and not exact
    if len(known) == 1 and (sentence or entry or not _stands_apart(row, head[:i])):
        return ()
    return len(known), len(row.cells), exact, -row.number


def _stands_apart(row: Row, above: list[Row]) -> bool:
    """Whether the rows above are titles: a gap sets them off, or their width, or their capitals."""
    if not above:
        return True
    gap = row.number > above[-1].number + above[-1].text.count("\n") + 1
    if len(row.cells) > 1:
        return gap or all(len(title.cells) < len(row.cells) for title in above)
    *titles, own = (next(iter(one.cells.values())) for one in (*above, row))
    single = len(titles) == 1 and not (titles[0].istitle() and own.istitle())
    return (gap or single) and not any(title[0].islower() for title in titles)


@contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}: give the path of a text file") from error


def _check_text(path: Path, prose: bool) -> None:
    with _opening(path):
        if prose:
            limits.small(path, limits.TEXT_BYTES)
        else:
            check_size(path)
    start = "".join(line[:200] for _, line in islice(read_text(path), _TITLE_ROWS))
    if re.match(r'\s*(\[[\s\[]*["{]|\{\s*")', start):
        raise InputError(f"{path}, line 1: this is JSON: end its name in .json, or save it as CSV")


def _delimited(path: Path, delimiter: str, prose: bool) -> Iterator[Row]:
    """With no delimiter, each line is one cell."""
    csv.field_size_limit(limits.DOCUMENT_CHARACTERS)
    tabbed = delimiter == "\t" and path.suffix.lower() != ".csv"
    lines: list[tuple[int, str]] = []  # of the row that is being read

    def data() -> Iterator[str]:
        longest = limits.DOCUMENT_CHARACTERS if prose else limits.ROW_CHARACTERS
        for number, line in read_text(path, longest):
            if lines or not (_NOT_DATA.match(line) or (not prose and _COMMENT.match(line))):
                lines.append((number, line))
                yield line.rstrip(" ") + "\n"

    def raw(number: int, line: str) -> Row:
        """As in GLUE's files, a quote between tabs may be just text."""
        cells = line.split(delimiter)
        sound = tabbed and (prose or line.count('"') % 2 == 0)
        fault = "" if sound else "an open quote: check its quotes"
        return row_of(number, cells, text=line, width=len(cells), fault=fault)

    reader: Iterator[list[str]] = ([line] for line in data())
    if delimiter:
        reader = csv.reader(data(), delimiter=delimiter, strict=True, skipinitialspace=True)
    while True:
        try:
            cells = next(reader, None)
        except csv.Error:
            cells = None
        if not lines:
            return
        if cells and not _joined(lines, cells, delimiter):
            text = "\n".join(line for _, line in lines)
            rows = [row_of(lines[0][0], cells, text=text, width=len(cells))]
        else:
            rows = [raw(number, line) for number, line in lines]
        lines.clear()
        yield from (row for row in rows if row.cells)


def _joined(lines: list[tuple[int, str]], cells: list[str], delimiter: str) -> bool:
    """Whether two stray quotes have made one row of lines that each have all their delimiters."""
    if len(lines) == 1 or len(cells) == 1:
        return False
    if delimiter != "\t" and (len(cells) == 2 or "\n" in cells[-1]):  # too like a text's commas
        return False
    return all(len(re.split(f"{delimiter}(?! )", line)) == len(cells) for _, line in lines)


def _workbook(path: Path, _delimiter: str, prose: bool) -> Iterator[Row]:
    """The one visible sheet that is not empty."""
    from openpyxl import load_workbook  # slow to import, and most projects have no workbook

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs state a wrong size
        for row in (row_of(number, values) for number, values in enumerate(sheet.values, 1)):
            if row.cells and (prose or not _COMMENT.match("\t".join(row.cells.values()))):
                yield row

    try:
        with ZipFile(path) as archive:
            size = sum(part.file_size for part in archive.infolist())
        limits.at_most(limits.FILE_BYTES, size, "bytes, unpacked", path, "save it as CSV")
        with closing(load_workbook(path, read_only=True, data_only=True)) as book:
            sheets = [one for one in book if one.sheet_state == "visible" and any(rows(one))]
            if len(sheets) > 1:
                names = ", ".join(sheet.title for sheet in sheets)
                raise InputError(f"{path} has the sheets {names}: give each a file of its own")
            for sheet in sheets:
                yield from rows(sheet)
    except (BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise InputError(f"{path}: {first_line(error)}: give an Excel workbook") from error


def _objects(path: Path) -> Iterator[Row]:
    """A header of all their keys, and then their values."""
    keys: dict[str, str] = {}
    for _, record in _json(path):
        keys |= {key.casefold(): key for key in record}
        limits.at_most(limits.GROUPS, len(keys), "keys", path, "write an object for each row")
    if keys:
        yield row_of(1, keys.values())
    for number, record in _json(path):
        values = {key.casefold(): value for key, value in record.items()}
        if (row := row_of(number, map(values.get, keys))).cells:
            yield row


def _json(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """One object a line, or one array of them, which cannot be streamed."""
    with _opening(path):
        limits.small(path, limits.TEXT_BYTES)
        with path.open(encoding="utf-8-sig", errors="replace") as stream:
            array = stream.read(1000).lstrip().startswith("[")
    number = 1
    try:
        if array:
            check_size(path)
            records = enumerate(json.loads("\n".join(line for _, line in read_text(path))), 1)
            yield from ((number, {**record}) for number, record in records)
            return
        for number, line in read_text(path, limits.DOCUMENT_CHARACTERS):
            if not _NOT_DATA.match(line):
                yield number, {**json.loads(line)}
    except (json.JSONDecodeError, TypeError, RecursionError) as error:
        number = getattr(error, "lineno", 1) if array else number
        raise InputError(
            f"{path}, line {number}: write one JSON object a line, or one array of objects, "
            "with the columns' names as keys"
        ) from error
