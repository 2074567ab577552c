"""Put a finished model into a folder that is the user's, and may be a mount point or the cwd."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryFile

from gpd.models.source import side_files, whole_folder
from gpd.support import InputError
from gpd.support.files import check_writable, remove, scratch_folder, write_file

_MEGABYTE = 10**6


@contextmanager
def workspace(out: Path) -> Iterator[tuple[Path, Path]]:
    """Two folders inside `out`: for the model, and for the progress that a call carries on from.

    Success clears both, with any model that an interrupted call had finished. A model that is
    followed by an error is kept for good.
    """
    new = not out.exists()
    if not new and (out.is_file() or not all(map(_is_clutter, out.iterdir()))):
        raise InputError(f"{out} exists already, and is not empty: give a new or empty folder")
    check_writable(out)
    progress = out / "progress.partial"
    work = scratch_folder(progress, "gpd")
    try:
        yield work / "model", progress
    except BaseException as error:
        if any(work.glob("model/*.safetensors")):
            kept = work.rename(out / work.name) if isinstance(error, Exception) else work
            error.add_note(f"The trained model is kept in {kept / 'model'}")
            raise
        remove(work)
        with suppress(OSError):
            progress.rmdir()
            if new:
                out.rmdir()
        raise
    remove(progress)


@contextmanager
def room_for(source: str, out: Path) -> Iterator[None]:
    """Hold the room that the checkpoint needs, so that nothing takes it during the training."""
    folder = whole_folder(source)
    weights = [*folder.glob("model*.safetensors"), *folder.glob("[0-9]*/*.safetensors")]
    size = sum(file.stat().st_size for file in weights) + sum(map(len, side_files(folder).values()))
    megabytes = int(1.05 * size / _MEGABYTE) + 5  # with the card, and what a method adds
    refusal = f"{out} has no room for the model's {megabytes:,} MB: free some, or give another"
    if shutil.disk_usage(out).free < megabytes * _MEGABYTE:
        raise InputError(refusal)
    with TemporaryFile(dir=out, suffix=".partial", buffering=0) as held:
        try:
            held.writelines(bytes(_MEGABYTE) for _ in range(megabytes))
        except OSError as error:  # a quota, or a limit on a file's size
            raise InputError(refusal) from error
        yield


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


def write_beside(folder: Path, name: str, content: str) -> None:
    """A file of that name that came during the run is the user's, and stays."""
    write_file(folder / (f"gpd-{name}" if os.path.lexists(folder / name) else name), content)


def _is_clutter(path: Path) -> bool:
    return path.name in ("lost+found", ".DS_Store") or path.suffix == ".partial"
