"""Lists of phrases, the user's review of them, and the words that prompts are made of."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

import pandas as pd

from gpd.inputs import sheets
from gpd.inputs.sheets import SHEETS, UNNAMED, Named, Row, Sheet, read_sheet
from gpd.models.tokens import Ids, Tokens
from gpd.settings import SearchSettings
from gpd.support import InputError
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


@dataclass(frozen=True)
class Review:
    strike: Sequence[str] = ()
    add: Sequence[str] = ()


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
    sheet = _file_sheet(source, named) if isinstance(source, Path) else _frame_sheet(source, named)
    if not sheet.header and "phrase" in named:
        raise sheet.missing("phrase", next(sheet.rows, None))
    if any(column > 0 for column in sheet.names):
        phrases = _from_columns(sheet, named)
    else:
        phrases = Phrases(_without_bullets(_whole_lines(list(sheet.rows))), sheet.names.get(0, ""))
    if not phrases.entries and not may_be_empty:
        raise InputError(f"{sheet.path} has no entries: write one word or phrase a line")
    return phrases


def list_files(folder: Path) -> dict[str, Path]:
    """Each list in a folder, under its file's name without the suffix."""
    files: dict[str, Path] = {}
    for path in sorted(sheets.visible(folder), key=lambda path: path.stem):
        if path.suffix.lower() not in (".txt", *SHEETS):
            remedy = "save it as .txt, .csv, .tsv or .xlsx, or move it"
            raise InputError(f"{path} is not a word list: {remedy}")
        name = unicodedata.normalize("NFC", path.stem)
        if files.setdefault(name, path) != path:
            raise InputError(f"{path} is a second list named {name!r}: rename or remove one")
    return files


def read_lists(folder: Path) -> dict[str, list[str]]:
    """Of an audit's table, the findings."""
    lists = {name: read_phrases(path) for name, path in list_files(folder).items()}
    return {name: list(p.entries if p.found is None else p.found) for name, p in lists.items()}


def read_review(path: Path) -> Review:
    """Phrases to strike out or add. Other columns are notes, and the file is optional."""
    if not path.exists():
        return Review()
    sheet = read_sheet(path, {"phrase": ["phrase"], "action": ["action"]})
    columns = [*sheet.columns("action"), *sheet.columns("phrase")]
    if len(columns) != 2 or not sheet.columns("action"):
        header = sheet.header or Row(path, 1, {})
        raise header.error("name one column action and one phrase, as in `action,phrase`")
    found: dict[str, list[str]] = {"strike": [], "add": []}
    actions: dict[str, str] = {}
    for row in sheet.records():
        action = row.cells.get(columns[0], "").lower()
        phrase = unguarded(row.entry(row.cells.get(columns[1], "")))
        if not phrase or action not in (*found, "keep", ""):
            raise row.error("give a phrase, and strike, add or keep as its action")
        if action in found:
            if actions.setdefault(phrase.casefold(), action) != action:
                raise row.error(f"{phrase!r} is both struck and added: keep one row")
            found[action].append(phrase)
    return Review(**found)


def vocabulary(tokens: Tokens, own: Sequence[str], settings: SearchSettings) -> list[str]:
    """The user's words, then the language's most frequent ones, all distinct to the model."""
    from wordfreq import iter_wordlist  # slow to import, and most stages do without

    for word, ids in zip(own, tokens.inner(own), strict=True):
        if len(word.split()) > 1 or not tokens.known(ids):
            raise InputError(f"search.vocabulary: {word!r} is not one word that the model can read")
    language = settings.language
    try:
        words = chain(own, filter(str.isalpha, iter_wordlist(language)))
    except (LookupError, ValueError) as error:
        raise InputError(f"search.language: there is no word list for {language!r}") from error
    size = settings.words
    found: dict[Ids, str] = {}
    while some := list(islice(words, size - len(found))):
        for word, ids in zip(some, tokens.inner(some), strict=True):
            if tokens.known(ids):
                found.setdefault(ids, word)
    if len(found) < size:
        raise InputError(f"search.words is {size}, but only {len(found)} words are to be had")
    return list(found.values())


def _frame_sheet(table: pd.DataFrame, named: Named) -> Sheet:
    header = ["phrase"] if table.shape[1] == 1 else table.columns
    values = table.astype(object).where(table.notna(), None).to_numpy()
    rows = sheets.rows_of(Path("phrases"), enumerate([header, *values]))
    return Sheet(Path("phrases"), next(rows, None), rows, ROLES | {"phrase": ["phrases?"]}, named)


