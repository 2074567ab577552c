"""The interface of embedding models, rerankers and classifiers, and the last two of them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from gpd.models.base import Model, Pooling, assembled, pretrained, refuse_missing
from gpd.models.batch import HOLE, send
from gpd.models.kinds import Head, Kind, head_of
from gpd.models.source import refusing
from gpd.support.errors import InputError
from gpd.support.files import replacing

Pair = tuple[str, str]  # a query and a text. One is empty where the model reads the other alone

PROBE = [("a", "b"), ("c", "a text that is longer")]  # shows whether a model takes a batch

_CHARACTERS = 4000  # of a batch, with its padding
_SHORTEST = 0.55  # of a batch's inputs, as a share of the longest


class Deployed(Model):
    head: Head | None = None  # a classifier's

    @abstractmethod
    def _forward(self, pairs: Sequence[Pair]) -> Tensor:
        """One batch of `outputs`."""

    @abstractmethod
    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """What a user sees, a relevance or the labels' probabilities: [pair, 1 or label]."""

    @abstractmethod
    def representations(self, pairs: Sequence[Pair]) -> Tensor:
        """The pooled vectors that the outputs are made from, without gradients: [pair, width]."""

    @abstractmethod
    def fold(self, matrix: Tensor, offset: Tensor) -> None:
        """From now on, a representation x counts as `matrix @ x + offset`."""

    def outputs(self, pairs: Sequence[Pair]) -> Tensor:
        """What training acts on, a vector or the logits: [pair, output]."""
        parts = list(like_lengths(pairs))
        shown = tqdm(parts, unit=" batches", leave=False, delay=5)
        found = torch.cat([self._forward([pairs[i] for i in part]).float() for part in shown])
        return found[np.concatenate(parts).argsort()]

    def vectors(self, ids: np.ndarray, poolings: Sequence[Pooling]) -> Tensor:
        """The token mean, whichever poolings are asked for."""
        filled, tokens = (send(x, self.device) for x in (ids != HOLE, ids.clip(0)))
        states = self.model.base_model(tokens, attention_mask=filled.long()).last_hidden_state
        mean = (states * filled[..., None]).sum(1) / filled.sum(1, keepdim=True)
        return mean[:, None].expand(-1, len(poolings), -1)


def like_lengths(pairs: Sequence[Pair]) -> Iterator[np.ndarray]:
    """The pairs' numbers, in batches that need little padding and do not mix their roles."""
    sizes = np.array([len(query) + len(text) + 40 for query, text in pairs])
    alone = np.array([not text for _, text in pairs])
    for role in (alone, ~alone):
        order = np.flatnonzero(role)[np.argsort(-sizes[role], kind="stable")]
        while len(order):
            part = order[: max(_CHARACTERS // sizes[order[0]], 1)]
            yield (part := part[sizes[part] >= _SHORTEST * sizes[order[0]]])
            order = order[len(part) :]


def moved(features: dict[str, Any], device: torch.device) -> dict[str, Any]:
    return {k: v.to(device) if torch.is_tensor(v) else v for k, v in features.items()}


class _Headed(Deployed):
    """A transformer under a sequence-classification head."""

    @property
    def _layer(self) -> Any:
        """The first linear layer after the transformer's last that has a bias to take an offset."""
        inner = {module for layer in self.stack for module in layer.modules()}
        modules = list(self.model.modules())
        last = max(i for i, module in enumerate(modules) if module in inner)
        for module in modules[last + 1 :]:
            if isinstance(module, nn.Linear) and module.bias is not None:
                return module
        raise InputError(f"{self.source} has no bias in its head for an erasure: use extended")

    @torch.no_grad()
    def representations(self, pairs: Sequence[Pair]) -> Tensor:
        seen: list[Tensor] = []
        with self._layer.register_forward_pre_hook(lambda _, given: seen.append(given[0].clone())):
            self.outputs(pairs)
        if seen[0].dim() != 2:
            raise InputError(f"{self.source} pools after its head, so no layer reads one vector")
        return torch.cat(seen)[np.concatenate([*like_lengths(pairs)]).argsort()]

    @torch.no_grad()
    def fold(self, matrix: Tensor, offset: Tensor) -> None:
        self._layer.bias += self._layer.weight @ offset
        self._layer.weight.copy_(self._layer.weight @ matrix)

    def save(self, folder: Path) -> None:
        with replacing(folder) as scratch:
            self._write(scratch, self.model.state_dict())


class Reranker(_Headed):
    """`CrossEncoder` writes the inputs, with its prompt or template, and has the activation."""

    kind: ClassVar[Kind] = "reranker"

    def __init__(self, source: str | Path, device: str | torch.device = "cpu") -> None:
        super().__init__(source, device)
        self._steps = assembled("CrossEncoder", source, self.tokens.positions).to(self.device)
        self.model = self._steps[0].auto_model
        if len(self._steps) > 1:
            raise InputError(f"{source} has modules after its head: use a plain CrossEncoder")
        with refusing(source), torch.no_grad():
            self._forward(PROBE)

    def _forward(self, pairs: Sequence[Pair]) -> Tensor:
        prompt = self._steps.prompts.get(self._steps.default_prompt_name)
        features = self._steps.preprocess(list(pairs), prompt=prompt)
        return self._steps(moved(features, self.device))["scores"]

    @torch.no_grad()
    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._steps.activation_fn(self.outputs(pairs).double()).cpu().numpy()


class Classifier(_Headed):
    """It reads the text alone, as `pipeline` does with `truncation=True`."""

    kind: ClassVar[Kind] = "classifier"
    head: Head

    def __init__(self, source: str | Path, device: str | torch.device = "cpu") -> None:
        super().__init__(source, device)
        self.model, missing = pretrained("AutoModelForSequenceClassification", source)
        refuse_missing(source, missing)
        self.model.to(self.device).eval()
        self.head = head_of(source)
        self.labels = self.head.labels
        self._pads = self._ignores_padding()

    @torch.no_grad()
    def _ignores_padding(self) -> bool:
        """A decoder may have no padding token, or take it for the text's last."""
        texts = [text for _, text in PROBE]
        with refusing(self.source):
            alone = torch.cat([self._logits([text]) for text in texts])
        try:
            return torch.allclose(self._logits(texts), alone, rtol=1e-4, atol=1e-4)
        except ValueError:
            return False

    def _logits(self, texts: list[str]) -> Tensor:
        encoded = self.tokens.tokenizer(
            texts,
            truncation=True,
            max_length=self.tokens.longest,
            padding=len(texts) > 1,
            return_tensors="pt",
        )
        return self.model(**encoded.to(self.device)).logits.float()

    def _forward(self, pairs: Sequence[Pair]) -> Tensor:
        texts = [text for _, text in pairs]
        parts = [texts] if self._pads else [[text] for text in texts]
        logits = torch.cat([self._logits(part) for part in parts])
        return logits - logits.mean(1, keepdim=True) if self.head.exclusive else logits

    @torch.no_grad()
    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        activations = {"softmax": nn.Softmax(-1), "sigmoid": nn.Sigmoid(), "none": nn.Identity()}
        return activations[self.head.activation](self.outputs(pairs).double()).cpu().numpy()
