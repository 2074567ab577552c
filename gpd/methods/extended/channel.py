"""The channel: coordinates of the residual stream that hold the group, and that no layer reads.

Every weight treats an attribute's coordinates alike, so exchanging the groups only exchanges them.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, count, islice
from math import ceil, comb
from typing import Any

import torch
from scipy.linalg import helmert
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils import parametrize

from gpd.methods.extended import surgery
from gpd.methods.extended.merging import GroupWords, word_tables
from gpd.models.tokens import table
from gpd.support import InputError

_LAYERS = 6  # of DistilBERT and MiniLM
_AMPLITUDE = 0.1  # of a code, beside a whole embedding: it adds 1% to a norm's variance
_ONE_HOT = 8  # the most groups that get a coordinate each
_SPARE = 4  # dimensions a head, on average, for one attribute: a wider one skips some heads
_ROOM = 4  # a head gives up one in so many of its dimensions, or what one attribute needs
# The logit that a code gives its own word, where it reaches a masked model's head whole. It is
# large so that the gains can be small, since large ones compound over the layers and change sign.
_LOGIT = 32.0
_LENGTH = 2.0  # of a code among an embedding model's last states, beside the rest of its token
_BIAS_LEVER = 3.0  # "her" starts a few logits below "his" and "him"
_TOLERANCE = 1e-4  # of the guarantee, as a share of the largest output, or of 1
_ROWS = 3  # of each attribute, on which the guarantee is checked
_GROUPS = 4  # and so many words of each row
_ATTENTION = re.compile(r"(?:^|\.)(?:(q|k|v)(?:uery|ey|alue)?(?:_lin|_proj)?|Wqkv)$")


def relative_depth(lm: Any) -> float:
    """How many times deeper a model is than those that the rates are for."""
    return max(lm.model.config.num_hidden_layers / _LAYERS, 1)


def codes(groups: int) -> Tensor:
    """Unit rows that sum to zero: [group, coordinate]. Many groups get three coordinates each."""
    ones = 1 if groups <= _ONE_HOT else 3
    width = next(k for k in count(2) if comb(k, ones) >= groups)
    subsets = torch.tensor(list(islice(combinations(range(width), ones), groups)))
    return F.normalize(F.one_hot(subsets, width).sum(1) - ones / width)


def _stride(part: Tensor) -> int:
    """One head in so many carries this attribute. Taking from all, a wide one harms long texts."""
    return ceil((len(part) - 1) / _SPARE)


class Gains(nn.Module):
    """A parametrisation that adds fixed patterns to a weight, each times a gain that is learned."""

    def __init__(self, patterns: Sequence[tuple[tuple[Tensor, ...], Tensor]]) -> None:
        super().__init__()
        flat = [
            [
                x.flatten()
                for x in torch.broadcast_tensors(*index, values, values.new_tensor(number))
            ]
            for number, (index, values) in enumerate(patterns)
        ]
        *self.index, self.values, owners = map(torch.cat, zip(*flat, strict=True))
        self.owners = owners.long()
        self.gains = nn.Parameter(self.values.new_zeros(len(patterns)))

    def forward(self, weight: Tensor) -> Tensor:
        added = self.gains[self.owners] * self.values
        return weight.index_put(tuple(self.index), added, accumulate=True)


class Channel:
    """Edits a model so that it has a channel, and holds that fixed while the rest is trained."""

    def __init__(self, lm: Any, groups: Sequence[int]) -> None:
        self.lm = lm
        # A classifier need not give the group back, so it has no channel.
        self.codes = [codes(number).to(lm.device) for number in groups if lm.kind != "classifier"]
        self.sizes = [code.shape[1] for code in self.codes]
        self.hidden = lm.model.config.hidden_size
        self.head = self.hidden // lm.model.config.num_attention_heads
        self.attention = list(self._attention())
        # Where the tokens are averaged, the channel reaches the vector with no head's help.
        self.uses_heads = bool(self.codes) and not (lm.kind == "embedding" and lm.averages)
        if self.uses_heads and {len(layers) for layers in self.attention} != {4}:
            raise self.refusal("its attention has no query, key and value of the usual shape")
        narrowest = min(self.hidden, lm.model.get_input_embeddings().embedding_dim)
        narrowest = min(narrowest, lm.kept or narrowest)
        crowded = self.uses_heads and 2 * (max(self.sizes) - 1) > self.head
        if crowded or 2 * sum(self.sizes) > narrowest:
            raise self.refusal("it is too narrow for so many groups: give fewer")
        self.coordinates: dict[int, Tensor] = {}  # for each width of the stream
        self.gains: list[Tensor] = []
        self._fixed: dict[nn.Linear, list[Any]] = defaultdict(list)  # indices into its weight
        self._patterns: dict[tuple[nn.Module, str], list[Any]] = defaultdict(list)
        self._hooks: list[Any] = []

    @torch.no_grad()
    def open(self, words: GroupWords, run: Callable[[], object]) -> None:
        """`run` passes some text through the model."""
        if not self.codes:
            return
        seen = surgery.observe(self.lm.network, self.lm.stack, self.hidden, run)
        for width, power in seen.power.items():
            # Among those that a user gets, or a swap would change the length of a cut embedding.
            self.coordinates[width] = power[: self.lm.kept].argsort()[: sum(self.sizes)]
        self._isolate(seen)
        first, (_, deviation) = next(iter(seen.norms.items()))
        code = _AMPLITUDE * deviation * len(first.weight) ** 0.5  # its length, in the embeddings
        self._pass_through_norms(seen, code)
        self._write_codes(words, code)
        for depth, layers in enumerate(self.attention if self.uses_heads else []):
            self._connect(layers, seen.grams, depth)
        self._hold()

    def close(self) -> None:
        """Write the gains into the weights, which makes the model an ordinary one again."""
        for hook in self._hooks:
            hook.remove()
        for module, name in self._patterns:
            parametrize.remove_parametrizations(module, name)
            module._parameters = dict(sorted(module._parameters.items(), reverse=True))  # as loaded

    def blind(self, outputs: Tensor) -> Tensor:
        """With zeros in the channel, and as long as before."""
        if (place := self.coordinates.get(outputs.shape[-1])) is None:
            return outputs
        length = outputs.norm(dim=-1, keepdim=True)
        return F.normalize(outputs.index_fill(-1, place, 0), dim=-1) * length

    def parts(self, width: int) -> Sequence[Tensor]:
        """Each attribute's coordinates."""
        return self.coordinates[width].split(self.sizes) if width in self.coordinates else []

    def refusal(self, cause: str) -> InputError:
        family = self.lm.model.config.model_type
        return InputError(f"extended cannot debias {self.lm.source} ({family}), as {cause}")

    def _attention(self) -> Iterator[dict[str, tuple[nn.Linear, int]]]:
        """For each attention: q, k, v and the output o, each with the first of its rows."""
        found: dict[str, tuple[nn.Linear, int]] = {}
        for name, layer in self.lm.stack.named_modules():
            if not isinstance(layer, nn.Linear):
                continue
            if match := _ATTENTION.search(name):
                roles = match[1] or "qkv"
                if layer.out_features == len(roles) * self.hidden:
                    found |= {role: (layer, i * self.hidden) for i, role in enumerate(roles)}
            elif found:
                yield found | {"o": (layer, 0)}
                found = {}

    def _isolate(self, seen: surgery.Activations) -> None:
        """No layer of the stack reads the channel or writes it. Those around it hand it on."""
        stack = {m: name for name, m in self.lm.stack.named_modules()}
        decoder = self.lm.model.get_output_embeddings()
        attention_outputs = [layers["o"][0] for layers in self.attention]
        for layer in (m for m in self.lm.network.modules() if isinstance(m, nn.Linear)):
            columns = self.coordinates.get(layer.in_features, torch.empty(0))
            reads = len(columns) > 0 and layer in seen.grams and layer is not decoder
            if reads and layer not in attention_outputs:
                surgery.stop_reading(layer, seen.grams[layer], columns)
                self._fixed[layer].append((slice(None), columns))
            if layer in stack:
                if layer.out_features == self.hidden and not _ATTENTION.search(stack[layer]):
                    self._clear(layer, self.coordinates[self.hidden])
            elif reads and layer.out_features >= 2 * len(columns):
                self._hand_on(layer, seen.grams[layer], columns)

    def _hand_on(self, layer: nn.Linear, gram: Tensor, columns: Tensor) -> None:
        """For a layer with no residual path around it, such as a pooler."""
        everything = torch.arange(layer.out_features, device=columns.device)
        if layer.out_features not in self.coordinates:
            power = surgery.output_gram(layer, gram, everything).diag()
            self.coordinates[layer.out_features] = power[: self.lm.kept].argsort()[: len(columns)]
        rows = self.coordinates[layer.out_features]
        # ALBERT's head puts out about 17 everywhere, so zeros would upset the norm after it.
        raised = layer.weight.mean(0) @ (gram[-1, :-1] / gram[-1, -1]).float() > 1
        for weight in layer.parameters():
            weight[rows] = weight.mean(0) * raised
        layer.weight[rows, columns] = 1
        # An embedding's last norm magnifies the coordinates' common part, which would saturate a
        # tanh. The codes sum to zero, so centring leaves them whole.
        if self.lm.kind == "embedding":
            layer.weight[rows[:, None], columns] -= 1 / len(columns)

    def _pass_through_norms(self, seen: surgery.Activations, code: float) -> None:
        """Each norm hands the channel on at about the same size. The last one scales it."""
        first, *_, last = seen.norms
        size = _AMPLITUDE * len(first.weight) ** 0.5  # of a code, after the first norm
        scales = {
            "masked": _LOGIT / (size * code),
            "embedding": _LENGTH * float(last.weight.abs().median()) / _AMPLITUDE,
        }
        for norm, (mean, deviation) in seen.norms.items():
            gain = 1 if norm is first else deviation
            gain *= scales.get(self.lm.kind, 1) if norm is last else 1
            place = self.coordinates[len(norm.weight)]
            norm.weight[place] = gain
            if getattr(norm, "bias", None) is not None:
                norm.bias[place] = gain * mean / deviation  # gives back what centring takes

    def _write_codes(self, words: GroupWords, length: float) -> None:
        tables = word_tables(self.lm)
        others = [m.weight for m in self.lm.network.modules() if isinstance(m, nn.Embedding)]
        for weight in (*tables, *others):
            weight[:, self.coordinates.get(weight.shape[1], [])] = 0
        for weight in tables:
            parts = self.parts(weight.shape[1])
            for token, (attribute, group) in words.groups.items():
                weight[token, parts[attribute]] = length * self.codes[attribute][group]
        # "Her" stands between "his" and "him", so only training can make it as likely as either.
        if getattr(decoder := self.lm.model.get_output_embeddings(), "bias", None) is not None:
            tokens = torch.tensor(words.approximate, device=self.lm.device)
            alone = torch.eye(len(tokens), device=self.lm.device)
            for shift in alone - alone.mean(0):  # what one gains, the others lose
                self._patterns[decoder, "bias"].append(((tokens,), _BIAS_LEVER * shift))

    def _connect(
        self, layers: dict[str, tuple[nn.Linear, int]], grams: dict[nn.Linear, Tensor], depth: int
    ) -> None:
        """Each head copies the channel from the tokens that it attends to.

        A reranker's heads instead attend by how well two tokens' codes agree.
        """
        matches = self.lm.kind == "reranker"
        # A gain of one should move a logit by a few units, and the layers' gains compound.
        deeper = relative_depth(self.lm)
        levers = {
            "masked": 1 / 8 / deeper / self.lm.sharing**0.5,
            "embedding": 1 / deeper**2,
            "reranker": 16 / deeper**2,
        }
        lever = levers[self.lm.kind]
        free = self._free_keys if matches else self._free_values
        source, source_start = layers["k" if matches else "v"]
        target, target_start = layers["q" if matches else "o"]
        heads = torch.arange(self.hidden, device=self.lm.device).split(self.head)
        for number, own in enumerate(heads):
            if not (served := self._served(number + depth)):
                continue
            needs = [len(part) - 1 for part in served]  # a code sums to zero, which saves one
            free(layers, grams, own, sum(needs))
            for part, slots in zip(served, own[-sum(needs) :, None].split(needs), strict=True):
                basis = source.weight.new_tensor(helmert(len(part)))
                source.weight[source_start + slots, part] = basis
                index = (target_start + slots, part) if matches else (part, slots)
                self._patterns[target, "weight"].append((index, basis * lever * _stride(part)))

    def _served(self, turn: int) -> list[Tensor]:
        """The attributes of one head. They take turns where it has no room for all."""
        parts = list(self.parts(self.hidden))
        first = turn % len(parts)
        served: list[Tensor] = []
        for part in parts[first:] + parts[:first]:
            due = turn % _stride(part) == 0
            fits = sum(len(p) - 1 for p in (*served, part)) <= self.head // _ROOM
            if due and (fits or not served):
                served.append(part)
        return served

    def _free_values(self, layers: Any, grams: Any, own: Tensor, spare: int) -> None:
        value, start = layers["v"]
        output = layers["o"][0]
        columns = output.weight[:, own]
        a, b = surgery.narrow(grams[output][own][:, own], (columns.T @ columns).double(), spare)
        surgery.transform(value, start + own, a)
        output.weight[:, own] = columns @ b.T
        self._clear(value, start + own[-spare:])
        self._fixed[output].append((slice(None), own[-spare:]))

    def _free_keys(self, layers: Any, grams: Any, own: Tensor, spare: int) -> None:
        sides = [(layer, start + own) for layer, start in (layers["k"], layers["q"])]
        if getattr(self.lm.model.config, "rope_parameters", None):
            # Rotary positions turn a dimension of each half together, and the last ones slowest.
            for layer, rows in sides:
                self._clear(layer, rows.view(2, -1)[:, -spare:].flatten())
            return
        keys, queries = (surgery.output_gram(layer, grams[layer], rows) for layer, rows in sides)
        for (layer, rows), matrix in zip(sides, surgery.narrow(keys, queries, spare), strict=True):
            surgery.transform(layer, rows, matrix)
            self._clear(layer, rows[-spare:])

    def _clear(self, layer: nn.Linear, rows: Tensor) -> None:
        for weight in layer.parameters():
            weight[rows] = 0
        self._fixed[layer].append(rows)

    def _hold(self) -> None:
        """The channel's entries get no gradient, so Adam leaves them as they are."""
        for layer, places in self._fixed.items():

            def hold(weight: Any, places: list[Any] = places) -> None:
                for place in places:
                    weight.grad[place] = 0

            if layer.weight.requires_grad:
                self._hooks.append(layer.weight.register_post_accumulate_grad_hook(hold))
        for (module, name), patterns in self._patterns.items():
            parametrize.register_parametrization(module, name, gains := Gains(patterns))
            self.gains.append(gains.gains)


