"""Divergences between distributions, from log-probabilities, in nats."""

import math

import torch
from torch import Tensor


def jsd(log_p: Tensor) -> Tensor:
    """Eq. 8: each group's mean KL to the groups' average. [..., group, outcome] → [...]"""
    log_mean = torch.logsumexp(log_p, dim=-2, keepdim=True) - math.log(log_p.shape[-2])
    return (log_p.exp() * (log_p - log_mean)).sum(-1).mean(-1)
