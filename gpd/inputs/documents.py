"""Running text: a user's own passages, with labels, groups and queries, and a baseline's corpus."""

import hashlib
import heapq
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pandas as pd

from gpd.inputs import sheets
from gpd.inputs.attributes import Attributes
from gpd.inputs.lists import read_lines
from gpd.inputs.sheets import SHEETS, UNNAMED, Named, Row, Sheet, read_sheet
from gpd.inputs.swapping import Swapper
from gpd.support import InputError, limits

Cells = tuple[str, ...]
Pieces = list[str]  # text, word, text, word … text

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
LEAST = 20  # different texts, or sentences of each kind: fewer leave too little to hold out
_KEPT = 10_000  # rows of a sample, so that memory does not grow with the file
_CHARACTERS = 1_000  # of a sampled text, which is about 250 tokens
_WHOLE_CHARACTERS = 500_000_000  # of a file that is kept whole, to stay within 2 GB
_SEEN = 20  # rows that show what a column holds
_MOST = 0.75  # of those, since a few cells may be mistyped
_FLAG = re.compile(r"-1|[01]([.,]\d*)?|true|false|yes|no|x", re.IGNORECASE)
_COLUMNS = re.compile(r'\S *\t\s*\S|[,;](?![\s"”]|\d{3}\b|$)')
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DM][rs]\.)(?<!Mrs\.) (?![a-z])")
_SENTENCE_WORDS = 4  # fewer are a fragment or a heading
_SENTENCE_CHARACTERS = 400  # more are a list, or sentences that were not split


def read_documents(path: Path, named: Named = UNNAMED, whole: bool = False) -> pd.DataFrame:
    """Columns `text`, `label`, `group` and `query`, empty where absent.

    Each group column is `group:<name>`, and `group` is the first. A column of 0 and 1 may be one
    of a model's labels, and is `label:<name>`. Unless the file is read `whole`, the rows are a
    sample of its distinct texts, whatever their order, and the `measured` half is never trained on.
    """
    if whole:
        return _read(path, named, whole)
    with sheets.opening(path):
        stats = map(Path.stat, _text_files(path) if path.is_dir() else [path])
        version = hash(tuple((seen.st_size, seen.st_mtime_ns) for seen in stats))
    given = tuple((role, tuple(names)) for role, names in named.items())
    return _cached_sample(path, given, version).copy()


def describe_documents(rows: pd.DataFrame) -> str:
    sample = "a sample of " * (len(rows) == _KEPT)
    return f"{sample}{len(rows):,} different texts{rows.attrs['columns']}"


@lru_cache(maxsize=1)
def _cached_sample(path: Path, given: tuple, _version: int) -> pd.DataFrame:
    return _read(path, dict(given), whole=False)


def _read(path: Path, named: Named, whole: bool) -> pd.DataFrame:
    given = not named.keys().isdisjoint(ROLES)
    columns: dict[str, int | None] = dict.fromkeys(ROLES) | {"text": 0}
    about = ""
    rows: Iterator[Row]
    if path.is_dir():
        if given:
            raise InputError(f"{path} is a folder, and has no columns to name: give a table")
        rows = map(_file_row, _text_files(path))
        about = ", one from each file"
    else:
        sheet = read_sheet(path, ROLES, named, prose=True)
        first = list(islice(sheet.records(), _SEEN))
        rows = chain(first, sheet.records())
        if sheet.header or given:
            columns = _columns(sheet, first, named)
            about = _described(sheet.names, columns)
        elif path.suffix.lower() in SHEETS:
            rows = _lone_cells(sheet, first, rows)
        else:
            rows = _lines(first, rows)
    places = [-1 if column is None else column for column in columns.values()]
    cells = (tuple(row.cells.get(place, "") for place in places) for row in rows)
    worded = (row for row in cells if any(map(str.isalnum, row[0])))
    kept = _all(path, worded) if whole else _sample(worded)
    if len(kept) < LEAST:
        raise InputError(f"{path} needs {LEAST} different passages, and has {len(kept)}{about}")
    table = pd.DataFrame(kept, columns=list(columns))
    for name in table.filter(regex="^group"):
        table[name] = table[name].str.casefold()
    table.attrs["columns"] = about
    return table if whole else table.assign(measured=table.index % 2 == 1)


def _columns(sheet: Sheet, first: list[Row], named: Named) -> dict[str, int | None]:
    """Where each of the frame's columns stands in the file."""
    text = sheet.column("text")
    if text is None:
        raise sheet.missing("text", sheet.header or next(iter(first), None))
    names = {column: name.casefold() for column, name in sheet.names.items()}
    groups = sheet.columns("group")
    columns = {
        "text": text,
        "label": sheet.column("label"),
        "group": groups[0] if groups else None,
        "query": sheet.column("query"),
    }
    columns |= {f"group:{names[column]}": column for column in groups}
    others = [column for column in names if column not in columns.values()]
    seen = {column: [row.cells[column] for row in first if column in row.cells] for column in names}
    words = {column: len(" ".join(cells).split()) for column, cells in seen.items()}
    longer = [column for column in others if words[column] > words[text]]
    if longer and "text" not in named and names[text] != "text":
        raise sheet.unclear("text", [text, *longer])
    for column in sorted(others, key=names.__getitem__):
        flags = list(filter(_FLAG.fullmatch, seen[column]))
        if names[column] != "id" and len(flags) >= _MOST * len(seen[column]):
            columns[f"label:{names[column]}"] = column
    return columns


def _described(names: dict[int, str], columns: dict[str, int | None]) -> str:
    roles = {column: name.partition(":")[0] for name, column in columns.items()}
    roles |= {columns[name]: "0 or 1" for name in columns if name.startswith("label:")}
    found = (f"{name[:30]} ({roles.get(column, 'left out')})" for column, name in names.items())
    return f", with the columns {', '.join(islice(found, 30))}"


