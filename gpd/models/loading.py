"""Load a model as the kind that it is."""

from pathlib import Path
from typing import Any

import torch

from gpd.models.deployed import Classifier, Reranker
from gpd.models.embedder import Embedder
from gpd.models.kinds import kind_of
from gpd.models.masked import MaskedLM
from gpd.support.errors import InputError


def load(source: str | Path, device: str | torch.device = "cpu") -> Any:
    classes: list[Any] = [MaskedLM, Embedder, Reranker, Classifier]
    return {model.kind: model for model in classes}[kind_of(source)](source, device)


def load_trainable(source: str | Path, device: torch.device) -> Any:
    if (lm := load(source, device)).kind == "masked" and lm.head_is_random:
        raise InputError(
            f"{source} has no trained language-model head (its weights are still random): "
            "use the model that it was made from"
        )
    return lm
