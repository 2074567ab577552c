"""What the four kinds of model share: a transformer and its files."""

import hashlib
import json
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

from gpd.models.kinds import Kind
from gpd.models.linear import reroute
from gpd.models.source import companion_files, licence
from gpd.models.tokens import Tokens
from gpd.support.errors import InputError, first_line

Pooling = Literal["pooler", "first", "mean"]

_CPU_TOKENS = 1024  # large enough for the full matrix-multiply rate, small enough for the cache


class Model(ABC):
    """A model from the hub or a folder, in 32-bit floats, with dropout off."""

    kind: ClassVar[Kind]
    model: Any  # the transformer
    prefixes = ("", "")  # that its makers put before queries and before documents
    pooling: Pooling = "mean"  # for the phrase filter

    def __init__(self, source: str | Path, device: str | torch.device = "cpu") -> None:
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(
                cache, "32"
            )  # or 16-bit kernels, one for each shape, fill gigabytes
        self.source, self.tokens, self.device = str(source), Tokens(source), torch.device(device)
        self._companions = companion_files(self.tokens.folder, self.tokens.tokenizer)
        self.filter: dict[str, Tensor] = {}  # a baseline's layer over the sentence vectors

    @abstractmethod
    def vectors(self, ids: np.ndarray, poolings: Sequence[Pooling]) -> Tensor:
        """Sentence vectors: [sequence, pooling, hidden]."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write a checkpoint that loads wherever the original does."""

    @property
    def batch_tokens(self) -> int:
        """How many tokens to run at once, without gradients."""
        if self.device.type != "cuda":
            return _CPU_TOKENS
        # A token needs about 24 hidden-size vectors of 4 bytes at once. Use a quarter of memory.
        memory = torch.cuda.get_device_properties(self.device).total_memory
        return int(min(memory // 4 // (96 * self.model.config.hidden_size), 2**17))

    @property
    def sharing(self) -> int:
        """How many layers share a weight, and so move together. ALBERT's are one and the same."""
        return int(self.model.config.num_hidden_layers // len(self.stack)) if self.stack else 1

    @property
    def stack(self) -> nn.ModuleList:
        """The transformer's layers."""
        stacks = (m for m in self.model.base_model.modules() if isinstance(m, nn.ModuleList))
        return next(stacks, nn.ModuleList())

    @property
    def network(self) -> nn.Module:
        """The transformer, with any modules that follow it."""
        return self.model

    def train_matrices(self) -> None:
        """Freeze all but the matrices of the transformer's layers."""
        self.network.requires_grad_(False)
        for layer in self.stack.modules():
            if isinstance(layer, nn.Linear):
                layer.weight.requires_grad_()

    def digest(self) -> str:
        """A hash of the weights and the tokenizer's vocabulary."""
        digest = hashlib.sha256(repr(sorted(self.tokens.tokenizer.get_vocab().items())).encode())
        for weight in (*self.model.parameters(), *self.filter.values()):
            digest.update(weight.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def provenance(self) -> dict[str, Any]:
        """What a card says of a base model."""
        folder = self.tokens.folder
        revision = None if Path(self.source).is_dir() else folder.name
        about = {"revision": revision, "licence": licence(folder), "base_digest": self.digest()}
        return about | {"kind": self.kind, "prefixes": list(self.prefixes)}

    def _write(self, folder: Path, state: dict[str, Tensor], **changes: Any) -> None:
        """The base's own files are kept: what transformers 5 would write misleads version 4."""
        config = json.loads(self._companions["config.json"]) | changes
        config |= {key: "float32" for key in ("dtype", "torch_dtype") if key in config}
        files = self._companions | {"config.json": json.dumps(config, indent=2).encode()}
        self.model.save_pretrained(folder, state_dict=state)
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)


def pretrained(auto_class: str, source: str | Path, **config: Any) -> tuple[Any, set[str]]:
    """A model and the names of the weights that its files lack."""
    import transformers  # takes seconds: a report does without
    from transformers.utils import logging

    logging.disable_progress_bar()
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it warns of the pooler and of missing weights: both are handled
    try:
        model, info = getattr(transformers, auto_class).from_pretrained(
            source,
            dtype=torch.float32,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
            **config,
        )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {source}: {first_line(error)}") from error
    finally:
        logging.set_verbosity(verbosity)
    reroute(model)
    return model, set(info["missing_keys"])
