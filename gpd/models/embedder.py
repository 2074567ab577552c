"""An embedding model, whose vectors are those of `encode_query` and `encode_document`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional as F

from gpd.models.base import assembled
from gpd.models.deployed import PROBE, Deployed, Pair, like_lengths, moved
from gpd.models.source import refusing, settings_in
from gpd.support.errors import InputError
from gpd.support.files import replacing

_LINEAR = "torch.nn.modules.linear.Identity"
_E5 = ("query: ", "passage: ")  # which only its card names
_KEPT = "gpd_prefixes"  # in a checkpoint's configuration, since its card is another
_TASKS = ("query", "document")
_IMPLIED: list[dict[str, Any]] = [  # for a plain encoder
    {"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"},
    {"idx": 1, "name": "1", "path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
]


class Embedder(Deployed):
    kind = "embedding"

    def __init__(
        self,
        source: str | Path,
        device: str | torch.device = "cpu",
        prefixes: Sequence[str] | None = None,
    ) -> None:
        super().__init__(source, device)
        self._modules = settings_in(self.tokens.folder, "modules.json") or _IMPLIED
        self._steps = assembled("SentenceTransformer", source, self.tokens.positions)
        self._steps.to(self.device).requires_grad_(False)
        self.model = self._steps[0].auto_model.requires_grad_()
        self.kept = self._steps.truncate_dim
        similarity = self._steps.similarity_fn_name
        if similarity not in ("cosine", "dot") and (self.kept or not self._normalises):
            raise InputError(f"{source} compares by {similarity}, not cosine or dot")
        # The library always has both, so neither takes a default prompt or one called `passage`.
        prompts = [self._steps.prompts[task] for task in _TASKS]
        self._by_hand = prefixes or getattr(self.model.config, _KEPT, None)
        if not (self._by_hand or any(prompts)) and self._card_names(_E5):
            self._by_hand = _E5
        query, document = self._by_hand or prompts
        self.prefixes = (query, document)
        with refusing(source), torch.no_grad():
            self._forward(PROBE)

    def _card_names(self, prefixes: Sequence[str]) -> bool:
        card = self.tokens.folder / "README.md"
        return card.exists() and all(f'"{p}"'.encode() in card.read_bytes() for p in prefixes)

    @property
    def network(self) -> nn.Module:
        return self._steps

    @property
    def averages(self) -> bool:
        """Whether every token has a part in the pooled vector."""
        return self._steps[1].pooling_mode not in ("cls", "lasttoken")

    @property
    def _normalises(self) -> bool:
        return self._modules[-1]["type"].endswith(".Normalize")

    def _pooled(self, pairs: Sequence[Pair]) -> Tensor:
        """`pairs` are all queries, or all texts."""
        role = int(bool(pairs[0][1]))
        texts = [pair[role] for pair in pairs]
        found = self._steps.preprocess(texts, self.prefixes[role], task=_TASKS[role])
        found = moved(found, self.device)
        for step in list(self._steps)[: len(self._steps) - self._normalises]:
            found = step(found)
        pooled = found["sentence_embedding"].float()
        return F.linear(pooled, *self.filter.values()) if self.filter else pooled

    def _forward(self, pairs: Sequence[Pair]) -> Tensor:
        unit = self._normalises or self._steps.similarity_fn_name == "cosine"
        return F.normalize(self._pooled(pairs), dim=-1) if unit else self._pooled(pairs)

    @torch.no_grad()
    def encode(self, pairs: Sequence[Pair]) -> Tensor:
        """`outputs`, cut as a user gets them. The product of two is the model's similarity."""
        vectors = self.outputs(pairs)[:, : self.kept]
        return F.normalize(vectors) if self._steps.similarity_fn_name == "cosine" else vectors

    @torch.no_grad()
    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Each distinct query and text is read once."""
        (queries, first), (texts, second) = (
            np.unique(np.array(column, dtype=object), return_inverse=True)
            for column in zip(*pairs, strict=True)
        )
        a = self.encode([(query, "") for query in queries])
        b = self.encode([("", text) for text in texts])
        parts = (slice(start, start + 4096) for start in range(0, len(pairs), 4096))
        found = torch.cat([(a[first[part]].double() * b[second[part]]).sum(1) for part in parts])
        return found[:, None].cpu().numpy()

    @torch.no_grad()
    def representations(self, pairs: Sequence[Pair]) -> Tensor:
        parts = list(like_lengths(pairs))
        found = torch.cat([self._pooled([pairs[i] for i in part]) for part in parts])
        return found[np.concatenate(parts).argsort()]

    def fold(self, matrix: Tensor, offset: Tensor) -> None:
        self.filter = {"linear.weight": matrix.contiguous(), "linear.bias": offset.contiguous()}

    def save(self, folder: Path) -> None:
        """What was folded in becomes a Dense module, before the vectors are normalised."""
        changes = {_KEPT: self._by_hand} if self._by_hand else {}
        with replacing(folder) as scratch:
            self._write(scratch, self.model.state_dict(), **changes)
            for module, step in zip(self._modules[1:], list(self._steps)[1:], strict=True):
                if self._modules is _IMPLIED:
                    (scratch / module["path"]).mkdir()
                    step.save(str(scratch / module["path"]))
                if weights := self._stored(step.state_dict()):
                    (scratch / module["path"] / "model.safetensors").write_bytes(save(weights))
            modules = list(self._modules)
            if self.filter:
                dense = self._write_dense(scratch / f"{len(modules)}_Dense")
                modules.insert(len(modules) - self._normalises, dense)
                modules = [module | {"idx": i, "name": str(i)} for i, module in enumerate(modules)]
            (scratch / "modules.json").write_text(json.dumps(modules, indent=2))

    def _write_dense(self, folder: Path) -> dict[str, str]:
        """Returns its entry for `modules.json`."""
        width = len(self.filter["linear.bias"])
        config = {"in_features": width, "out_features": width, "activation_function": _LINEAR}
        folder.mkdir()
        (folder / "model.safetensors").write_bytes(save(self._stored(self.filter)))
        (folder / "config.json").write_text(json.dumps(config, indent=2))
        return {"path": folder.name, "type": "sentence_transformers.models.Dense"}
