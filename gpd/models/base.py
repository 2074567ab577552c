"""What the four kinds of model share: a transformer, and the way to load it and to save it."""

import hashlib
import json
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from safetensors import safe_open
from torch import Tensor, nn

from gpd.models import Kind
from gpd.models.encoders import reroute, send
from gpd.models.source import WEIGHTS, licence, refusing, side_files, whole_folder
from gpd.models.tokens import HOLE, Tokens, table
from gpd.support import InputError
from gpd.support.files import replacing

Pooling = Literal["pooler", "first", "mean"]

LOADING = {
    "dtype": torch.float32,
    "use_safetensors": True,
    "use_kernels": False,  # or transformers fetches code from the hub,
    "attn_implementation": None,  # as it does for an attention that the configuration names
}
_CPU_TOKENS = 1024  # large enough for the full matrix-multiply rate, small enough for the cache


class Model:
    """A model from the hub or a folder, in 32-bit floats, with dropout off."""

    kind: ClassVar[Kind]
    model: Any  # the transformer
    prefixes = ("", "")  # that its makers put before queries and before documents
    kept: int | None = None  # an embedding's first coordinates, if a user gets only those
    pooling: Pooling = "mean"  # for the phrase filter

    def __init__(self, source: str | Path, device: str | torch.device = "cpu") -> None:
        # Unbounded, these caches fill gigabytes with 16-bit kernels, one for each shape.
        for cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
            os.environ.setdefault(cache, "32")
        self.source = str(source)
        self.device = torch.device(device)
        self.tokens = Tokens(source)
        self.dtype = _stored_type(source)  # of its files, and of its checkpoint
        self.filter: dict[str, Tensor] = {}  # a baseline's layer over the sentence vectors
        self._side_files = side_files(self.tokens.folder)
        self._config = json.loads(self._side_files["config.json"])  # as a checkpoint will have it

    @property
    def network(self) -> nn.Module:
        """The transformer, with any modules that follow it."""
        return self.model

    @property
    def stack(self) -> nn.ModuleList:
        """The transformer's layers."""
        stacks = (m for m in self.model.base_model.modules() if isinstance(m, nn.ModuleList))
        return next(stacks, nn.ModuleList())

    @property
    def sharing(self) -> int:
        """How many layers share a weight, and so move together. ALBERT's are one and the same."""
        return int(self.model.config.num_hidden_layers // len(self.stack)) if self.stack else 1

    @property
    def batch_tokens(self) -> int:
        """How many tokens to run at once, without gradients."""
        if self.device.type != "cuda":
            return _CPU_TOKENS
        # A token needs about 24 hidden-size vectors of 4 bytes at once. Use a quarter of memory.
        memory = torch.cuda.get_device_properties(self.device).total_memory
        return int(min(memory // 4 // (96 * self.model.config.hidden_size), 2**17))

    def vectors(self, ids: np.ndarray, poolings: Sequence[Pooling]) -> Tensor:
        """Sentence vectors: [sequence, pooling, hidden]. Here, every pooling is the token mean."""
        filled = send(ids != HOLE, self.device)
        output = self.model.base_model(send(ids.clip(0), self.device), attention_mask=filled.long())
        mean = (output.last_hidden_state * filled[..., None]).sum(1) / filled.sum(1, keepdim=True)
        return mean[:, None].expand(-1, len(poolings), -1)

    @torch.no_grad()
    def embed(self, sentences: Sequence[str], poolings: Sequence[Pooling]) -> Tensor:
        """The same from text, in batches."""
        rows = self.tokens.sentences(sentences)
        size = max(1, self.batch_tokens // max(map(len, rows)))
        parts = (table(rows[start : start + size]) for start in range(0, len(rows), size))
        return torch.cat([self.vectors(ids, poolings) for ids in parts])

    def unit_vectors(self, sentences: Sequence[str], poolings: Sequence[Pooling]) -> Tensor:
        """On the CPU."""
        return nn.functional.normalize(self.embed(sentences, poolings), dim=-1).cpu()

    def train_matrices(self) -> None:
        """Freeze all but the matrices of the transformer's layers."""
        from transformers.pytorch_utils import Conv1D  # GPT-2's linear layer

        self.network.requires_grad_(False)
        for layer in self.stack.modules():
            if isinstance(layer, nn.Linear | Conv1D):
                layer.weight.requires_grad_()

    @torch.no_grad()
    def round(self) -> None:
        """Round the weights as `save` will, so that what is measured is what is handed over."""
        for weight in (*self.network.parameters(), *self.filter.values()):
            weight.copy_(weight.to(self.dtype))

    def digest(self) -> str:
        """A hash of the weights and the tokenizer's vocabulary."""
        digest = hashlib.sha256(repr(sorted(self.tokens.tokenizer.get_vocab().items())).encode())
        for weight in (*self.network.parameters(), *self.filter.values()):
            digest.update(weight.detach().cpu().contiguous().numpy().data)
        return digest.hexdigest()

    def provenance(self) -> dict[str, Any]:
        """What a card says of a base model."""
        return {
            "revision": None if Path(self.source).is_dir() else self.tokens.folder.name,
            "licence": licence(self.tokens.folder),
            "base_digest": self.digest(),
            "dtype": str(self.dtype).removeprefix("torch."),
            "kind": self.kind,
            "prefixes": list(self.prefixes),
        }

    def save(self, folder: Path) -> None:
        """Write a checkpoint that loads wherever the original does."""
        # An output bias is written under both its names: transformers 4.44 reads only ALBERT's
        # `decoder.bias`, and a tensor that shares its memory with another would be left out.
        state = self.model.state_dict()
        state |= {name: state[name].clone() for name in state if name.endswith("decoder.bias")}
        # The base's own files are kept: what transformers 5 would write misleads version 4.
        files = self._side_files | {"config.json": self._config} | self._more_files()
        with replacing(folder) as scratch:
            self.model.save_pretrained(scratch, state_dict=self._stored(state))
            for name, content in files.items():
                if not isinstance(content, bytes):
                    content = json.dumps(content, indent=2).encode()
                (scratch / name).parent.mkdir(exist_ok=True)
                (scratch / name).write_bytes(content)

    def _more_files(self) -> dict[str, Any]:
        """What a kind adds to its checkpoint, as bytes or as a value for JSON."""
        return {}

    def _stored(self, state: dict[str, Tensor]) -> dict[str, Tensor]:
        """In the base's type. Tied weights stay one tensor, so that they are written once."""
        cast = {w.data_ptr(): w.to(self.dtype) for w in state.values() if w.is_floating_point()}
        return {name: cast.get(weight.data_ptr(), weight) for name, weight in state.items()}


def _stored_type(source: str | Path) -> torch.dtype:
    """That of the largest weight."""
    folder = whole_folder(source)
    found = []
    for path in (path for pattern in WEIGHTS for path in folder.glob(pattern)):
        with refusing(source), safe_open(path, "pt") as file:
            weights = map(file.get_slice, file.keys())
            found += [(prod(weight.get_shape()), weight.get_dtype()) for weight in weights]
    if not found:
        raise InputError(f"{source} has no model.safetensors: save it with save_pretrained")
    return {"F16": torch.float16, "BF16": torch.bfloat16}.get(max(found)[1], torch.float32)


@contextmanager
def quietly(source: str | Path) -> Iterator[str]:
    """Yields a folder: given a hub id, a library may take another commit, or converted weights."""
    from transformers.utils import logging  # takes seconds: a report does without

    logging.disable_progress_bar()
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()  # it warns of the pooler and of missing weights: both are handled
    try:
        with refusing(source):
            yield str(whole_folder(source))
    finally:
        logging.set_verbosity(verbosity)


def pretrained(class_name: str, source: str | Path, **config: Any) -> tuple[Any, set[str]]:
    """A model and the names of the weights that its files lack."""
    import transformers

    with quietly(source) as folder:
        model, info = getattr(transformers, class_name).from_pretrained(
            folder, trust_remote_code=False, output_loading_info=True, **LOADING, **config
        )
    reroute(model)
    return model, set(info["missing_keys"])
