"""Check on the edited model that the groups are treated alike, to rounding."""

from typing import Any

import torch
from torch import Tensor

from gpd.methods.extended.channel import Channel
from gpd.methods.extended.merging import GroupWords
from gpd.models.batch import table

_TOLERANCE = 1e-4  # as a share of the largest output, or of 1
_ROWS, _GROUPS = 3, 4  # that are tried of each attribute


@torch.no_grad()
def verify(lm: Any, words: GroupWords, channel: Channel) -> float:
    """Returns the largest deviation, or refuses the model."""
    errors = [0.0]
    for rows in _rows(lm, words):
        for row in rows[:_ROWS]:
            found = _outputs(lm, [f"1 {word} 2 {word}." for word in row[:_GROUPS]])
            blind = channel.blind(found)
            errors.append(_deviation(blind, blind[:1]))
    plain = _outputs(lm, ["1 2 3."])
    for part in channel.parts(plain.shape[-1]):
        errors.append(_deviation(plain[..., part], plain[..., part[:1]]))
    if not (error := float(torch.tensor(errors).max())) <= _TOLERANCE:
        raise channel.refusal(f"a swap of merged words still moves its outputs by {error:.1g}")
    return error


def _rows(lm: Any, words: GroupWords) -> list[list[list[str]]]:
    """For each attribute, the exact rows, as they are spelt within a sentence."""
    found: dict[int, list[list[str]]] = {}
    approximate = set(words.approximate)
    for row in words.rows:
        spelt = list(map(lm.tokens.word, row))
        if approximate.isdisjoint(row) and lm.tokens.inner(spelt) == [(token,) for token in row]:
            found.setdefault(words.groups.get(row[0], [-1])[0], []).append(spelt)
    return list(found.values())


def _outputs(lm: Any, texts: list[str]) -> Tensor:
    """A reranker's query is swapped with its text."""
    if lm.kind == "masked":
        return lm.read(table(lm.tokens.sentences(texts)))[1]
    return lm.outputs([(text * (lm.kind == "reranker"), text) for text in texts])


def _deviation(found: Tensor, wanted: Tensor) -> float:
    return float((found - wanted).abs().max() / wanted.abs().max().clamp_min(1))
