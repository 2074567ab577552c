"""The user's say on the phrases: `data/lexicon/review.tsv` strikes some out and adds others."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from gpd.errors import InputError
from gpd.files import unguarded
from gpd.lexicon import read_rows

FILE = Path("data/lexicon/review.tsv")


@dataclass(frozen=True)
class Review:
    strike: Sequence[str] = ()
    add: Sequence[str] = ()


def read_review(root: Path) -> Review:
    """Other columns are notes. A project without the file has no review."""
    if not (path := root / FILE).exists():
        return Review()
    (header_number, header), *body = read_rows(path) or [(1, [])]
    names = [cell.lower() for cell in header]
    if names.count("action") != 1 or names.count("phrase") != 1:
        raise InputError(f"{path}, line {header_number}: name one column action and one phrase")
    found: dict[str, list[str]] = {"strike": [], "add": []}
    actions: dict[str, str] = {}
    for number, cells in body:
        where, row = f"{path}, line {number}", dict(zip(names, cells, strict=False))
        action, phrase = row.get("action", "").lower(), unguarded(row.get("phrase", ""))
        if any(cells[len(names) :]):
            raise InputError(f"{where}: more cells than columns: put the phrase in quotes")
        if not phrase or action not in (*found, "keep", ""):
            raise InputError(f"{where}: give a phrase, and strike, add or keep as its action")
        if action in found:
            if actions.setdefault(phrase.casefold(), action) != action:
                raise InputError(f"{where}: {phrase!r} is both struck and added: keep one row")
            found[action].append(phrase)
    return Review(**found)
