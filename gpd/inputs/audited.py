"""An audit's `phrases.tsv`, after a user has been through it."""

from pathlib import Path

import pandas as pd

from gpd.inputs.rows import read_rows
from gpd.support.errors import InputError
from gpd.support.files import unguarded

_TITLE_ROWS = 5
_YES, _STRUCK = ("yes", "y", "true", "1"), ("strike", "struck")
_NO = ("no", "n", "false", "0", "", "name", "definition")


def read_audited(path: Path) -> pd.DataFrame | None:
    """Its phrases and findings. Nothing, if the file has no such columns."""
    rows = read_rows(path)
    for start, header in enumerate(rows[:_TITLE_ROWS], 1):
        columns = {cell.lower(): column for column, cell in header.cells.items()}
        if {"phrase", "finding"} <= columns.keys():
            names = ["phrase", "finding"]
            cells = ([row.cells.get(columns[name], "") for name in names] for row in rows[start:])
            return pd.DataFrame([(unguarded(p), f) for p, f in cells if p], columns=names)
    return None


def findings_in(table: pd.DataFrame) -> tuple[list[str], list[str]]:
    """The phrases to train on, and those that are struck, under any attribute."""
    marks = table.finding.fillna("").astype(str).str.strip().str.lower()
    for row in table[~marks.isin([*_YES, *_STRUCK, *_NO])].itertuples():
        raise InputError(
            f"the finding of {row.phrase!r} is {row.finding!r}: write yes, no or strike"
        )
    struck = table.phrase[marks.isin(_STRUCK)]
    found = table.phrase[marks.isin(_YES) & ~table.phrase.isin(struck)]
    return list(found.unique()), list(struck.unique())
