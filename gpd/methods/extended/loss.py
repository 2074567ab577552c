"""The terms of `extended` at a mask. Each takes log-probabilities, the teacher's first."""

import math

import torch
from torch import Tensor

from gpd.jsd import jsd, kl
from gpd.models.batch import HOLE

_BREADTH = 0.5  # the power of a word's probability by which it counts, so that rare words do too


def mixture(log_p: Tensor) -> Tensor:
    """[sentence, group, token] → [sentence, token]"""
    return log_p.logsumexp(1) - math.log(log_p.shape[1])


def disagreement(teacher: Tensor, student: Tensor) -> Tensor:
    """Eq. 8 over neutral words. [sentence, group, word] → [sentence]

    The student gives only the differences between the groups. What they share comes from the
    teacher, so the loss cannot fall by a collapse onto a few words.
    """
    differences = student - student.mean(1, keepdim=True)
    return jsd((differences + _BREADTH * mixture(teacher)[:, None]).log_softmax(-1))


def forgetting(teacher: Tensor, student: Tensor, sharpen: float) -> Tensor:
    """Over the words that belong to a group, each version keeps the teacher's choice.

    `sharpen` stretches the differences between the versions, against the pull of the other terms.
    A sentence counts as far as it calls for such a word. [sentence, group, word] → [sentence]
    """
    mean = teacher.mean(1, keepdim=True)
    target = (mean + sharpen * (teacher - mean)).softmax(-1)
    return kl(target, student.log_softmax(-1)).mean(1) * mixture(teacher).exp().sum(-1).sqrt()


def unevenness(teacher: Tensor, student: Tensor, rivals: Tensor) -> Tensor:
    """How far the entries of each row are from equal odds. [sentence, token] → [sentence]

    A row counts as far as all its entries fit, so "her" meets "his" or "him" as the sentence asks.
    """
    even = (filled := rivals != HOLE) / filled.sum(1, keepdim=True)
    fit = (teacher[:, rivals] * even).sum(-1).softmax(-1)
    return (fit * kl(even, student[:, rivals].masked_fill(~filled, -1e4).log_softmax(-1))).sum(-1)


def drift(teacher: Tensor, student: Tensor, free: Tensor) -> Tensor:
    """The KL from the teacher, with the `free` tokens taken as one."""
    theirs, ours = (
        torch.cat([p.index_fill(1, free, -1e4), p[:, free].logsumexp(1, keepdim=True)], dim=1)
        for p in (teacher, student)
    )
    return kl(theirs.exp(), ours)


def straying(teacher: Tensor, student: Tensor) -> Tensor:
    """The KL both ways. From the teacher alone, it would favour flatter predictions."""
    return ((teacher.exp() - student.exp()) * (teacher - student)).sum(-1)
