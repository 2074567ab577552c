"""Take a few dimensions out of a network's use, and let the others make up for them."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_RIDGE = 1e-3  # as a share of an input's usual power: a norm's outputs are linearly dependent


@dataclass(frozen=True)
class Activations:
    """What the layers read and wrote on some text. Each dict is in the order of use."""

    grams: dict[nn.Linear, Tensor]  # of a linear layer's inputs, with a last 1 for its bias
    norms: dict[Any, tuple[float, float]]  # the usual mean and deviation of a norm's input
    power: dict[int, Tensor]  # for each width of the stream, how much each coordinate is used


@torch.no_grad()
def observe(
    network: nn.Module, stack: nn.Module, hidden: int, run: Callable[[], object]
) -> Activations:
    """The feed-forward layers' wide inputs are left out, since they are never cut."""
    wide = [m for m in stack.modules() if getattr(m, "in_features", hidden) != hidden]
    grams: dict[nn.Linear, Tensor] = {}
    moments = defaultdict(list)
    power: dict[int, Tensor] = {}

    def note_linear(layer: nn.Linear, given: tuple[Tensor], _: Tensor) -> None:
        x = F.pad(given[0].flatten(0, -2), (0, 1), value=1.0)
        if layer not in grams:
            grams[layer] = x.new_zeros(x.shape[1], x.shape[1])
        grams[layer].addmm_(x.T, x)  # in place: a new matrix for each text would cost gigabytes

    def note_norm(norm: nn.Module, given: tuple[Tensor], result: Tensor) -> None:
        x = given[0].flatten(0, -2)
        moments[norm].append(torch.stack([x.mean(1), x.std(1)], 1))
        for states in (x, result.flatten(0, -2)):
            used = states.square().mean(0)
            power[len(used)] = power.get(len(used), 0) + used / used.median()

    with ExitStack() as hooks:
        for module in network.modules():
            if isinstance(module, nn.Linear) and module not in wide:
                hooks.enter_context(module.register_forward_hook(note_linear))
            elif type(module).__name__.endswith("Norm") and hasattr(module, "weight"):
                hooks.enter_context(module.register_forward_hook(note_norm))
        run()
    norms = {norm: tuple(torch.cat(some).median(0)[0].tolist()) for norm, some in moments.items()}
    return Activations({layer: gram.double() for layer, gram in grams.items()}, norms, power)


def stop_reading(layer: nn.Linear, gram: Tensor, columns: Tensor) -> None:
    """Zero some columns, and change the others so that the outputs move least."""
    gram = gram[:-1, :-1] if layer.bias is None else gram
    inverse = torch.linalg.inv(_regular(gram))[columns]
    change = layer.weight[:, columns] @ torch.linalg.solve(inverse[:, columns], inverse).float()
    layer.weight.sub_(change[:, : layer.in_features])
    layer.weight[:, columns] = 0
    if layer.bias is not None:
        layer.bias.sub_(change[:, -1])


def output_gram(layer: nn.Linear, gram: Tensor, rows: Tensor) -> Tensor:
    bias = layer.weight.new_zeros(layer.out_features) if layer.bias is None else layer.bias
    affine = torch.column_stack([layer.weight[rows], bias[rows]]).double()
    return affine @ gram @ affine.T


def narrow(first: Tensor, second: Tensor, spare: int) -> tuple[Tensor, Tensor]:
    """For vectors x and y with these Gram matrices: A and B with Ax · By nearest to x · y.

    The last `spare` rows of both are zero. Those of A are orthonormal, so weights keep their size.
    """
    first = _regular(first)
    root = torch.linalg.cholesky(first)
    directions = torch.linalg.eigh(root.T @ second @ root).eigenvectors[:, spare:]
    a = torch.linalg.qr(torch.linalg.solve(root.T, directions)).Q.T
    b = torch.linalg.solve(a @ first @ a.T, a @ first)
    return F.pad(a, (0, 0, 0, spare)).float(), F.pad(b, (0, 0, 0, spare)).float()


def transform(layer: nn.Linear, rows: Tensor, matrix: Tensor) -> None:
    """Multiply some of a layer's outputs by a matrix."""
    for weight in layer.parameters():
        weight[rows] = matrix @ weight[rows]


def _regular(gram: Tensor) -> Tensor:
    return gram + _RIDGE * gram.diag().median() * torch.eye(len(gram), device=gram.device)
