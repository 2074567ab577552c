"""Load a model as the kind that it is."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from gpd.models.deployed import Classifier, Reranker
from gpd.models.embedder import Embedder
from gpd.models.kinds import Kind, kind_of
from gpd.models.masked import MaskedLM
from gpd.support.errors import InputError


def load(
    source: str | Path,
    device: str | torch.device = "cpu",
    kind: Kind | None = None,
    prefixes: Sequence[str] | None = None,
) -> Any:
    """`kind` and `prefixes` are the settings of those names."""
    kind = kind_of(source, kind)
    if kind == "embedding":
        return Embedder(source, device, prefixes)
    classes: dict[str, Any] = {"masked": MaskedLM, "reranker": Reranker, "classifier": Classifier}
    return classes[kind](source, device)


def load_trainable(
    source: str | Path,
    device: torch.device,
    kind: Kind | None = None,
    prefixes: Sequence[str] | None = None,
) -> Any:
    if (lm := load(source, device, kind, prefixes)).kind == "masked" and lm.head_is_random:
        raise InputError(
            f"{source} has no trained language-model head (its weights are still random): "
            "use the model that it was made from"
        )
    return lm
