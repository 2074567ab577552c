"""Divergences between distributions, from log-probabilities, in nats."""

import math

import torch
from torch import Tensor


def jsd(log_p: Tensor) -> Tensor:
    """Eq. 8: each group's mean KL to the groups' average. [..., group, outcome] → [...]"""
    return (log_p.exp() * (log_p - _log_mean(log_p))).sum(-1).mean(-1)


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
