"""Embedding models, rerankers and classifiers, which score as their own libraries do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import tqdm

from gpd.models import Head, Kind, head_of
from gpd.models.base import LOADING, Model, pretrained, quietly
from gpd.models.encoders import reroute
from gpd.models.source import refusing, settings_in
from gpd.support import InputError

Pair = tuple[str, str]  # a query and a text. One is empty where the model reads the other alone

_PROBE = [("a", "b"), ("c", "a text that is longer")]  # shows whether a model takes a batch
_CHARACTERS = 4000  # of a batch, with its padding: about a thousand tokens
_FRAME = 40  # characters that stand for an input's special tokens and its prefix
_SHORTEST = 0.55  # of a batch's inputs, as a share of the longest
_E5 = ("query: ", "passage: ")  # which only its card names
_KEPT = "gpd_prefixes"  # in a checkpoint's configuration, since its card is another
_SETTINGS = "config_sentence_transformers.json"
_TASKS = ("query", "document")
_IMPLIED: list[dict[str, Any]] = [  # the modules of a plain encoder
    {"idx": 0, "name": "0", "path": "", "type": "sentence_transformers.models.Transformer"},
    {"idx": 1, "name": "1", "path": "1_Pooling", "type": "sentence_transformers.models.Pooling"},
]


class Deployed(Model, ABC):
    """The interface of the three kinds that fill no mask."""

    head: Head | None = None  # a classifier's

    @abstractmethod
    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """What a user sees, a relevance or the labels' probabilities: [pair, 1 or label]."""

    def outputs(self, pairs: Sequence[Pair]) -> Tensor:
        """What training acts on, a vector or the logits: [pair, output]."""
        return _batched(self._outputs, pairs)

    @torch.no_grad()
    def representations(self, pairs: Sequence[Pair]) -> Tensor:
        """The pooled vectors that the outputs are made from: [pair, width]."""
        return _batched(self._representations, pairs)

    @abstractmethod
    def fold(self, matrix: Tensor, offset: Tensor) -> None:
        """From now on, a representation x counts as `matrix @ x + offset`."""

    @abstractmethod
    def _outputs(self, pairs: Sequence[Pair]) -> Tensor: ...

    @abstractmethod
    def _representations(self, pairs: Sequence[Pair]) -> Tensor: ...

    def _assemble(self, class_name: str) -> None:
        """Load the model as this class of sentence-transformers does."""
        import sentence_transformers  # takes seconds

        build = getattr(sentence_transformers, class_name)
        options = {"device": "cpu", "trust_remote_code": False, "local_files_only": True}
        with quietly(self.source) as folder, torch.random.fork_rng([]):
            torch.default_generator.manual_seed(0)  # a missing pooler is made anew, and not used
            self._steps = build(folder, model_kwargs=dict(LOADING), **options)
            self.model = self._steps[0].auto_model
            # The library keeps to itself which weights were missing.
            _, missing = pretrained(type(self.model).__name__, self.source)
        self._refuse_missing({name for name in missing if not name.startswith("pooler.")})
        self._steps.max_seq_length = min(self._steps.max_seq_length, self.tokens.positions)
        self._steps.to(self.device).eval()
        reroute(self.model)

    def _features(self, inputs: list[Any], **options: Any) -> dict[str, Any]:
        features = self._steps.preprocess(inputs, **options)
        return {k: v.to(self.device) if torch.is_tensor(v) else v for k, v in features.items()}

    def _refuse_missing(self, missing: set[str]) -> None:
        if missing:
            raise InputError(
                f"{self.source} lacks the weights {min(missing)}, which would be random: "
                "save the whole model again with save_pretrained"
            )


def _batched(read: Callable[[Sequence[Pair]], Tensor], pairs: Sequence[Pair]) -> Tensor:
    parts = list(_like_lengths(pairs))
    shown = tqdm(parts, unit=" batches", leave=False, delay=5)
    found = torch.cat([read([pairs[i] for i in part]).float() for part in shown])
    return found[np.concatenate(parts).argsort()]


