"""Public data, pinned by commit and SHA-256 in `public.tsv`."""

import csv
import os
import sys
from functools import cache
from pathlib import Path

import pooch

from gpd.support import InputError, first_line

PINS = Path(__file__).resolve().parents[1] / "public.tsv"
HOST = "https://raw.githubusercontent.com"


@cache
def pins() -> dict[str, tuple[str, str, str]]:
    """A file's name in a mirror → its SHA-256, its path at the host (if any), and its terms."""
    lines = PINS.read_text(encoding="utf-8").splitlines()
    rows = csv.DictReader(lines, delimiter="\t")
    return {row["name"]: (row["sha256"], row["path"], row["terms"]) for row in rows}


@cache
def _state_terms(name: str, terms: str) -> None:
    print(f"Using {name} ({terms}).", file=sys.stderr)


def fetch(name: str, mirror: Path | None = None) -> Path:
    """A verified file. With a mirror, given here or as GPD_MIRROR, nothing is downloaded."""
    sha256, path, terms = pins()[name]
    _state_terms(name, terms)
    if folder := mirror or os.environ.get("GPD_MIRROR"):
        file = Path(folder, name)
        if not file.is_file():
            raise InputError(f"the mirror lacks {file}")
        if pooch.file_hash(file) != sha256:
            raise InputError(f"{file} is cut short or changed: its SHA-256 is not {sha256}")
        return file
    if not path:
        raise InputError(f"{name} has no pinned address: put it in a mirror folder")
    try:
        return Path(pooch.retrieve(f"{HOST}/{path}", sha256, path=pooch.os_cache("gpd")))
    except (OSError, ValueError) as error:
        raise InputError(
            f"cannot download {name}, so try again or set `mirror`: {first_line(error)}"
        ) from error
