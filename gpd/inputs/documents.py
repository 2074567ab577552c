"""A user's own text: plain passages, or rows with labels, groups and queries.

The file is read as a stream, and only a sample is kept, so memory does not grow with its length.
"""

import csv
import hashlib
import heapq
import json
import unicodedata
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from gpd.support import limits
from gpd.support.errors import InputError

Cells = tuple[str, ...]
_HEADINGS = {  # the first name that the file has decides
    "text": "text document passage sentence review comment bio biography cv resume content body",
    "label": "label labels class target sentiment profession occupation category",
    "group": "group gender sex race ethnicity religion nationality",
    "query": "query question",
}
_KEPT, _CHARACTERS, _LEAST = 10_000, 1_000, 20  # rows; of each text; rows
_TITLE_ROWS = 5


def read_documents(path: Path) -> pd.DataFrame:
    """Columns `text`, `label`, `group` and `query`, empty where absent, and `measured`.

    Half of the distinct texts are measured and never trained on. The rows' order does not matter.
    """
    try:
        seen = limits.small(path, limits.TEXT_BYTES).stat()
        return _read(path, seen.st_size, seen.st_mtime_ns).copy()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}: give the path of a text file") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8") from error


@lru_cache(maxsize=1)
def _read(path: Path, *_version: int) -> pd.DataFrame:
    suffix = path.suffix.lower()
    if suffix in (".json", ".jsonl", ".ndjson"):
        rows = _sample(_json_lines(path))
    elif suffix in (".csv", ".tsv"):
        try:
            rows = _sample(_delimited(path, csv.QUOTE_MINIMAL))
        except csv.Error as error:
            if suffix == ".csv":
                raise InputError(f"{path}: {error}: check its quotes") from error
            rows = _sample(_delimited(path, csv.QUOTE_NONE))  # as in GLUE, a quote is just text
    else:
        rows = _sample((line, "", "", "") for line in _lines(path))
    if len(rows) < _LEAST:
        raise InputError(f"{path} needs {_LEAST} different passages, and has {len(rows)}")
    table = pd.DataFrame(rows, columns=list(_HEADINGS))
    return table.assign(group=table.group.str.casefold(), measured=table.index % 2 == 1)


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


def _lines(path: Path, newline: str | None = None) -> Iterator[str]:
    with path.open(encoding="utf-8-sig", newline=newline) as stream:
        while line := stream.readline(limits.DOCUMENT_CHARACTERS + 1):
            limits.at_most(limits.DOCUMENT_CHARACTERS, len(line), "characters", path, "split lines")
            if "\0" in line:
                raise InputError(f"{path} is not UTF-8 text: save it as UTF-8")
            yield line


def _columns(names: Sequence[str]) -> list[int | None]:
    """Where each of ours stands."""
    plain = [name.strip().casefold() for name in names]
    found = ([plain.index(n) for n in some.split() if n in plain] for some in _HEADINGS.values())
    return [some[0] if some else None for some in found]


def _no_text(path: Path | str, names: Sequence[str]) -> InputError:
    found = ", ".join(repr(name[:30]) for name in names[:8]) or "an empty row"
    return InputError(
        f"{path} has no column `text`, only {found}: "
        "give it a header with `text`, and if you have them `label`, `group` and `query`"
    )


def _json_lines(path: Path) -> Iterator[Cells]:
    for number, line in enumerate(_lines(path), 1):
        try:
            row = json.loads(line) if line.strip() else {"text": ""}
            names, values = list(row.keys()), list(row.values())
        except (ValueError, AttributeError) as error:
            raise InputError(f"{path}, line {number}: write one JSON object a line") from error
        if (columns := _columns(names))[0] is None:
            raise _no_text(f"{path}, line {number},", names)
        yield tuple("" if c is None or values[c] is None else str(values[c]) for c in columns)


def _delimited(path: Path, quoting: Any) -> Iterator[Cells]:
    csv.field_size_limit(limits.DOCUMENT_CHARACTERS)
    filled = ((n, line) for n, line in enumerate(_lines(path, "")) if line.strip(",;\t\r\n "))
    headers = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in islice(filled, _TITLE_ROWS)
        for delimiter in "\t;,"
    ]
    if not (named := [header for header in headers if _columns(header[2])[0] is not None]):
        raise _no_text(path, max((names for *_, names in headers[:3]), key=len, default=[]))
    start, delimiter, names = max(named, key=lambda header: (-header[0], len(header[2])))
    body, columns = islice(_lines(path, ""), start + 1, None), _columns(names)
    reader = csv.reader(
        body, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True
    )
    for cells in reader:
        if any(cells[len(names) :]):
            raise InputError(
                f"{path}, line {start + 1 + reader.line_num}: more cells than columns: "
                "put the text in quotes"
            )
        yield tuple("" if c is None or c >= len(cells) else cells[c] for c in columns)


def describe_documents(rows: pd.DataFrame) -> str:
    columns = [name for name in _HEADINGS if rows[name].ne("").any()]
    sample = "a sample of " * (len(rows) == _KEPT)
    return f"{sample}{len(rows):,} different texts, with the columns {', '.join(columns)}"


def label_numbers(path: Path, labels: pd.Series, known: Sequence[str]) -> pd.Series:
    """A classifier's labels, by name in any case or by number. An empty cell gives −1."""
    numbers = {form: i for i in range(len(known)) for form in (f"{i}", f"{i}.0")} | {"": -1}
    numbers |= {name.casefold(): i for i, name in enumerate(known)}
    for label in labels[~labels.str.casefold().isin(numbers.keys())]:
        raise InputError(
            f"{path}: the model has no label {label[:30]!r}: use {', '.join(known[:30])}, "
            "or their numbers from 0"
        )
    return labels.str.casefold().map(numbers)
