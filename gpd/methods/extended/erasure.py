"""Take out of the word embeddings what predicts a word's skew towards a group."""

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor
from torch.nn import functional as F

_RIDGE = 0.05  # strong, since there are fewer group words than dimensions
_STEEPNESS = 3.0
_SKEW = 3.0  # what the size of a word's skew counts for, beside a dimension of its embedding


def directions(versions: Tensor, count: int) -> Tensor:
    """Those in which a sentence's versions differ most, each as long as its standard deviation.

    [sentence, group, width] → [width, direction]
    """
    differences = (versions - versions.mean(1, keepdim=True)).flatten(0, 1).double()
    variances, axes = torch.linalg.eigh(differences.T @ differences / len(differences))
    return (axes * variances.clamp_min(0).sqrt())[:, -count:].float()


def neutrality(
    embeddings: Tensor, sizes: Tensor, named: Tensor, others: Tensor, known: Tensor
) -> Tensor:
    """For each token: near 0 if it is like the `named` group words, and near 1 if it is not.

    No table has every name and kinship term, so a classifier finds the rest. `others` has such
    words in it too: those that a first fit finds are left out of the second. The `known` words
    teach it that a strong stereotype, as of "nurse", is no such word.
    """
    x = (embeddings - embeddings.mean(0)) / embeddings.std()
    x = torch.cat([x, _SKEW * (sizes[:, None] - 1)], dim=1)
    first = _logistic(x, named, [others, known])
    return torch.sigmoid(-_STEEPNESS * _logistic(x, named, [others[first[others] < 0], known]))


def _logistic(x: Tensor, yes: Tensor, no: list[Tensor]) -> Tensor:
    """Every row's log-odds, from a logistic regression that gives the two classes equal weight."""
    sides = [(1, x[some]) for some in no if len(some)]
    sides += [(-1, x[yes])] * len(sides)

    @torch.enable_grad()
    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        w = x.new_tensor(values, requires_grad=True)  # the bias comes last
        misfit = sum(F.softplus(sign * (rows @ w[:-1] + w[-1])).mean() for sign, rows in sides)
        (gradient,) = torch.autograd.grad(total := _RIDGE * w[:-1].square().sum() + misfit, w)
        return total.item(), gradient.double().cpu().numpy()

    start = np.zeros(x.shape[1] + 1)
    w = x.new_tensor(minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": 40}).x)
    return x @ w[:-1] + w[-1]


def explained(embeddings: Tensor, skews: Tensor, fitted: Tensor) -> Tensor:
    """The part of each embedding that its skews predict, by least squares on the fitted tokens.

    Without it, no direction of those tokens' embeddings correlates with a skew, as after LEACE
    (Belrose et al. 2023). [token, width], [token, skew] → [token, width]
    """
    centred = skews - skews[fitted].mean(0)
    return centred @ (torch.linalg.pinv(centred[fitted]) @ embeddings[fitted])
