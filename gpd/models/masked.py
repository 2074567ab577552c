"""Load, run and save a masked language model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from copy import copy, deepcopy
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import Tensor
from torch.nn import functional as F

from gpd.models.base import Model, Pooling, pretrained
from gpd.models.encoders import Batch, Encoder, encoder_for, linear
from gpd.models.source import FILTER, has_filter
from gpd.models.tokens import HOLE, table
from gpd.support import InputError

_POOLED = ("bert", "albert")  # the families whose pooler is pretrained


class MaskedLM(Model):
    kind = "masked"

    def __init__(self, source: str | Path, device: str | torch.device = "cpu") -> None:
        super().__init__(source, device)
        self.model, missing = pretrained("AutoModelForMaskedLM", source)
        if missing:
            raise InputError(
                f"{source} has no trained language-model head (it lacks {min(missing)}): "
                "use the model that it was fine-tuned from, or give --kind embedding"
            )
        self._restore_output_bias()
        self._restore_pooler()
        self.model.to(self.device).eval()
        self.encoder = encoder_for(self.model)
        self._check_encoder()
        self._config["architectures"] = [type(self.model).__name__]
        try:
            if has_filter(source):
                self.filter = load_file(Path(source, FILTER), str(self.device))
        except SafetensorError as error:
            raise InputError(f"{Path(source, FILTER)} is damaged: {error}") from error
        pooled = self.model.config.model_type in _POOLED and not self.lost_pooler
        self.pooling = "pooler" if pooled else "first"  # reproduces the paper's Table 1

    @property
    def head_is_random(self) -> bool:
        """A head that was made anew and then saved still has the unit gains of a new layer norm."""
        encoder = set(self.model.base_model.parameters())
        return any(bool((w == 1).all()) for w in self.model.parameters() if w not in encoder)

    @property
    def lost_pooler(self) -> bool:
        return self.model.config.model_type in _POOLED and self.model.base_model.pooler is None

    @property
    def poolings(self) -> list[Pooling]:
        """Every pooling that the model has, the paper's first."""
        return list(dict.fromkeys([self.pooling, "first", "mean"]))

    def features(self, ids: np.ndarray, wanted: np.ndarray) -> Tensor:
        """The decoder's input at the wanted tokens, in reading order: [wanted token, width]."""
        return self.encoder.states_and_features(self._batch(ids, wanted))[1]

    def layers(self, ids: np.ndarray, wanted: np.ndarray) -> Tensor:
        """Every layer's output at the wanted tokens: [wanted token, layer, hidden]."""
        return torch.stack(self.encoder.each_layer(self._batch(ids, wanted)), dim=1)

    def logits(self, features: Tensor, tokens: Tensor | None = None) -> Tensor:
        """32-bit logits of the given tokens, or of the whole vocabulary: [..., token]."""
        decoder = self.model.get_output_embeddings()
        weight = decoder.weight
        bias = decoder.bias
        if tokens is not None:
            # Tied rows add their gradient to the embeddings', so it needs no table of its own.
            tied = weight is self.model.get_input_embeddings().weight
            weight = F.embedding(tokens, weight, sparse=tied)
            bias = None if bias is None else bias[tokens]
        with torch.autocast(self.device.type, enabled=False):
            return linear(features.float(), weight, bias)

    def vectors(self, ids: np.ndarray, poolings: Sequence[Pooling]) -> Tensor:
        """Sentence vectors: [sequence, pooling, hidden]. The mean includes the special tokens."""
        wanted = np.ones_like(ids, dtype=bool)
        wanted[:, 1:] = "mean" in poolings
        batch = self._batch(ids, wanted)
        return self._pooled(batch, self.encoder.states(batch), poolings)

    def read(self, ids: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        """From one pass: states and features [sequence, slot, width], and each pooling's vector."""
        batch = self._batch(ids, np.ones_like(ids, dtype=bool))
        states, features = self.encoder.states_and_features(batch)
        vectors = self._pooled(batch, states, self.poolings)
        return batch.outputs.pad(states), batch.outputs.pad(features), vectors

    def _pooled(self, batch: Batch, states: Tensor, poolings: Sequence[Pooling]) -> Tensor:
        states = batch.outputs.pad(states)
        filled = batch.outputs.filled[..., None]
        pooled = {"first": states[:, 0], "mean": (states * filled).sum(1) / filled.sum(1)}
        if "pooler" in poolings:
            pooler = self.model.base_model.pooler
            pooled["pooler"] = torch.tanh(getattr(pooler, "dense", pooler)(states[:, 0]))
        for name in poolings if self.filter else ():
            layer = self.filter[f"{name}.weight"], self.filter[f"{name}.bias"]
            pooled[name] = apply_filter(pooled[name], *layer)
        return torch.stack([pooled[pooling] for pooling in poolings], dim=1)

    def word_vectors(self, words: Sequence[str]) -> Tensor:
        """The mean of each word's input embeddings: [word, width]."""
        rows = self.model.get_input_embeddings().weight.detach()
        return torch.stack([rows[list(ids)].mean(0) for ids in self.tokens.inner(words)])

    def frozen_copy(self) -> "MaskedLM":
        """The model as it is now, which takes no gradient."""
        twin = copy(self)
        twin.model = deepcopy(self.model).requires_grad_(False)
        twin.encoder = encoder_for(twin.model)
        return twin

    @contextmanager
    def dropout(self, seed: int) -> Iterator[None]:
        """Run the model's own forward pass, with dropout on."""
        lean = self.encoder
        self.encoder = Encoder(self.model.train())
        try:
            with torch.random.fork_rng([self.device] if self.device.type == "cuda" else []):
                torch.manual_seed(seed)
                yield
        finally:
            self.encoder = lean
            self.model.eval()

    def _more_files(self) -> dict[str, Any]:
        return {FILTER: save(self.filter)} if self.filter else {}

    def _batch(self, ids: np.ndarray, wanted: np.ndarray) -> Batch:
        if (counts := (ids != HOLE).sum(1)).max() > self.tokens.longest:
            row = ids[counts.argmax()]
            start = self.tokens.tokenizer.decode(row[row != HOLE][:12], skip_special_tokens=True)
            raise InputError(f"{start!r}… is longer than the model's {self.tokens.longest} tokens")
        return Batch(ids, wanted, self.device)

    def _restore_output_bias(self) -> None:
        """A head keeps its bias under two names. In ALBERT's file, the one in use is all zeros."""
        for head in self.model.modules():
            if hasattr(head, "decoder") and hasattr(head, "bias"):
                used = head.decoder.bias is not None and head.decoder.bias.any()
                head.bias = head.decoder.bias = head.decoder.bias if used else head.bias

    def _restore_pooler(self) -> None:
        """The masked-LM classes drop the pooler, and a checkpoint without it gets a random one."""
        base = self.model.base_model
        if getattr(base, "pooler", False) is None:
            full, missing = pretrained("AutoModel", self.source)
            for name, module in full.named_children():
                if name.startswith("pooler") and not missing:
                    setattr(base, name, module)

    @torch.no_grad()
    def _check_encoder(self) -> None:
        """Refuse a model whose own forward pass gives other logits than the lean one."""
        ids = table(self.tokens.sentences(["a short test"]))
        plain = self.model(torch.from_numpy(ids).to(self.device)).logits[0]
        try:
            lean = self.logits(self.features(ids, ids >= 0))
            agree = torch.allclose(lean, plain, atol=1e-2)
        except (AttributeError, IndexError, RuntimeError):
            agree = False
        if not agree:
            family = self.model.config.model_type
            raise InputError(f"{self.source}: the architecture {family} is not supported")


def apply_filter(vectors: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return linear(vectors, weight, bias).relu()


def load_classifier(source: str | Path, outputs: int) -> Any:
    """The encoder under a new, random classification head."""
    return pretrained("AutoModelForSequenceClassification", source, num_labels=outputs)[0]
