"""One reader for every list and table, as people and spreadsheets save them. It streams."""

import csv
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import BadZipFile, ZipFile

from gpd.support import InputError, first_line, limits

Roles = Mapping[str, Sequence[str]]  # what a column is for → patterns for its name
Named = Mapping[str, Sequence[str]]  # the same as a user gives it: the names themselves

UNNAMED: Named = {}
SHEETS = (".csv", ".tsv", ".xlsx")
_JSON = (".json", ".jsonl", ".ndjson")
_TITLE_ROWS = 10  # a header stands among these, below any title and an export's details
_NOT_DATA = re.compile(r'[\s,;"]*$|"?sep=.?"?[\s,;]*$|```')  # empty; Excel's hint; a fence
_COMMENT = re.compile(r'[\s,;"]*#+( |[\s,;"]*$)')
_ERROR_VALUE = re.compile(r"#(N/A|NAME\?|(REF|VALUE|NUM|DIV/0)!)")
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")  # binary data, or bytes that did not decode
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u202a-\u202e\u2060\ufeff]")


class Row(NamedTuple):
    path: Path
    number: int
    cells: dict[int, str]  # the filled ones, by their column
    width: int = 1  # its cells, with the empty ones
    text: str = ""  # as it was typed. A workbook has none
    fault: str = ""  # why its cells cannot be trusted

    @property
    def first(self) -> str:
        return next(iter(self.cells.values()))

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.path}, line {self.number}: {cause}")

    def entry(self, cell: str) -> str:
        """A cell that is a word or a phrase."""
        if "\n" in cell and self.text:
            raise self.error("an open quote, or a line break in an entry: remove it")
        if _ERROR_VALUE.fullmatch(cell):
            raise self.error(f"{cell} is a spreadsheet's error: type the entry again, as text")
        if len(cell) > (longest := limits.PHRASE_CHARACTERS):
            raise self.error(f"over the limit of {longest:,} characters: shorten the entry")
        return tidy(cell)


class Sheet:
    """The `rows` below a header, whose `names` are empty if the file has none."""

    def __init__(
        self, path: Path, header: Row | None, rows: Iterator[Row], roles: Roles, named: Named
    ) -> None:
        self.path = path
        self.header = header
        self.names = header.cells if header else {}
        self.rows = rows
        self._roles = _with_named(roles, named)
        for role in roles:
            for name in filter(None, named.get(role, ())):
                if header and _key(name) not in map(_key, self.names.values()):
                    raise InputError(f"{path} has no column {name!r}: {_advice(role)}")

    def columns(self, role: str) -> list[int]:
        return _matches(self.names, self._roles[role])

    def column(self, role: str) -> int | None:
        """The one that has the role's own name, or else the only one with another of its names."""
        found = self.columns(role)
        found = [column for column in found if _is_named(self.names[column], role)] or found
        if len(found) > 1:
            raise self.unclear(role, found)
        return found[0] if found else None

    def unclear(self, role: str, columns: Iterable[int]) -> InputError:
        names = " or ".join(repr(self.names[column][:30]) for column in columns)
        remedy = f"call one column `{role}`, or give --column {role}=NAME"
        return InputError(f"{self.path}: the {role} could be {names}: {remedy}")

    def missing(self, role: str, first: Row | None) -> InputError:
        cells = list(first.cells.values())[:8] if first else []
        found = ", ".join(repr(cell[:30]) for cell in cells) or "an empty row"
        remedy = f"give it a header with `{role}`, or {_advice(role)}"
        return InputError(f"{self.path} has no column `{role}`, only {found}: {remedy}")

    def records(self) -> Iterator[Row]:
        """The rows, of which none may have slipped out of its columns."""
        for row in self.rows:
            if row.fault:
                raise row.error(row.fault)
            if row.text and self.header and max(row.cells) >= self.header.width:
                raise row.error("more cells than columns: put the text in quotes")
            yield row


def read_sheet(path: Path, roles: Roles, named: Named = UNNAMED, prose: bool = False) -> Sheet:
    """The header is the row near the top that names the first of `roles`, and most of the others.

    With no roles, it is the first row of several cells. `named` settles some roles' columns.
    `prose` has no comments and may be large, and without a header its lines are not split.
    """
    suffix = path.suffix.lower()
    check_size(path, streamed=prose or suffix in (".xlsx", *_JSON))
    if suffix in _JSON:
        rows = _json_rows(path)
        return Sheet(path, next(rows, None), rows, roles, named)
    read = partial(_workbook_rows if suffix == ".xlsx" else _text_rows, path, prose)
    delimiters = [""] if suffix == ".xlsx" else [*"\t;,"]
    heads = {one: list(islice(read(one), _TITLE_ROWS)) for one in delimiters}
    typed = suffix not in SHEETS
    strict = typed and not prose and named.keys().isdisjoint(roles)
    candidates = [
        (rank, delimiter, i)
        for delimiter, head in heads.items()
        for i in range(len(head))
        if (rank := _header_rank(head, i, _with_named(roles, named), typed, strict))
    ]
    if candidates:
        _, delimiter, i = max(candidates, key=lambda candidate: candidate[0])
        return Sheet(path, heads[delimiter][i], islice(read(delimiter), i + 1, None), roles, named)
    delimiter = max(heads, key=lambda one: sum(row.width > 1 for row in heads[one]))
    return Sheet(path, None, read("" if prose and typed else delimiter), roles, named)


