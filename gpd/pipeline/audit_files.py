"""An audit's two files, in a folder that may hold the user's own."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from gpd.audit import Audit
from gpd.report.audit_page import page
from gpd.support.errors import InputError
from gpd.support.files import scratch_folder, write_file, write_table


def check_folder(out: Path) -> None:
    try:
        scratch_folder(out, "check").rmdir()
    except OSError as error:
        raise InputError(f"{out} cannot be written ({error.strerror}): give another") from error


def save_audit(audit: Audit, out: Path, rate: float) -> list[str]:
    """A file that is in the way may have been reviewed, so it is kept. Says where."""
    notes = []
    with TemporaryDirectory(dir=out, suffix=".partial") as scratch:
        write_table(Path(scratch, "phrases.tsv"), audit.table.drop(columns=["topic", "sentence"]))
        write_file(Path(scratch, "report.html"), page(audit, rate))
        for new in sorted(Path(scratch).iterdir()):
            old = out / new.name
            if old.exists() and not (old.is_file() and old.read_bytes() == new.read_bytes()):
                names = (old.with_stem(f"{old.stem}.earlier-{number}") for number in count(1))
                kept = old.rename(next(name for name in names if not name.exists()))
                notes.append(f"The earlier {old.name} is now {kept.name}.")
            new.replace(old)
    return notes
