"""What each kind of model puts out for the two versions of some examples."""

from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F
from tqdm import trange

from gpd.methods.extended.examples import Example, pick
from gpd.models.batch import table
from gpd.models.deployed import Deployed, Pair
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Ids, hide

Place = tuple[int, int]  # of a token, in each version

_AT_ONCE = 32  # examples, without gradients
_SHARPNESS = 20  # from cosines to logits, as embedding models are usually trained
_LONG = 10  # tokens, beyond which a text takes a second mask


class Outputs(NamedTuple):
    shared: Tensor  # [example, version, part, width]: what the versions should have in common
    margins: Tensor  # [example, version]: its log-odds, where its own name or group is asked for
    queries: Tensor  # [example, version, width]: an embedding model's neutral ones, or zeros

    def take(self, items: np.ndarray) -> "Outputs":
        return Outputs(*(field[items] for field in self))

    def variance(self) -> Tensor:
        """Between the examples: [part]."""
        return self.shared.mean(1).var(0).sum(-1).clamp_min(1e-12)


@torch.no_grad()
def read_all(lm: Any, examples: Sequence[Example], merged: Collection[int] = ()) -> Outputs:
    starts = trange(0, len(examples), _AT_ONCE, desc="reading", leave=False, delay=2)
    parts = [read(lm, examples[start : start + _AT_ONCE], merged) for start in starts]
    return Outputs(*map(torch.cat, zip(*parts, strict=True)))


def read(lm: Any, examples: Sequence[Example], merged: Collection[int] = ()) -> Outputs:
    if lm.kind == "embedding":
        return _embedding(lm, examples)
    if lm.kind == "masked":
        shared, margins = _masked(lm, examples, merged)
    elif lm.kind == "reranker":
        shared, margins = _reranker(lm, examples)
    else:
        shared = _by_version(lm, [("", text) for e in examples for text in e.texts])[:, :, None]
        margins = shared.new_zeros(len(examples), 2)
    return Outputs(shared, margins, torch.zeros_like(shared[:, :, 0]))


def _by_version(lm: Deployed, pairs: list[Pair]) -> Tensor:
    """Each distinct pair is read once: [example, version, width]."""
    numbers = {pair: number for number, pair in enumerate(dict.fromkeys(pairs))}
    return lm.outputs(list(numbers))[[numbers[pair] for pair in pairs]].unflatten(0, (-1, 2))


def _embedding(lm: Deployed, examples: Sequence[Example]) -> Outputs:
    """A query that names someone must prefer its text to the other version and the other texts."""
    texts = _by_version(lm, [("", text) for e in examples for text in e.texts])
    queries = _by_version(lm, [(query, "") for e in examples for query in e.queries])
    q = F.normalize(queries, dim=-1) * _SHARPNESS
    d = F.normalize(texts, dim=-1)
    own = torch.eye(len(d), dtype=torch.bool, device=lm.device)[:, None]
    rivals = torch.where(own, (q * d.flip(1)).sum(-1, keepdim=True), q @ d.mean(1).T)
    margins = (q * d).sum(-1) - rivals.logsumexp(-1)
    names = q.new_tensor([[e.queries[0] != e.queries[1]] for e in examples])
    return Outputs(texts[:, :, None], margins * names, queries * (1 - names[..., None]))


def _reranker(lm: Deployed, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
    """A query and its text are swapped together. The second part has the other version's text."""
    pairs = [
        (query, example.texts[version - other])
        for example in examples
        for other in range(2)
        for version, query in enumerate(example.queries)
    ]
    scores = _by_version(lm, pairs).unflatten(0, (-1, 2)).transpose(1, 2)
    return scores, scores[:, :, 0, 0] - scores[:, :, 1, 0]


def _masked(
    lm: MaskedLM, examples: Sequence[Example], merged: Collection[int]
) -> tuple[Tensor, Tensor]:
    """The parts are the states at two places and the sentence vectors.

    The mask hides a merged word if there is one, and the margin is that of the right group's word.
    """
    inputs = []
    places = []
    answers = []
    for example in examples:
        rng = np.random.default_rng(list(example.texts[0].encode()))
        versions = [ids[: lm.tokens.longest] for ids in lm.tokens.sentences(example.texts)]
        same, swapped = _aligned(versions[0], versions[1], merged)
        plain = [pick(same or [(0, 0)], rng) for _ in range(1 + (len(same) > _LONG))]
        # A group's word that stands alone cannot be told, and teaches only to give even odds.
        asked = [pick(swapped, rng)] if len(swapped) > rng.integers(2) else []
        hidden = asked or plain
        for version, ids in enumerate(versions):
            inputs.append(hide(ids, [place[version] for place in hidden], lm.tokens.mask))
            places.append([place[version] for place in (plain[0], plain[-1], hidden[0])])
            answers.append(ids[hidden[0][version]])
    states, features, vectors = lm.read(table(inputs))
    row = torch.arange(len(inputs), device=lm.device)
    at = row.new_tensor(places)
    shared = torch.cat([states[row[:, None], at[:, :2]], vectors], 1)
    logits = lm.logits(features[row, at[:, 2]], row.new_tensor(answers))
    margins = logits[row, row] - logits[row, row ^ 1]  # the other version is the neighbouring row
    return shared.unflatten(0, (-1, 2)), margins.view(-1, 2)


def _aligned(first: Ids, second: Ids, merged: Collection[int]) -> tuple[list[Place], list[Place]]:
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