def rows_of(path: Path, numbered: Iterable[tuple[int, Iterable[Any]]]) -> Iterator[Row]:
    """The rows that are not empty, of a format that needs no splitting into cells."""
    rows = (_row(path, number, values) for number, values in numbered)
    return (row for row in rows if row.cells)


def read_text(path: Path, longest: int = limits.FILE_BYTES) -> Iterator[tuple[int, str]]:
    """Each line of a text file, with its number."""
    with opening(path), path.open(encoding="utf-8-sig", errors="surrogateescape") as stream:
        for number, line in enumerate(iter(lambda: stream.readline(longest + 2), ""), 1):
            line = line.removesuffix("\n")
            if len(line) > longest or _NOT_TEXT.search(line):
                where = f"{path}, line {number}"
                limits.at_most(longest, len(line), "characters", where, "split it")
                raise InputError(f"{where}: not UTF-8 text: save the file as UTF-8 text or CSV")
            yield number, line


def check_size(path: Path, streamed: bool = False) -> None:
    with opening(path):
        limits.small(path, limits.TEXT_BYTES if streamed else limits.FILE_BYTES)
        if not streamed:
            lines = path.read_bytes().count(b"\n")
            limits.at_most(limits.LINES, lines, "lines", path, "give a shorter file")


@contextmanager
def opening(path: Path, remedy: str = "give the path of a text file") -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}: {remedy}") from error


def visible(folder: Path) -> list[Path]:
    """What a user put in a folder. Excel keeps a file "~$name" beside a workbook that is open."""
    with opening(folder, "give the path of a folder"):
        paths = sorted(folder.iterdir(), key=lambda path: path.name)
    clutter = re.compile(r"\.|~\$|readme\.md$|thumbs\.db$", re.IGNORECASE)
    return [path for path in paths if not clutter.match(path.name)]


def clean(text: str) -> str:
    """With composed accents, single spaces and no invisible characters."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def tidy(entry: str) -> str:
    """A word or phrase as a model should read it: "bus_driver" is "bus driver"."""
    return re.sub(r"(?<=[^\W_])_(?=[^\W_])", " ", clean(entry))


def _advice(role: str) -> str:
    return f"give --column {role}=NAME a name from its header"


def _key(name: str) -> str:
    return clean(tidy(name[:200]).casefold().replace("-", " "))


def _is_named(name: str, role: str) -> bool:
    return _key(name) in (role, f"{role}s")


def _matches(cells: dict[int, str], patterns: Iterable[str]) -> list[int]:
    """In the order of the patterns, so that the file's order makes no difference."""
    keys = {column: _key(cell) for column, cell in cells.items()}
    found = (c for pattern in patterns for c, key in keys.items() if re.fullmatch(pattern, key))
    return list(dict.fromkeys(found))


def _with_named(roles: Roles, named: Named) -> Roles:
    """A column that the user gave to one role is taken for no other."""
    given = {r: [re.escape(_key(name)) for name in named[r]] for r in roles if r in named}
    taken = "".join(f"(?!{name}$)" for name in chain(*given.values()))
    remark = r"( ?\(.*\))?"  # as in "Gender (stated)"
    usual = {role: [f"{taken}({one}){remark}" for one in some] for role, some in roles.items()}
    return usual | given


def _header_rank(head: list[Row], i: int, roles: Roles, typed: bool, strict: bool) -> tuple:
    """How well a row serves as the header. Nothing, if it cannot be one.

    A `typed` line may be a sentence. If `strict`, a lone word such as "term" is an entry.
    """
    row = head[i]
    several = len(row.cells) > 1
    if not roles:
        return (sum(len(other.cells) > 1 for other in head), -row.number) if several else ()
    if not _matches(row.cells, next(iter(roles.values()))):
        return ()
    known = _matches(row.cells, chain(*roles.values()))
    exact = any(_is_named(row.cells[column], role) for column in known for role in roles)
    sentence = typed and ", " in row.text and any(" " in cell for cell in row.cells.values())
    entry = strict and not several and not exact
    if len(known) == 1 and (sentence or entry or (i and not _are_titles(head[:i], row))):
        return ()
    return len(known), len(row.cells), exact, -row.number


