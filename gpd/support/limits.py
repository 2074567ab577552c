"""The largest inputs that gpd takes. Each is far above real use, and checked before the work."""

from pathlib import Path

from gpd.support import InputError

FILE_BYTES = 100_000_000  # of a file that is read whole
TEXT_BYTES = 2_000_000_000  # a user's text, which is read as a stream
DOCUMENT_CHARACTERS = 1_000_000  # of one document in it
LINES = 1_000_000  # of a file
ROW_CHARACTERS = 50_000  # of a list or table: a spreadsheet may add 16,384 empty cells
PHRASE_CHARACTERS = 1_000
CANDIDATES = 1_000_000  # link phrases of all topics
PHRASES = 100_000  # that skip the filter
AUDITED = 1_200_000  # phrases: a project's links, and the pool
GROUPS = 1_000  # columns of an attribute's table
ENTRIES = 200_000  # cells of that table
PAGE_SIZE = 20_000_000  # once decompressed. MediaWiki stores no page over 2 MB


def at_most(limit: int, count: int, unit: str, where: object, remedy: str) -> None:
    if count > limit:
        raise InputError(f"{where}: over the limit of {limit:,} {unit}: {remedy}")


def small(path: Path, limit: int = FILE_BYTES) -> Path:
    """The path, if its file may be read whole."""
    at_most(limit, path.stat().st_size, "bytes", path, "give a smaller file")
    return path
