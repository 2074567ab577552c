"""For a classifier: give the words that differ only in their group one and the same embedding."""

from collections.abc import Sequence
from itertools import chain

import torch
from torch import Tensor
from torch.nn import functional as F

_MANY = 12  # so many names are a sort of their own, and so many short rows are one list of names
_NEAR = 0.7  # a member's cosine to the centre of its sort, as a share of the usual one


def sorts_of_name(
    embeddings: Tensor, rows: Sequence[set[int]], eligible: Tensor
) -> list[list[int]]:
    """The tokens of each sort, such as countries or first names.

    A large sort gains the `eligible` tokens that are near it, and loses those of its own that
    mostly mean something else, such as "precious".
    """
    short = [row for row in rows if len(row) < _MANY]
    sorts = [row for row in rows if len(row) >= _MANY]
    sorts, short = ([*sorts, set().union(*short)], []) if len(short) >= _MANY else (sorts, short)
    if not (large := [sorted(some) for some in sorts if some]):
        return list(map(sorted, short))
    centred = embeddings - embeddings.mean(0)
    frequency = torch.linalg.eigh(centred.T @ centred).eigenvectors[:, -1:]  # the main direction
    units = F.normalize(centred - centred @ frequency @ frequency.T, dim=1)
    cosines = units @ torch.stack([units[some].mean(0) for some in large]).T
    usual = torch.stack([cosines[some, i].median() for i, some in enumerate(large)])
    near, sort = (cosines / usual).max(1)
    taken = eligible.index_fill(0, torch.tensor([*chain(*large)], device=near.device), True) & (
        near >= _NEAR
    )
    return [
        *map(sorted, short),
        *((taken & (sort == i)).nonzero()[:, 0].tolist() for i in range(len(large))),
    ]


@torch.no_grad()
def merge(embeddings: Tensor, sets: Sequence[Sequence[int]]) -> None:
    """In place. A token that is in several sets stays with the first."""
    means = [embeddings[list(some)].mean(0) for some in sets]
    for some, mean in reversed([*zip(sets, means, strict=True)]):
        embeddings[list(some)] = mean