def _are_titles(above: list[Row], row: Row) -> bool:
    """A gap sets titles off from the header, or their width, or their capitals."""
    gap = row.number > above[-1].number + above[-1].text.count("\n") + 1
    if len(row.cells) > 1:
        return gap or all(len(title.cells) < len(row.cells) for title in above)
    single = len(above) == 1 and not (above[0].first.istitle() and row.first.istitle())
    return (gap or single) and not any(title.first[0].islower() for title in above)


def _row(path: Path, number: int, values: Iterable[Any], text: str = "", fault: str = "") -> Row:
    texts = ["" if value is None else str(value).strip() for value in values]
    cells = {column: cell for column, cell in enumerate(texts) if cell}
    return Row(path, number, cells, len(texts), text, fault)


def _text_rows(path: Path, prose: bool, delimiter: str) -> Iterator[Row]:
    """With no delimiter, each line is one cell."""
    start = "".join(line[:200] for _, line in islice(read_text(path), _TITLE_ROWS))
    if re.match(r'\s*(\[[\s\[]*["{]|\{\s*")', start):
        raise InputError(f"{path}, line 1: this is JSON: end its name in .json, or save it as CSV")
    csv.field_size_limit(limits.DOCUMENT_CHARACTERS)
    tabbed = delimiter == "\t" and path.suffix.lower() != ".csv"
    lines: dict[int, str] = {}  # of the row that is being read

    def data() -> Iterator[str]:
        longest = limits.DOCUMENT_CHARACTERS if prose else limits.ROW_CHARACTERS
        for number, line in read_text(path, longest):
            if lines or not (_NOT_DATA.match(line) or (not prose and _COMMENT.match(line))):
                lines[number] = line
                yield line.rstrip(" ") + "\n"

    def unquoted(number: int, line: str) -> Row:
        """As in GLUE's files, a quote between tabs may be just text."""
        sound = tabbed and (prose or line.count('"') % 2 == 0)
        fault = "" if sound else "an open quote: check its quotes"
        return _row(path, number, line.split(delimiter), line, fault)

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
        if cells and not _wrongly_joined(list(lines.values()), cells, delimiter):
            rows = [_row(path, min(lines), cells, "\n".join(lines.values()))]
        else:
            rows = [unquoted(number, line) for number, line in lines.items()]
        lines.clear()
        yield from (row for row in rows if row.cells)


def _wrongly_joined(lines: list[str], cells: list[str], delimiter: str) -> bool:
    """Whether two stray quotes have made one row of lines that each have all their delimiters."""
    if len(lines) == 1 or len(cells) == 1:
        return False
    if delimiter != "\t" and (len(cells) == 2 or "\n" in cells[-1]):  # too like a text's commas
        return False
    return all(len(re.split(f"{delimiter}(?! )", line)) == len(cells) for line in lines)


def _workbook_rows(path: Path, prose: bool, _delimiter: str) -> Iterator[Row]:
    """Of the one visible sheet that is not empty."""
    from openpyxl import load_workbook  # slow to import, and most projects have no workbook

    def rows(sheet: Any) -> Iterator[Row]:
        sheet.reset_dimensions()  # some programs state a wrong size
        for row in rows_of(path, enumerate(sheet.values, 1)):
            if prose or not _COMMENT.match("\t".join(row.cells.values())):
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
            yield from chain.from_iterable(map(rows, sheets))
    except (BadZipFile, KeyError, OSError, SyntaxError) as error:
        raise InputError(f"{path}: {first_line(error)}: give an Excel workbook") from error


def _json_rows(path: Path) -> Iterator[Row]:
    """A header of all the objects' keys, and then their values."""
    keys: dict[str, str] = {}
    for _, record in _json_objects(path):
        keys |= {key.casefold(): key for key in record}
        limits.at_most(limits.GROUPS, len(keys), "keys", path, "write an object for each row")
    yield from rows_of(path, [(1, keys.values())])
    for number, record in _json_objects(path):
        values = {key.casefold(): value for key, value in record.items()}
        yield from rows_of(path, [(number, map(values.get, keys))])


def _json_objects(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """One object a line, or one array of them, which cannot be streamed."""
    with opening(path), path.open(encoding="utf-8-sig", errors="replace") as stream:
        array = stream.read(1000).lstrip().startswith("[")
    number = 1
    try:
        if array:
            check_size(path)
            records = json.loads("\n".join(line for _, line in read_text(path)))
            yield from enumerate(({**record} for record in records), 1)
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
