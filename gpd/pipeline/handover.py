"""Put a finished model into a folder that is the user's, and may be a mount point or the cwd."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex

from gpd.support.errors import InputError
from gpd.support.files import remove, scratch_folder


@contextmanager
def workspace(out: Path) -> Iterator[Path]:
    """A scratch folder inside `out`, which proves before any work that `out` can be written.

    It is removed in the end, unless it holds a model that was not handed over.
    """
    new = not out.exists()
    if not new and (out.is_file() or not all(map(_is_clutter, out.iterdir()))):
        raise InputError(f"{out} exists already, and is not empty: give a new or empty folder")
    try:
        work = scratch_folder(out, "gpd")
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}): give another") from error
    try:
        yield work
    except BaseException as error:
        for weights in work.rglob("model*.safetensors"):
            error.add_note(f"The trained model is kept in {weights.parent}")
            raise
        remove(work)
        with suppress(OSError):
            if new:
                out.rmdir()
        raise
    remove(work)


@contextmanager
def progress_in(out: Path) -> Iterator[Path]:
    """Where a run saves its progress, for the same call to carry on from. Success clears it."""
    yield (folder := out / "progress.partial")
    remove(folder)


def hand_over(checkpoint: Path, out: Path) -> Path:
    """Move the files into `out`, or into a new folder there if another file has taken a name.

    Returns the folder that has the model.
    """
    files = sorted(checkpoint.iterdir(), key=lambda file: file.suffix == ".safetensors")
    if any(os.path.lexists(out / file.name) for file in files):
        return checkpoint.rename(out / f"debiased-{token_hex(4)}")
    for file in files:
        file.rename(out / file.name)
    return out


def _is_clutter(path: Path) -> bool:
    return path.name in ("lost+found", ".DS_Store") or path.suffix == ".partial"
