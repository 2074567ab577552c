"""The tables that gpd ships, and which of them another table is about."""

from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from gpd.inputs.attributes import Attributes, differing, read_attributes

NAMES = ("gender", "race", "religion", "age", "nationality", "orientation")
FOLDER = Path(__file__).resolve().parents[1] / "attributes"


def file_of(name: str) -> Path:
    return FOLDER / f"{name}.tsv"


@cache
def shipped(name: str) -> Attributes:
    return read_attributes(file_of(name))


def kinds(table: Attributes) -> list[str]:
    """The attributes whose groups some row sets against each other, the commonest first."""
    found = Counter[str]()
    for row in table.tuples:
        words = {word.casefold() for entry in differing(row) for word in entry}
        sides = defaultdict(set)
        for name, number, group in (place for word in words for place in _places().get(word, ())):
            sides[name, number].add(group)
        found.update({name for (name, _), groups in sides.items() if len(groups) > 1})
    return sorted(found, key=lambda name: (-found[name], name))


@cache
def _places() -> dict[str, list[tuple[str, int, int]]]:
    """Where each entry stands: attribute, row and group."""
    places = defaultdict(list)
    for name in NAMES:
        for number, row in enumerate(shipped(name).tuples):
            for group, entry in enumerate(row):
                places[entry.casefold()].append((name, number, group))
    return places
