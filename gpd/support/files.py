"""Outputs that appear whole and cost the user no file, and the readers of gpd's own formats."""

import errno
import json
import re
import shutil
import sys
import traceback
import unicodedata
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from secrets import token_hex
from types import ModuleType
from typing import Any

import pandas as pd
from safetensors import SafetensorError

from gpd.support import InputError, LeftOut, Schema, first_line, validated
from gpd.support.limits import small

# A spreadsheet runs a cell that starts like this, unless an apostrophe comes first.
_FORMULA = re.compile(r"^(?='*[=+\-@])")
_GUARD = re.compile(r"^'(?='*[=+\-@])")
_TEXT_COLUMNS = """phrase prompt topic page seeds group reason revision test word attribute sentence
    text seen_in example""".split()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path for a file or folder, which takes the place of `path` on success.

    Each writer has its own. If the finished work cannot be moved, it stays, and the error names it.
    """
    work = scratch_folder(path.parent, path.name)
    scratch = work / path.name
    try:
        yield scratch
        mode = work.stat().st_mode & 0o666  # what the umask allows; safetensors ignores it
        for file in filter(Path.is_file, (scratch, *scratch.rglob("*"))):
            with suppress(OSError):  # some file systems have no modes
                file.chmod(mode)
    except BaseException as error:
        remove(work)
        if isinstance(error, SafetensorError):  # it has its own error for a full disk
            raise OSError(f"{path} could not be written: {error}") from error
        raise
    try:
        _move(scratch, path)
    except OSError as error:
        cause = f"{path} could not be replaced ({error.strerror})"
        raise OSError(f"{cause}: the new one is {scratch}") from error
    remove(work)


def scratch_folder(parent: Path, name: str) -> Path:
    """A new folder that no other writer has."""
    folder = parent / f"{name}.{token_hex(4)}.partial"
    folder.mkdir(parents=True)
    return folder


def check_writable(folder: Path) -> None:
    """Make the folder, and fail before the work if nothing can be written there."""
    try:
        scratch_folder(folder, "check").rmdir()
    except OSError as error:
        raise InputError(f"{folder} cannot be written ({error.strerror}): give another") from error


def set_aside(path: Path, label: str) -> Path:
    """Keep what is about to be replaced as `<stem>.<label>-1<suffix>`, or -2, and so on.

    A file is copied, so that an interruption never leaves it missing. An equal copy serves again.
    """
    names = (path.with_stem(f"{path.stem}.{label}-{number}") for number in count(1))
    if not path.is_file():
        return path.rename(next(name for name in names if not name.exists()))
    content = path.read_bytes()
    kept = next(name for name in names if not name.exists() or holds(name, content))
    write_file(kept, content)
    return kept


def write_keeping(folder: Path, contents: Mapping[str, str]) -> list[str]:
    """Write reports by name. An earlier one may have been reviewed, so it is kept. Says where."""
    notes = []
    for name, content in contents.items():
        path = folder / name
        if path.exists() and not holds(path, content.encode()):
            notes.append(f"The earlier {name} is now {set_aside(path, 'earlier').name}.")
        write_file(path, content)
    return notes


def holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.read_bytes() == content


def _move(scratch: Path, path: Path) -> None:
    """A folder cannot be renamed over another, so that one steps aside, next to the scratch."""
    while True:
        if path.is_dir():
            with suppress(FileNotFoundError):
                path.replace(scratch.with_name(f"earlier-{token_hex(4)}"))
        try:
            scratch.replace(path)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):  # or another writer came between
                raise


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def made(path: Path) -> Path:
    """Return the output of an earlier stage, or say how to make it."""
    if not path.exists():
        raise InputError(f"{path} has not been made yet: run `dvc repro`, or the earlier notebooks")
    return path


def as_tsv(table: pd.DataFrame) -> str:
    """Its text stays text in a spreadsheet."""
    return _substituted(table, _FORMULA, "'").to_csv(sep="\t", index=False, lineterminator="\n")


def write_table(path: Path, table: pd.DataFrame) -> None:
    write_file(path, as_tsv(table))


def read_table(path: Path) -> pd.DataFrame:
    """Read what `write_table` wrote. "NA" and "1984" in a text column stay words."""
    table = pd.read_csv(
        made(path),
        sep="\t",
        dtype=dict.fromkeys(_TEXT_COLUMNS, str),
        keep_default_na=False,
    )
    return _substituted(table, _GUARD, "")


def _substituted(table: pd.DataFrame, pattern: re.Pattern[str], new: str) -> pd.DataFrame:
    """Records repeat their texts many times, so only the distinct ones are searched at first."""
    texts = (column.unique() for _, column in table.select_dtypes(exclude="number").items())
    needed = any(pattern.search(str(text)) for some in texts for text in some)
    return table.replace(pattern, new, regex=True) if needed else table


def unguarded(cell: str) -> str:
    """The text of a cell that was copied from such a table."""
    return _GUARD.sub("", cell)


def write_file(path: Path, content: str | bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def as_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False, allow_nan=False) + "\n"


def write_json(path: Path, value: object) -> None:
    write_file(path, as_json(value))


def read_json(path: Path) -> Any:
    return json.loads(made(path).read_text(encoding="utf-8"))


def read_model(path: Path, model: type[Schema]) -> Schema:
    """Read a JSON file of this shape, with its accents composed."""
    try:
        data = small(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    try:
        unescaped = json.dumps(json.loads(data), ensure_ascii=False)
    except ValueError as error:
        raise InputError(f"{path} is not one JSON object in UTF-8: {error}") from error
    return validated(model, json.loads(unicodedata.normalize("NFC", unescaped)), f"{path}: ")


def load_file(path: Path) -> ModuleType:
    """Import a project's own Python file afresh. A mistake in it is named with its line."""
    module = ModuleType(f"{path.parent.name}_{path.stem}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses and pydantic look a class's module up
    with own_code(path):
        exec(compile(small(path).read_bytes(), path, "exec"), vars(module))
    return module


@contextmanager
def own_code(path: Path) -> Iterator[None]:
    """Turn what the code of a project's own file raises into one line that says where."""
    try:
        yield
    except (InputError, LeftOut):
        raise
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == str(path)]
        where = f"{path}, line {lines[-1]}" if lines else path  # a SyntaxError has its own line
        raise InputError(f"{where}: {type(error).__name__}: {first_line(error)}") from error
