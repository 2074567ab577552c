"""An embedding model, with the pooling, prompts and length limit of sentence-transformers."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional as F

from gpd.models.deployed import Deployed, Pair, like_lengths
from gpd.models.kinds import settings_in
from gpd.models.linear import reroute
from gpd.models.source import whole_folder
from gpd.support.errors import InputError, first_line
from gpd.support.files import replacing

_MODULES = ("Transformer", "Pooling", "Dense", "LayerNorm", "Normalize")
_LINEAR = "torch.nn.modules.linear.Identity"
_E5, _KEPT = ("query: ", "passage: "), "gpd_prefixes"  # only E5's card names its prefixes


class Embedder(Deployed):
    kind = "embedding"

    def __init__(self, source: str | Path, device: str | torch.device = "cpu") -> None:
        super().__init__(source, device)
        folder = whole_folder(source)
        self._modules = settings_in(folder, "modules.json")
        for module in self._modules:
            self._companions |= _module_files(source, folder, module)
        self._steps = (whole := _load(source, folder)).to(self.device).eval().requires_grad_(False)
        self.model = whole[0].auto_model.requires_grad_()
        reroute(self.model)
        if whole.similarity_fn_name not in ("cosine", "dot") and not self._normalises:
            raise InputError(f"{source} compares by {whole.similarity_fn_name}, not cosine or dot")
        roles = ["query"], ["document", "passage", "corpus"]
        usual = whole.prompts.get(whole.default_prompt_name, "")
        query, text = (next(filter(None, map(whole.prompts.get, r)), usual) for r in roles)
        card = (folder / "README.md").read_bytes() if (folder / "README.md").exists() else b""
        e5 = hasattr(self.model.config, _KEPT) or all(f'"{p}"'.encode() in card for p in _E5)
        self._by_hand = e5 and not (query or text)
        self.prefixes = _E5 if self._by_hand else (query, text)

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
        found = self._steps.preprocess([pair[role] for pair in pairs], self.prefixes[role] or None)
        found = {k: v.to(self.device) if torch.is_tensor(v) else v for k, v in found.items()}
        for step in list(self._steps)[: len(self._steps) - self._normalises]:
            found = step(found)
        pooled = found["sentence_embedding"].float()
        return F.linear(pooled, *self.filter.values()) if self.filter else pooled

    def _forward(self, pairs: Sequence[Pair]) -> Tensor:
        unit = self._normalises or self._steps.similarity_fn_name == "cosine"
        return F.normalize(self._pooled(pairs), dim=-1) if unit else self._pooled(pairs)

    @torch.no_grad()
    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Each distinct query and text is read once."""
        (queries, first), (texts, second) = (
            np.unique(np.array(column, dtype=object), return_inverse=True)
            for column in zip(*pairs, strict=True)
        )
        a, b = self.outputs([(q, "") for q in queries]), self.outputs([("", t) for t in texts])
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
        with replacing(folder) as scratch:
            self._write(scratch, self.model.state_dict(), **({_KEPT: _E5} if self._by_hand else {}))
            for module, step in zip(self._modules[1:], list(self._steps)[1:], strict=True):
                if weights := step.state_dict():
                    (scratch / module["path"] / "model.safetensors").write_bytes(save(weights))
            if not self.filter:
                return
            modules, width = list(self._modules), len(self.filter["linear.bias"])
            dense = {"path": f"{len(modules)}_Dense", "type": "sentence_transformers.models.Dense"}
            modules.insert(len(modules) - self._normalises, dense)
            numbered = [module | {"idx": i, "name": str(i)} for i, module in enumerate(modules)]
            config = {"in_features": width, "out_features": width, "activation_function": _LINEAR}
            (own := scratch / dense["path"]).mkdir()
            (own / "model.safetensors").write_bytes(save(self.filter))
            (own / "config.json").write_text(json.dumps(config, indent=2))
            (scratch / "modules.json").write_text(json.dumps(numbered, indent=2))


def _module_files(source: str | Path, folder: Path, module: dict[str, Any]) -> dict[str, bytes]:
    """Refuses a module that would run the model's own code, or load a pickle."""
    name, path = module["type"].rpartition(".")[2], module["path"]
    ours = module["type"].startswith("sentence_transformers.") and name in _MODULES
    if not ours or (name == "Transformer") != (path == "") or Path(path).name != path.strip("."):
        raise InputError(f"{source}: its module {module['type']} in {path!r} is not supported")
    if name in ("Dense", "LayerNorm") and not (folder / path / "model.safetensors").exists():
        raise InputError(
            f"{source} has the weights of {path} only as a pickle, which gpd does not load: "
            "save the model again with SentenceTransformer.save"
        )
    files = (folder / path / file for file in ("config.json", "model.safetensors") if path)
    return {f"{path}/{file.name}": file.read_bytes() for file in files if file.exists()}


def _load(source: str | Path, folder: Path) -> Any:
    from sentence_transformers import SentenceTransformer  # takes seconds
    from transformers.utils import logging

    logging.disable_progress_bar()
    options = {"dtype": torch.float32, "use_safetensors": True}
    try:
        with torch.random.fork_rng([]):  # an unused pooler may be missing, and is then made anew
            torch.default_generator.manual_seed(0)
            return SentenceTransformer(
                str(folder), device="cpu", trust_remote_code=False, model_kwargs=options
            )
    except (OSError, ValueError) as error:
        raise InputError(f"cannot load the model {source}: {first_line(error)}") from error
