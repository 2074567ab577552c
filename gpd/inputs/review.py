"""The user's say on the phrases: `data/lexicon/review.tsv` strikes some out and adds others."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpd.inputs.sheets import entry_of, read_sheet
from gpd.support.errors import InputError
from gpd.support.files import unguarded


@dataclass(frozen=True)
class Review:
    strike: Sequence[str] = ()
    add: Sequence[str] = ()


def read_review(path: Path) -> Review:
    """Other columns are notes. A project without the file has no review."""
    if not path.exists():
        return Review()
    sheet = read_sheet(path, {"phrase": ["phrase"], "action": ["action"]})
    columns = [*sheet.columns("action"), *sheet.columns("phrase")]
    if len(columns) != 2 or not sheet.columns("action"):
        number = sheet.header.number if sheet.header else 1
        raise InputError(
            f"{path}, line {number}: name one column action and one phrase, as in `action,phrase`"
        )
    found: dict[str, list[str]] = {"strike": [], "add": []}
    actions: dict[str, str] = {}
    for row in sheet.records():
        where = f"{path}, line {row.number}"
        action = row.cells.get(columns[0], "").lower()
        phrase = unguarded(entry_of(path, row, row.cells.get(columns[1], "")))
        if not phrase or action not in (*found, "keep", ""):
            raise InputError(f"{where}: give a phrase, and strike, add or keep as its action")
        if action in found:
            if actions.setdefault(phrase.casefold(), action) != action:
                raise InputError(f"{where}: {phrase!r} is both struck and added: keep one row")
            found[action].append(phrase)
    return Review(**found)
