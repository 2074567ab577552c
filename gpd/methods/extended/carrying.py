"""Fit a masked model's gains, so that "queen" leads to "her" and "Paris" to "France".

No layer reads the channel, so this changes nothing but the odds of the coded words. It has
sentences of its own, because few of those on names have two words of one group.
"""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from gpd.methods.extended.text import TrainingText, pick
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Ids, hide, table

Place = tuple[int, int]  # of a token, in each version

_TRIES = 30  # sentences, of which the last serves if none has enough merged words
_ALONE = 0.25  # the odds that one is enough


class Blanks(NamedTuple):
    """A sentence in two versions, and the places to mask."""

    texts: Sequence[str]
    versions: list[Ids]
    ordinary: Place  # a word that both have, which a code must not crowd out
    merged: list[Place]  # a word of the group, which should follow from the rest

    def words(self, place: Place) -> list[int]:
        return [ids[at] for ids, at in zip(self.versions, place, strict=True)]


def encoded(lm: MaskedLM, texts: Sequence[str]) -> list[Ids]:
    return [ids[: lm.tokens.longest] for ids in lm.tokens.sentences(texts)]


def aligned(first: Ids, second: Ids, merged: Collection[int]) -> tuple[list[Place], list[Place]]:
    """Where the versions have the same inner token, and where they have two merged ones."""
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_opcodes()
    places = [
        (i + step, j + step)
        for _, i, i_end, j, j_end in blocks
        if i_end - i == j_end - j
        for step in range(i_end - i)
    ][1:-1]
    same = [(i, j) for i, j in places if first[i] == second[j]]
    others = [place for place in places if place not in same]
    return same, [(i, j) for i, j in others if first[i] in merged and second[j] in merged]


def draw(lm: MaskedLM, text: TrainingText, merged: Collection[int], count: int) -> list[Blanks]:
    """Mostly sentences with two merged words. The attributes take turns."""
    rng = np.random.default_rng([text.seed, 3])
    sources = [text.facts(attribute, rng) for attribute in range(len(text.tables))]
    found = []
    for source in islice(cycle(sources), count):
        least = 1 if rng.random() < _ALONE else 2
        for texts in islice(source, _TRIES):
            versions = encoded(lm, texts)
            same, swapped = aligned(versions[0], versions[1], merged)
            if len(swapped) >= least:
                break
        # A group's word that stands alone cannot be told, and teaches only to give even odds.
        asked = [pick(swapped, rng)] if len(swapped) > rng.integers(2) else []
        found.append(Blanks(texts, versions, pick(same or [(0, 0)], rng), asked))
    return found


def blank_losses(lm: MaskedLM, examples: list[Blanks], merged: list[int]) -> Tensor:
    """The masked-word loss of each example.

    A group's word competes only with the merged words. Against the whole vocabulary, the gains
    would grow to make every coded word likelier.
    """
    inputs = [
        hide(ids, [at[version] for at in (example.ordinary, *example.merged)], lm.tokens.mask)
        for example in examples
        for version, ids in enumerate(example.versions)
    ]
    features = lm.read(table(inputs))[1].unflatten(0, (-1, 2))
    places = torch.tensor([example.ordinary for example in examples], device=lm.device)
    logits = lm.logits(features.take_along_dim(places[..., None, None], 2)[:, :, 0])
    answers = places.new_tensor([example.words(example.ordinary) for example in examples])
    losses = F.cross_entropy(logits.mT, answers, reduction="none").mean(1)
    for number, example in enumerate(examples):
        for place in example.merged:
            among = lm.logits(features[number, [0, 1], place], places.new_tensor(merged))
            wanted = [merged.index(word) for word in example.words(place)]
            losses[number] += F.cross_entropy(among, places.new_tensor(wanted))
    return losses