def _file_sheet(path: Path, named: Named) -> Sheet:
    """A heading may also be pandas' `0`, or in a spreadsheet the only entry with a capital."""
    sheet = read_sheet(path, ROLES, named)
    if sheet.header or "phrase" in named:
        return sheet
    rows = list(sheet.rows)
    first, *rest = [row.first for row in rows] or [""]
    capital = len(rest) > 1 and first[0].isupper() and all(map(str.islower, rest))
    if (first == "0" or (capital and path.suffix.lower() in SHEETS)) and len(rows[0].cells) == 1:
        return Sheet(path, rows[0], iter(rows[1:]), ROLES, {"phrase": [first]})
    return Sheet(path, None, iter(rows), ROLES, named)


def _from_columns(sheet: Sheet, named: Named) -> Phrases:
    names = sheet.names
    column = sheet.column("phrase")
    # A heading such as `topic` counts only in the first column.
    sure = column is not None and (column == min(names) or "phrase" in names[column].lower())
    if column is None or not (sure or "phrase" in named):
        raise sheet.unclear("phrase", list(names)[:8])
    rows = [row for row in sheet.records() if column in row.cells]
    entries = [unguarded(row.entry(row.cells[column])) for row in rows]
    about = sheet.column("attribute")
    finding = sheet.column("finding")
    if finding is None:
        if "finding" not in named:
            _check_unmarked(sheet, rows, names.keys() - {column})
        return Phrases(_without_bullets(entries), names[column], attributes=_values(rows, about))
    marks = [row.cells.get(finding, "").lower() for row in rows]
    marked = list(zip(rows, entries, marks, strict=True))
    for row, entry, mark in marked:
        if mark not in _MARKS:
            raise row.error(f"the finding of {entry!r} is {mark!r}: write yes, no or strike")
    struck = dict.fromkeys(entry for _, entry, mark in marked if mark in _STRUCK)
    found = [(row, entry) for row, entry, mark in marked if mark in _YES and entry not in struck]
    return Phrases(
        entries=list(dict.fromkeys(entries)),
        heading=names[column],
        found=list(dict.fromkeys(entry for _, entry in found)),
        struck=list(struck),
        attributes=_values((row for row, _ in found), about),
    )


def _values(rows: Iterable[Row], column: int | None) -> list[str]:
    cells = dict.fromkeys(row.cells[column] for row in rows if column in row.cells)
    return list(dict.fromkeys(sheets.tidy(cell).lower() for cell in cells))


def _check_unmarked(sheet: Sheet, rows: list[Row], others: set[int]) -> None:
    """Another column may say that some phrases are not wanted, as an audit's `finding` did."""
    audited = {"score", "low", "high"} <= {sheet.names[column].lower() for column in others}
    columns = (set(_values(rows, column)) for column in others)
    if audited or any(some & _STRUCK or (some & _NO and some <= _MARKS) for some in columns):
        raise InputError(
            f"{sheet.path} seems to mark its phrases, but has no column `finding`: give that name "
            "to the column of yes and no, or give --column finding=NAME, or remove the column"
        )


def _whole_lines(rows: list[Row]) -> list[str]:
    """A comma now and then belongs to its phrase, as in "Washington, D.C."."""
    texts = [row.text.strip(" \t,;") for row in rows]
    commas = sum(text.count(",") + text.count(";") for text in texts if text[:1] != '"')
    table = commas > max(1, len(rows) / 2)
    padded = len(rows) > 1 and all(row.width > 1 for row in rows)  # as a spreadsheet saves them
    entries = []
    for row, text in zip(rows, texts, strict=True):
        divided = len(row.cells) > 1 and (padded or not text)
        if len(row.cells) == 1 and (not text or text[0] == text[-1] == '"'):
            text = row.first
        elif divided or (table and re.search("[,;]", text)) or _SEVERAL_CELLS.search(text):
            raise row.error(
                "several columns or entries on one line: give each entry a line of its own, in "
                "quotes if it has a comma, or add a header such as `phrase,notes` that names the "
                "column to read"
            )
        entries.append(row.entry(text))
    return entries


def _without_bullets(entries: list[str]) -> list[str]:
    numbered = all(map(_NUMBER.match, entries))
    return [(_NUMBER if numbered else _BULLET).sub("", entry) for entry in entries if entry]
