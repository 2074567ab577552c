"""Where a drill's outputs should lie, given the original's. All are [version, output]."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

_DIRECTIONS = 24  # the most that are set aside for the groups
_SMOOTH = 0.2  # below this share of the usual gap, a distance counts as its square


@dataclass(frozen=True)
class Targets:
    """The versions' mean, but for an embedding's few directions that name the groups.

    In those, a text keeps what sets it apart from its other versions, and a neutral text has
    nothing. So a neutral query scores all versions alike, and one that names a group does not.
    """

    basis: Tensor  # [output, direction]; it has no direction for logits
    scale: Tensor  # the standard deviation of the original's outputs
    gap: Tensor  # and a version's usual distance from their mean

    @classmethod
    def of(cls, outputs: Sequence[Tensor], directions: int) -> "Targets":
        differences = torch.cat([some - some.mean(0) for some in outputs]).double()
        axes = torch.linalg.eigh(differences.T @ differences).eigenvectors.flip(1).float()
        scale = torch.stack([some[0] for some in outputs]).var(0).sum().sqrt().clamp_min(1e-6)
        gap = differences.norm(dim=1).mean().float().clamp_min(scale / 1000)
        return cls(axes[:, : min(directions, _DIRECTIONS, len(axes) // 4)], scale, gap)

    def along(self, outputs: Tensor) -> Tensor:
        return outputs @ self.basis @ self.basis.T

    def wanted(self, original: Tensor) -> Tensor:
        mean = original.mean(0)
        return mean - self.along(mean) + self.along(original - mean)

    def errors(self, outputs: Tensor, wanted: Tensor) -> dict[str, Tensor]:
        """How far the versions' differences are from those wanted, and their mean in two parts."""
        error = (outputs - wanted) / self.gap
        shared = error.mean(0)
        return {
            "spread": _size(error - shared).mean(),
            "neutral": _size(self.along(shared)),
            "anchor": (shared - self.along(shared)).square().sum() * (self.gap / self.scale) ** 2,
        }


def _size(errors: Tensor) -> Tensor:
    return (errors.square().sum(-1) + _SMOOTH**2).sqrt() - _SMOOTH