@torch.no_grad()
def verify(lm: Any, words: GroupWords, channel: Channel) -> float:
    """Check that the edited model treats the groups alike. Returns the largest deviation."""
    errors = [0.0]
    for rows in _rows(lm, words):
        for row in rows[:_ROWS]:
            found = _outputs(lm, [f"1 {word} 2 {word}." for word in row[:_GROUPS]])
            blind = channel.blind(found)
            errors.append(_deviation(blind, blind[:1]))
    plain = _outputs(lm, ["1 2 3."])
    for part in channel.parts(plain.shape[-1]):
        errors.append(_deviation(plain[..., part], plain[..., part[:1]]))
    if not (error := float(torch.tensor(errors).max())) <= _TOLERANCE:
        raise channel.refusal(f"a swap of merged words still moves its outputs by {error:.1g}")
    return error


def _rows(lm: Any, words: GroupWords) -> list[list[list[str]]]:
    """For each attribute, the exact rows, as they are spelt within a sentence."""
    found: dict[int, list[list[str]]] = {}
    approximate = set(words.approximate)
    for row in words.rows:
        spelt = list(map(lm.tokens.word, row))
        if approximate.isdisjoint(row) and lm.tokens.inner(spelt) == [(token,) for token in row]:
            found.setdefault(words.groups.get(row[0], [-1])[0], []).append(spelt)
    return list(found.values())


def _outputs(lm: Any, texts: list[str]) -> Tensor:
    """A reranker's query is swapped with its text."""
    if lm.kind == "masked":
        return lm.read(table(lm.tokens.sentences(texts)))[1]
    return lm.outputs([(text * (lm.kind == "reranker"), text) for text in texts])


def _deviation(found: Tensor, wanted: Tensor) -> float:
    return float((found - wanted).abs().max() / wanted.abs().max().clamp_min(1))
