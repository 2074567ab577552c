"""How much longer each reader takes on ten times the input."""

import bz2
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from timeit import repeat

import pandas as pd

from gpd.inputs.attributes import read_attributes
from gpd.inputs.links import COLUMNS, read_pages
from gpd.inputs.lists import read_list
from gpd.models.tokens import Tokens
from gpd.phrases import sift

_ENTRIES = 5_000  # of the smaller input
_PAGE = "<page><title>P{0}</title><revision><text>[[link {0}]]</text></revision></page>"


def ratios(tokens: Tokens) -> dict[str, float]:
    def sifted(path: Path) -> object:
        return sift(tokens, pd.DataFrame(columns=COLUMNS), {"own": read_list(path)}, 3)

    def pages(path: Path) -> object:
        return list(read_pages(path))

    kinds: dict[str, tuple[Callable[[Path], object], str, str]] = {  # reader, frame and entry
        "list.txt": (read_list, "{}", "phrase {0}\n"),
        "sifted.txt": (sifted, "{}", "phrase {0}\n"),
        "table.csv": (read_attributes, "a,b\n{}", "he {0},she {0}\n"),
        "page.wikitext": (pages, "{}", "Some [[link {0}]] here.\n\n"),
        "page.html": (pages, "<body>{}</body>", '<p><a href="/wiki/L{0}">link {0}</a></p>'),
        "dump.xml.bz2": (pages, "<mediawiki>{}</mediawiki>", _PAGE),
    }
    with TemporaryDirectory() as folder:
        return {
            name: _seconds(Path(folder, name), 10 * _ENTRIES, *kind)
            / _seconds(Path(folder, name), _ENTRIES, *kind)
            for name, kind in kinds.items()
        }


def _seconds(
    path: Path, count: int, read: Callable[[Path], object], frame: str, entry: str
) -> float:
    data = frame.format("".join(map(entry.format, range(count)))).encode()
    path.write_bytes(bz2.compress(data) if path.suffix == ".bz2" else data)
    return min(repeat(lambda: read(path), number=1, repeat=2))
