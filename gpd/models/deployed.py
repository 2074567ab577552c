"""The interface of embedding models, rerankers and classifiers, and the last two of them."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from gpd.models.base import Model, Pooling, pretrained
from gpd.models.batch import HOLE, send
from gpd.models.kinds import Kind, labels_of
from gpd.support.errors import InputError
from gpd.support.files import replacing

Pair = tuple[str, str]  # a query and a text. One is empty where the model reads the other alone

_CHARACTERS = 4000  # of a batch, with its padding
_SHORTEST = 0.55  # of a batch's inputs, as a share of the longest


class Deployed(Model):
    @abstractmethod
    def _forward(self, pairs: Sequence[Pair]) -> Tensor:
        """One batch of `outputs`."""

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

    @torch.no_grad()
    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """What a user sees, a relevance or the labels' probabilities: [pair, 1 or label]."""
        return self.outputs(pairs).double().cpu().numpy()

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


class Reranker(Deployed):
    kind: ClassVar[Kind] = "reranker"

    def __init__(self, source: str | Path, device: str | torch.device = "cpu") -> None:
        super().__init__(source, device)
        self.model, missing = pretrained("AutoModelForSequenceClassification", source)
        if missing:
            raise InputError(f"{source} has no trained head: it lacks {min(missing)}")
        self.model.to(self.device).eval()

    def _texts(self, pairs: Sequence[Pair]) -> list[list[str]]:
        return [list(column) for column in zip(*pairs, strict=True)]

    def _forward(self, pairs: Sequence[Pair]) -> Tensor:
        encoded = self.tokens.tokenizer(
            *self._texts(pairs),
            truncation=True,
            max_length=self.tokens.longest,
            split_special_tokens=True,
            padding=True,
            return_tensors="pt",
        )
        return self.model(**encoded.to(self.device)).logits

    @property
    def _head(self) -> Any:
        """The first linear layer after the transformer's last."""
        inner = {module for layer in self.stack for module in layer.modules()}
        modules = list(self.model.modules())
        last = max(i for i, module in enumerate(modules) if module in inner)
        return next(module for module in modules[last + 1 :] if isinstance(module, nn.Linear))

    @torch.no_grad()
    def representations(self, pairs: Sequence[Pair]) -> Tensor:
        seen: list[Tensor] = []
        with self._head.register_forward_pre_hook(lambda _, given: seen.append(given[0].clone())):
            self.outputs(pairs)
        if seen[0].dim() != 2:
            raise InputError(f"{self.source} pools after its head, so no layer reads one vector")
        return torch.cat(seen)[np.concatenate([*like_lengths(pairs)]).argsort()]

    @torch.no_grad()
    def fold(self, matrix: Tensor, offset: Tensor) -> None:
        self._head.bias += self._head.weight @ offset
        self._head.weight.copy_(self._head.weight @ matrix)

    def save(self, folder: Path) -> None:
        with replacing(folder) as scratch:
            self._write(scratch, self.model.state_dict())


class Classifier(Reranker):
    """The same head, over the text alone."""

    kind = "classifier"

    def __init__(self, source: str | Path, device: str | torch.device = "cpu") -> None:
        super().__init__(source, device)
        self.labels, problem = labels_of(source), self.model.config.problem_type
        self._exclusive = len(self.labels) > 1 and problem in (None, "single_label_classification")

    def _texts(self, pairs: Sequence[Pair]) -> list[list[str]]:
        return [[text for _, text in pairs]]

    def _forward(self, pairs: Sequence[Pair]) -> Tensor:
        logits = super()._forward(pairs).float()
        return logits - logits.mean(1, keepdim=True) if self._exclusive else logits

    def probabilities(self, logits: Tensor) -> Tensor:
        """As `pipeline` gives them."""
        if self.model.config.problem_type == "regression":
            return logits
        return logits.softmax(-1) if self._exclusive else logits.sigmoid()

    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self.probabilities(torch.from_numpy(super().scores(pairs))).numpy()
