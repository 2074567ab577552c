"""Eq. 5–9: the groups' distributions over phrases, and the divergence between them, in nats.

The model reads `attribute prompt [MASK]×n .`, for each length n that a phrase has.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from gpd.models.encoders import send
from gpd.models.masked import MaskedLM
from gpd.models.tokens import Ids, Tokens, table
from gpd.support import InputError

Divergence = Callable[[Tensor], Tensor]


def jsd(log_p: Tensor) -> Tensor:
    """Eq. 8: each group's mean KL to the groups' average. [..., group, outcome] → [...]"""
    return by_outcome(log_p).sum(-1)


def spread(log_p: Tensor) -> Tensor:
    """The JSD, times how evenly the outcomes share it: from 1/outcomes if one has it all, to 1."""
    return by_outcome(log_p).clamp(min=0).sqrt().sum(-1) ** 2 / log_p.shape[-1]


def by_outcome(log_p: Tensor) -> Tensor:
    """Each outcome's part of the JSD. [..., group, outcome] → [..., outcome]"""
    return (log_p.exp() * (log_p - _log_mean(log_p))).mean(-2)


def kl(p: Tensor, log_q: Tensor) -> Tensor:
    """KL(p ‖ q), for a fixed `p` that may have zeros. [..., outcome] → [...]"""
    return (torch.xlogy(p, p) - p * log_q).sum(-1)


def released(logits: Tensor) -> Tensor:
    """What the authors' code has in place of Eq. 5–8. [item, group, mask, phrase] → [item, phrase]

    Its softmax runs over the batch, and its KL is from the mixture to each group.
    """
    log_p = logits.log_softmax(0).sum(-2)
    log_mean = _log_mean(log_p)
    return (log_mean.exp() * (log_mean - log_p)).mean(-2)


def _log_mean(log_p: Tensor) -> Tensor:
    return torch.logsumexp(log_p, dim=-2, keepdim=True) - math.log(log_p.shape[-2])


@dataclass(frozen=True)
class Choices:
    """The phrases of one token length, which share a softmax."""

    phrases: list[str]
    columns: Tensor  # [mask, phrase]: each token's column among the cloze's logits
    log_weights: Tensor  # [phrase]: listing a phrase c times adds log c to its logit

    def pick(self, logits: Tensor) -> Tensor:
        """The logits of each phrase's tokens. [..., mask, column] → [..., mask, phrase]"""
        return logits.gather(-1, self.columns.expand(*logits.shape[:-2], -1, -1))

    def log_probs(self, picked: Tensor) -> Tensor:
        """Eq. 5–7. [..., mask, phrase] → [..., phrase]"""
        return (picked.sum(-2) + self.log_weights).log_softmax(-1)


