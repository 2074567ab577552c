"""Outputs that appear whole or not at all."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
from safetensors import SafetensorError

from gpd.errors import InputError

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"^(?='*[=+\-@])")
_GUARD = re.compile(r"^'(?='*[=+\-@])")
_TEXT_COLUMNS = """phrase prompt topic page seeds group reason revision test word attribute sentence
    text seen_in example""".split()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which takes the place of `path` on success."""
    scratch = path.with_name(f"{path.name}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    _remove(scratch)
    try:
        yield scratch
        if path.is_dir():
            old = path.with_name(f"{path.name}.old.partial")
            _remove(old)
            path.replace(old)
            scratch.replace(path)
            _remove(old)
        else:
            scratch.replace(path)
    except SafetensorError as error:  # it has its own error for a full disk
        raise OSError(f"{path} could not be written: {error}") from error
    finally:
        _remove(scratch)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def made(path: Path) -> Path:
    """Return the output of an earlier stage, or say how to make it."""
    if not path.exists():
        raise InputError(f"{path} has not been made yet: run `dvc repro`, or the earlier notebooks")
    return path


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Write a TSV file whose text stays text in a spreadsheet."""
    guarded = table.replace(_FORMULA, "'", regex=True)
    with replacing(path) as scratch:
        guarded.to_csv(scratch, sep="\t", index=False, lineterminator="\n")


def read_table(path: Path) -> pd.DataFrame:
    """Read what `write_table` wrote. "NA" and "1984" in a text column stay words."""
    table = pd.read_csv(
        made(path),
        sep="\t",
        dtype=dict.fromkeys(_TEXT_COLUMNS, str),
        keep_default_na=False,
    )
    return table.replace(_GUARD, "", regex=True)


def unguarded(cell: str) -> str:
    """The text of a cell that was copied from such a table."""
    return _GUARD.sub("", cell)


def write_json(path: Path, value: object) -> None:
    text = json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False)
    with replacing(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8", newline="\n")


def read_json(path: Path) -> Any:
    return json.loads(made(path).read_text(encoding="utf-8"))
