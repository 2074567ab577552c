"""The labels of a user's rows, as the right answers of a classifier's head."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from gpd.models.kinds import Head
from gpd.support.errors import InputError

_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


def truth(path: Path, rows: pd.DataFrame, head: Head) -> np.ndarray:
    """[row, label]: 1 or 0, or NaN where the file does not say.

    It says so in a column for each label, or else in the column `label`.
    """
    names = [label.casefold() for label in head.labels]
    cells = rows.label.str.casefold()
    own = {name: rows[f"label:{name}"] for name in names if f"label:{name}" in rows}
    if own and not (head.exclusive and cells.ne("").any()):
        found = {name: _yes_or_no(path, name, column) for name, column in own.items()}
        return pd.DataFrame(found).reindex(columns=names).to_numpy(float)
    if len(names) == 1:
        return _yes_or_no(path, names[0], cells.replace(names[0], "1")).to_numpy()[:, None]
    return _named(path, cells, head)


def _yes_or_no(path: Path, name: str, cells: pd.Series) -> pd.Series:
    """A share of votes counts from a half."""
    numbers = pd.to_numeric(cells.str.casefold().replace(_WORDS), errors="coerce")
    for cell in cells[cells.ne("") & ~numbers.between(0, 1)]:
        raise InputError(f"{path}: {cell[:30]!r} does not say if a text is {name}: write 1 or 0")
    return numbers.ge(0.5).astype(float).mask(numbers.isna())


def _named(path: Path, cells: pd.Series, head: Head) -> np.ndarray:
    """By name or by number. For a multi-label head, a cell lists all that hold, or none."""
    count = len(head.labels)
    numbers = {form: i for i in range(count) for form in (f"{i}", f"{i}.0")}
    numbers |= {label.casefold(): i for i, label in enumerate(head.labels)}
    filled = set(cells) - {""}
    if not head.exclusive and filled and filled <= {"0", "1", "0.0", "1.0", *_WORDS}:
        raise InputError(
            f"{path}: its labels say yes or no, but not to which of the model's: "
            f"give their column the name of one, such as {head.labels[0]}"
        )
    found = np.zeros((len(cells), count))
    for row, cell in enumerate(cells):
        whole = head.exclusive or cell in numbers
        parts = [cell] if whole else [part.strip("[]'\" ") for part in re.split("[,;|]", cell)]
        for label in filter(None, parts):
            if label not in numbers:
                raise InputError(
                    f"{path}: the model has no label {label[:30]!r}: "
                    f"use {', '.join(head.labels[:30])}, or their numbers from 0"
                )
            found[row, numbers[label]] = 1
    if head.exclusive or not filled:
        found[cells.eq("").to_numpy()] = np.nan
    return found