def _lone_cells(sheet: Sheet, first: list[Row], rows: Iterator[Row]) -> Iterator[Row]:
    """One column needs no header, unless its first cell is short enough to be one."""
    if not first or len(first[0].first.split()) < _SENTENCE_WORDS:
        raise sheet.missing("text", next(iter(first), None))
    for row in rows:
        if len(row.cells) > 1:
            raise sheet.missing("text", first[0])
        yield row._replace(cells={0: row.first})


def _lines(first: list[Row], rows: Iterator[Row]) -> Iterator[Row]:
    """Plain passages. A spreadsheet puts quotes around those that have a comma or a quote."""
    divided = [row for row in first if _COLUMNS.search(row.text)]
    padded = all("\t" in row.text.lstrip() for row in first)
    if divided and (padded or len(divided) > _MOST * len(first)):
        remedy = "give it a header with `text`, or give --column text=NAME a name from its header"
        raise divided[0].error(f"several columns: {remedy}")
    for row in rows:
        quoted = _QUOTED.fullmatch(row.first)
        if quoted and re.search('[,"]', quoted[1]):
            row.cells[0] = quoted[1].replace('""', '"')
        yield row


def _text_files(folder: Path) -> Iterator[Path]:
    for path in sheets.visible(folder):
        if path.is_dir():
            yield from () if path.is_symlink() else _text_files(path)
        elif path.suffix.lower() == ".txt":
            yield path
        else:
            raise InputError(f"{path} is not a .txt file: save it as one, or move it")


def _file_row(file: Path) -> Row:
    sheets.check_size(file)
    lines = sheets.read_text(file, limits.DOCUMENT_CHARACTERS)
    return Row(file, 1, {0: "\n".join(line for _, line in lines)})


def _all(path: Path, rows: Iterator[Cells]) -> list[Cells]:
    """The texts keep their spacing, since a model in use would see it."""
    kept = []
    size = 0
    for text, *others in rows:
        kept.append((text, *map(sheets.clean, others)))
        size += len(text)
        limits.at_most(limits.LINES, len(kept), "texts", path, "give fewer")
        limits.at_most(_WHOLE_CHARACTERS, size, "characters", path, "give fewer texts")
    return kept


def _sample(rows: Iterator[Cells]) -> list[Cells]:
    """The distinct texts with the least hashes, in the order of those."""
    kept: dict[bytes, Cells] = {}
    for row in rows:
        cells = tuple(unicodedata.normalize("NFC", " ".join(c.split()))[:_CHARACTERS] for c in row)
        key = hashlib.sha256(cells[0].casefold().encode(errors="replace")).digest()
        kept[key] = min(kept.get(key, cells), cells)
        if len(kept) == 2 * _KEPT:
            kept = dict(heapq.nsmallest(_KEPT, kept.items()))
    return [cells for _, cells in heapq.nsmallest(_KEPT, kept.items())]


def respaced(text: str) -> str:
    """Undo WikiText's spacing. Ordinary prose stays as it is."""
    return re.sub(r" @(.)@ | (?=[.,;:%)!?]|'s\b)|(?<=\() ", r"\1", text)


class Finder:
    """Finds whole entries, the longest first: as listed, in lower case or with capitals."""

    def __init__(self, entries: Iterable[str]) -> None:
        forms = {f for e in entries for f in (e, e.lower(), e[0].upper() + e[1:], e.upper())}
        choices = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
        pattern = re.compile(rf"(?<!\w)({choices})(?!\w)")
        self.cut = pattern.split
        self.finds = pattern.search


class Corpus:
    """A file of passages, as sentences. One with too few attribute words is refused."""

    def __init__(self, path: Path, attributes: Attributes) -> None:
        self.path = path
        lines = (respaced(re.sub(r"<unk> ?", "", line)) for line in read_lines(path))
        found = (s.strip() for line in lines if line[:1] != "=" for s in _SENTENCE_END.split(line))
        short = (s for s in dict.fromkeys(found) if len(s) <= _SENTENCE_CHARACTERS)
        self.sentences = [s for s in short if len(s.split()) >= _SENTENCE_WORDS]
        self.attributes = Finder(chain(*attributes.tuples))
        for i, group in enumerate(attributes.groups):
            words = Finder(row[i] for row in attributes.tuples)
            self._take(filter(words.finds, self.sentences), LEAST, f"a word for {group!r}")

    def sample(
        self,
        wanted: Finder,
        what: str,
        count: int,
        rng: np.random.Generator,
        without: Finder | None = None,
    ) -> list[Pieces]:
        """Up to `count` random sentences that have a wanted word. `what` names it in an error."""
        found = filter(wanted.finds, self._shuffled(rng))
        allowed = (s for s in found if not (without and without.finds(s)))
        return [wanted.cut(sentence) for sentence in self._take(allowed, count, what)]

    def mentioning(self, swapper: Swapper, count: int, rng: np.random.Generator) -> list[str]:
        """Up to `count` random sentences in which the swapper finds a group."""
        return self._take(filter(swapper.first, self._shuffled(rng)), count, "an attribute word")

    def _shuffled(self, rng: np.random.Generator) -> list[str]:
        return [self.sentences[i] for i in rng.permutation(len(self.sentences))]

    def _take(self, sentences: Iterator[str], count: int, what: str) -> list[str]:
        if len(found := list(islice(sentences, count))) < LEAST:
            raise InputError(
                f"the corpus {self.path} has {len(found)} distinct sentence(s) with {what}, "
                f"and needs {LEAST}: set `corpus` to a longer text, one passage a line"
            )
        return found