def _like_lengths(pairs: Sequence[Pair]) -> Iterator[np.ndarray]:
    """The pairs' numbers, in batches that need little padding and do not mix their roles."""
    sizes = np.array([len(query) + len(text) + _FRAME for query, text in pairs])
    alone = np.array([not text for _, text in pairs])
    for role in (alone, ~alone):
        order = np.flatnonzero(role)[np.argsort(-sizes[role], kind="stable")]
        while len(order):
            part = order[: max(_CHARACTERS // sizes[order[0]], 1)]
            part = part[sizes[part] >= _SHORTEST * sizes[order[0]]]
            yield part
            order = order[len(part) :]


class _Headed(Deployed):
    """A transformer under a sequence-classification head."""

    _activation: Callable[[Tensor], Tensor]

    @torch.no_grad()
    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._activation(self.outputs(pairs).double()).cpu().numpy()

    @torch.no_grad()
    def fold(self, matrix: Tensor, offset: Tensor) -> None:
        self._layer.bias += self._layer.weight @ offset
        self._layer.weight.copy_(self._layer.weight @ matrix)

    def _representations(self, pairs: Sequence[Pair]) -> Tensor:
        seen: list[Tensor] = []
        with self._layer.register_forward_pre_hook(lambda _, given: seen.append(given[0].clone())):
            self._outputs(pairs)
        if seen[0].dim() != 2:
            raise InputError(f"{self.source} pools after its head, so no layer reads one vector")
        return torch.cat(seen)

    @property
    def _layer(self) -> Any:
        """The first linear layer after the transformer's last that has a bias to take an offset."""
        inner = set(self.stack.modules())
        modules = list(self.model.modules())
        last = max(i for i, module in enumerate(modules) if module in inner)
        for module in modules[last + 1 :]:
            if isinstance(module, nn.Linear) and module.bias is not None:
                return module
        raise InputError(f"{self.source} has no bias in its head for an erasure: use extended")


class Reranker(_Headed):
    """`CrossEncoder` writes the inputs, with its prompt or template, and has the activation."""

    kind: ClassVar[Kind] = "reranker"

    def __init__(self, source: str | Path, device: str | torch.device = "cpu") -> None:
        super().__init__(source, device)
        self._assemble("CrossEncoder")
        if len(self._steps) > 1:
            raise InputError(f"{source} has modules after its head: use a plain CrossEncoder")
        self._activation = self._steps.activation_fn
        with refusing(source), torch.no_grad():
            self._outputs(_PROBE)

    def _outputs(self, pairs: Sequence[Pair]) -> Tensor:
        prompt = self._steps.prompts.get(self._steps.default_prompt_name)
        return self._steps(self._features(list(pairs), prompt=prompt))["scores"]


class Classifier(_Headed):
    """It reads the text alone, as `pipeline` does with `truncation=True`."""

    kind: ClassVar[Kind] = "classifier"
    head: Head

    def __init__(self, source: str | Path, device: str | torch.device = "cpu") -> None:
        super().__init__(source, device)
        self.model, missing = pretrained("AutoModelForSequenceClassification", source)
        self._refuse_missing(missing)
        self.model.to(self.device).eval()
        self.head = head_of(source)
        self.labels = self.head.labels
        activations = {"softmax": nn.Softmax(-1), "sigmoid": nn.Sigmoid(), "none": nn.Identity()}
        self._activation = activations[self.head.activation]
        self._pads = self._ignores_padding()

    @torch.no_grad()
    def _ignores_padding(self) -> bool:
        """A decoder may have no padding token, or take it for the text's last."""
        with refusing(self.source):
            alone = torch.cat([self._logits([pair]) for pair in _PROBE])
        try:
            return torch.allclose(self._logits(_PROBE), alone, rtol=1e-4, atol=1e-4)
        except ValueError:
            return False

    def _logits(self, pairs: Sequence[Pair]) -> Tensor:
        encoded = self.tokens.tokenizer(
            [text for _, text in pairs],
            truncation=True,
            max_length=self.tokens.longest,
            padding=len(pairs) > 1,
            return_tensors="pt",
        )
        return self.model(**encoded.to(self.device)).logits.float()

    def _outputs(self, pairs: Sequence[Pair]) -> Tensor:
        parts = [pairs] if self._pads else [[pair] for pair in pairs]
        logits = torch.cat([self._logits(part) for part in parts])
        return logits - logits.mean(1, keepdim=True) if self.head.exclusive else logits


class Embedder(Deployed):
    """Its vectors are those of `encode_query` and `encode_document`."""

    kind = "embedding"

    def __init__(
        self,
        source: str | Path,
        device: str | torch.device = "cpu",
        prefixes: Sequence[str] | None = None,
    ) -> None:
        super().__init__(source, device)
        self._assemble("SentenceTransformer")
        self._steps.requires_grad_(False)
        self.model.requires_grad_()
        self.kept = self._steps.truncate_dim
        self._modules = settings_in(self.tokens.folder, "modules.json") or _IMPLIED
        self._normalises = self._modules[-1]["type"].endswith(".Normalize")
        similarity = self._steps.similarity_fn_name
        if similarity not in ("cosine", "dot") and (self.kept or not self._normalises):
            raise InputError(f"{source} compares by {similarity}, not cosine or dot")
        self._cosine = similarity == "cosine"
        # The library always has both, so neither takes a default prompt or one called `passage`.
        prompts = [self._steps.prompts[task] for task in _TASKS]
        given = prefixes or self._config.get(_KEPT)
        if not (given or any(prompts)) and self._card_names(_E5):
            given = _E5
        if given:
            self._config[_KEPT] = given
        query, document = given or prompts
        self.prefixes = (query, document)
        self._new_prompts = dict(zip(_TASKS, prefixes, strict=True)) if prefixes else {}
        with refusing(source), torch.no_grad():
            self._outputs(_PROBE)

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

    @torch.no_grad()
    def encode(self, pairs: Sequence[Pair]) -> Tensor:
        """`outputs`, cut as a user gets them. The product of two is the model's similarity."""
        vectors = self.outputs(pairs)[:, : self.kept]
        return F.normalize(vectors) if self._cosine else vectors

    def scores(self, pairs: Sequence[Pair]) -> np.ndarray:
        """Each distinct query and text is read once."""
        columns = np.array(pairs, dtype=object).T
        queries, first = np.unique(columns[0], return_inverse=True)
        texts, second = np.unique(columns[1], return_inverse=True)
        a = self.encode([(query, "") for query in queries])
        b = self.encode([("", text) for text in texts])
        parts = (slice(start, start + 4096) for start in range(0, len(pairs), 4096))  # for memory
        found = torch.cat([(a[first[part]].double() * b[second[part]]).sum(1) for part in parts])
        return found[:, None].cpu().numpy()

    def fold(self, matrix: Tensor, offset: Tensor) -> None:
        self.filter = {"linear.weight": matrix.contiguous(), "linear.bias": offset.contiguous()}

    def _representations(self, pairs: Sequence[Pair]) -> Tensor:
        """`pairs` are all queries, or all texts."""
        role = int(bool(pairs[0][1]))
        texts = [pair[role] for pair in pairs]
        found = self._features(texts, prompt=self.prefixes[role], task=_TASKS[role])
        for step in list(self._steps)[: len(self._steps) - self._normalises]:
            found = step(found)
        pooled = found["sentence_embedding"].float()
        return F.linear(pooled, *self.filter.values()) if self.filter else pooled

    def _outputs(self, pairs: Sequence[Pair]) -> Tensor:
        vectors = self._representations(pairs)
        return F.normalize(vectors) if self._normalises or self._cosine else vectors

    def _more_files(self) -> dict[str, Any]:
        """What was folded in becomes a Dense module, before the vectors are normalised."""
        files: dict[str, Any] = {}
        modules = list(self._modules)
        weights = {m["path"]: s.state_dict() for m, s in zip(modules, self._steps, strict=True)}
        if self._modules is _IMPLIED:
            files["1_Pooling/config.json"] = self._steps[1].get_config_dict()
        if self._new_prompts:  # so that `encode_query` gives what was trained and measured
            settings = settings_in(self.tokens.folder, _SETTINGS)
            prompts = (settings.get("prompts") or {}) | self._new_prompts
            files[_SETTINGS] = settings | {"prompts": prompts}
        if self.filter:
            dense = {"path": f"{len(modules)}_Dense", "type": "sentence_transformers.models.Dense"}
            modules.insert(len(modules) - self._normalises, dense)
            modules = [module | {"idx": i, "name": str(i)} for i, module in enumerate(modules)]
            weights[dense["path"]] = self.filter
            files[f"{dense['path']}/config.json"] = {
                "in_features": len(self.filter["linear.bias"]),
                "out_features": len(self.filter["linear.bias"]),
                "activation_function": "torch.nn.modules.linear.Identity",
            }
        for path, state in weights.items():
            if path and state:  # the transformer's path is empty
                files[f"{path}/model.safetensors"] = save(self._stored(state))
        return files | {"modules.json": modules}