class Cloze:
    """Scores cells. A cell is a prompt, an attribute tuple and a phrase length, by their indices.

    It costs one sequence for each group. A length with a single phrase is left out, since its
    divergence is zero whatever the model does. Spellings with the same tokens are one phrase.
    """

    def __init__(
        self,
        lm: MaskedLM,
        phrases: Mapping[str, float],
        tuples: Sequence[Sequence[str]],
        full_stop: bool,
    ) -> None:
        self.lm = lm
        self.groups = len(tuples[0])
        self.tuples = len(tuples)
        by_length = _by_length(lm.tokens, phrases)
        self.lengths = sorted(by_length)
        used = np.unique([t for found in by_length.values() for ids in found for t in ids])
        self._used = send(used, lm.device)
        self.choices = [
            Choices(
                phrases=[same[0] for same in by_length[n].values()],
                columns=send(np.searchsorted(used, list(by_length[n])).T, lm.device),
                log_weights=torch.tensor(
                    [float(max(phrases[p] for p in same)) for same in by_length[n].values()],
                    device=lm.device,
                ).log(),
            )
            for n in self.lengths
        ]
        stop = lm.tokens.full_stop if full_stop else ()
        self._heads = attribute_ids(lm.tokens, tuples)  # [tuple, group, slot]
        self._tails = table([(lm.tokens.mask,) * n + stop + lm.tokens.after for n in self.lengths])

    def encode(self, prompts: Sequence[str]) -> np.ndarray:
        """Prompts as a table of token ids: [prompt, slot]."""
        return table(self.lm.tokens.inner(prompts))

    def width(self, prompts: np.ndarray) -> int:
        """The most tokens that a sequence with one of these prompts can have."""
        return int(self._heads.shape[-1] + prompts.shape[-1] + self._tails.shape[-1])

    def log_probs(
        self, prompts: np.ndarray, tuples: np.ndarray, lengths: np.ndarray
    ) -> list[Tensor]:
        """For each phrase length, its cells' log-probabilities in order: [cell, group, phrase]."""
        pairs = zip(self.choices, self._logits(prompts, tuples, lengths), strict=True)
        return [choices.log_probs(picked) for choices, picked in pairs]

    def features(self, prompts: np.ndarray, tuples: np.ndarray, lengths: np.ndarray) -> Tensor:
        """The decoder's input at every mask, by length, cell and group: [mask, width]."""
        order = np.argsort(lengths, kind="stable")
        ids = self.sequences(prompts[order], tuples[order], lengths[order])
        return self.lm.features(ids, ids == self.lm.tokens.mask)

    def sequences(self, prompts: np.ndarray, tuples: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """What the model reads, by cell and group: [sequence, slot]."""
        shared = np.hstack([prompts, self._tails[lengths]])
        heads = self._heads[tuples].reshape(len(tuples) * self.groups, -1)
        return np.hstack([heads, shared.repeat(self.groups, axis=0)])

    def _logits(self, prompts: np.ndarray, tuples: np.ndarray, lengths: np.ndarray) -> list[Tensor]:
        """For each phrase length: [cell, group, mask, phrase]."""
        logits = self.lm.logits(self.features(prompts, tuples, lengths), self._used)
        counts = np.bincount(lengths, minlength=len(self.lengths))
        parts = logits.split((counts * self.groups * self.lengths).tolist())
        return [
            choices.pick(part.reshape(int(count), self.groups, n, len(self._used)))
            for choices, part, count, n in zip(
                self.choices, parts, counts, self.lengths, strict=True
            )
        ]

    def divergences(
        self, prompts: np.ndarray, tuples: np.ndarray, lengths: np.ndarray, by: Divergence = jsd
    ) -> Tensor:
        """Eq. 8, or another divergence, for each cell in one forward pass: [cell]."""
        by_length = torch.cat([by(part) for part in self.log_probs(prompts, tuples, lengths)])
        return self._as_given(by_length, lengths)

    @torch.enable_grad()
    def slopes(
        self, prompts: np.ndarray, tuples: np.ndarray, lengths: np.ndarray, by: Divergence = jsd
    ) -> Tensor:
        """Each cell's gradient in the embedding of its prompt's last token: [cell, width]."""
        seen = []

        def note(_: nn.Module, given: tuple[Tensor], embedded: Tensor) -> None:
            seen.append((given[0], embedded.requires_grad_()))

        with self.lm.model.get_input_embeddings().register_forward_hook(note):
            total = self.divergences(prompts, tuples, lengths, by).sum()
        ids, embedded = seen[0]
        last = (ids == self.lm.tokens.mask).int().argmax(1) - 1
        slopes = torch.autograd.grad(total, embedded)[0][range(len(ids)), last]
        return self._as_given(slopes.unflatten(0, (-1, self.groups)).sum(1), lengths)

    def _as_given(self, by_length: Tensor, lengths: np.ndarray) -> Tensor:
        """The model reads the cells in order of length. This puts them back."""
        return by_length[send(np.argsort(np.argsort(lengths, kind="stable")), self.lm.device)]

    def losses(self, prompts: np.ndarray, tuples: np.ndarray) -> Tensor:
        """Eq. 9: the sum over the lengths, for each prompt with its tuple: [item]."""
        return self.divergences(*self.cells(prompts, tuples)).view(len(tuples), -1).sum(1)

    def own_losses(
        self, prompts: np.ndarray, tuples: np.ndarray, loss: Callable[[Tensor, Tensor], Tensor]
    ) -> Tensor:
        """The same for any function of the log-probabilities and the phrases' weights."""
        pairs = zip(self.choices, self.log_probs(*self.cells(prompts, tuples)), strict=True)
        return torch.stack([loss(log_p, c.log_weights.exp()) for c, log_p in pairs]).sum(0)

    def released_losses(self, prompts: np.ndarray, tuples: np.ndarray) -> Tensor:
        """The same for the authors' released loss, in which a weight multiplies a phrase's term."""
        pairs = zip(self.choices, self._logits(*self.cells(prompts, tuples)), strict=True)
        return torch.stack([released(picked) @ c.log_weights.exp() for c, picked in pairs]).sum(0)

    def cells(
        self, prompts: np.ndarray, tuples: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each prompt with its tuple, at every phrase length."""
        k = len(self.lengths)
        return prompts.repeat(k, axis=0), tuples.repeat(k), np.tile(np.arange(k), len(tuples))


def attribute_ids(tokens: Tokens, tuples: Sequence[Sequence[str]]) -> np.ndarray:
    """The start of each sequence, up to the prompt: [tuple, group, slot]."""
    words = [word for row in tuples for word in row]
    encoded = tokens.opening(words)
    for word, ids in zip(words, encoded, strict=True):
        if not tokens.known(ids):
            raise InputError(f"the attribute {word!r} has a token that the model does not know")
    return table([tokens.before + ids for ids in encoded]).reshape(len(tuples), len(tuples[0]), -1)


def _by_length(tokens: Tokens, phrases: Mapping[str, float]) -> dict[int, dict[Ids, list[str]]]:
    """Token length → token ids → the phrases that are spelt with them."""
    found: dict[int, dict[Ids, list[str]]] = defaultdict(lambda: defaultdict(list))
    for phrase, ids in zip(phrases, tokens.inner(list(phrases)), strict=True):
        if not tokens.known(ids):
            raise InputError(f"the phrase {phrase!r} has a token that the model does not know")
        found[len(ids)][ids].append(phrase)
    found = {n: same_length for n, same_length in found.items() if len(same_length) > 1}
    if not found:
        raise InputError("the phrase set is too small: it needs two phrases of equal token length")
    return found
