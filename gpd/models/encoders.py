"""Forward passes that skip padding, and what a cloze does not need, on the model's own weights."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from gpd.models.tokens import HOLE

Step = Callable[[Tensor], Tensor]

WIDE = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"

_LEAST_OPERATIONS = 10**7  # in a smaller product, the change of layout costs more than it saves
# Each family's names for the fields of a `Layer`.
_BERT = """attention.self.query attention.self.key attention.self.value attention.output.dense
    attention.output.LayerNorm intermediate.dense intermediate.intermediate_act_fn
    output.dense output.LayerNorm""".split()
_DISTILBERT = """attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm
    ffn.lin1 ffn.activation ffn.lin2 output_layer_norm""".split()
_ALBERT = """attention.query attention.key attention.value attention.dense attention.LayerNorm
    ffn activation ffn_output full_layer_layer_norm""".split()


def linear(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`F.linear` through oneDNN, which uses AVX-512 on AMD processors where MKL does not."""
    suits = WIDE and x.is_cpu and not torch.is_autocast_enabled("cpu")
    if suits and x.numel() * len(weight) >= _LEAST_OPERATIONS:
        rows = x.flatten(0, -2).contiguous().to_mkldnn()
        return F.linear(rows, weight, bias).to_dense().unflatten(0, x.shape[:-1])
    return F.linear(x, weight, bias)


class _Linear(nn.Linear):
    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight, self.bias)


def reroute(model: nn.Module) -> None:
    """Send a model's linear layers through `linear`. Its weights and checkpoints do not change."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = _Linear


def mixed(device: torch.device, precision: str) -> torch.autocast:
    """For training. `auto` takes 16-bit products on a processor that has instructions for them."""
    native = device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)
    enabled = precision == "bfloat16" or (precision == "auto" and native)
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled)


def send(array: np.ndarray, device: torch.device) -> Tensor:
    """Copy to the device without waiting for it."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor


class Layout:
    """Converts between packed tokens [token, ...] and padded ones [sequence, slot, ...]."""

    def __init__(self, counts: np.ndarray, device: torch.device) -> None:
        filled = np.arange(counts.max()) < counts[:, None]
        self.filled = send(filled, device)  # [sequence, slot]: true where a token stands
        self.source = send(np.maximum(filled.cumsum() - 1, 0), device)  # each slot's packed token
        self.slots = send(np.flatnonzero(filled), device)  # each packed token's slot

    def pad(self, packed: Tensor) -> Tensor:
        if len(self.slots) < len(self.source):
            packed = packed.index_select(0, self.source)
        return packed.unflatten(0, self.filled.shape)

    def pack(self, padded: Tensor) -> Tensor:
        flat = padded.flatten(0, 1)
        return flat.index_select(0, self.slots) if len(self.slots) < len(flat) else flat


class Batch:
    """Sequences, and the tokens whose output is wanted. All indices are worked out on the host."""

    def __init__(self, ids: np.ndarray, wanted: np.ndarray, device: torch.device) -> None:
        """`ids` may have holes anywhere; `wanted` is a boolean array of the same shape."""
        real = ids != HOLE
        self.tokens = Layout(real.sum(1), device)
        self.outputs = Layout((wanted & real).sum(1), device)
        self.ids = self.tokens.pad(send(ids[real], device))  # [sequence, slot]
        self.wanted = send(np.flatnonzero(wanted[real]), device)  # indices into the packed tokens

    def run(self, model: Any, **options: Any) -> Any:
        return model(self.ids, attention_mask=self.tokens.filled.long(), **options)

    def pick(self, padded: Tensor) -> Tensor:
        return self.tokens.pack(padded)[self.wanted]


class Encoder:
    """Any architecture, through its own forward pass. Only the vocabulary product is skipped."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def states(self, batch: Batch) -> Tensor:
        """The last layer's output at the wanted tokens: [wanted token, hidden]."""
        return batch.pick(batch.run(self.model.base_model).last_hidden_state)

    def each_layer(self, batch: Batch) -> list[Tensor]:
        """The same for every layer."""
        output = batch.run(self.model.base_model, output_hidden_states=True)
        return [batch.pick(states) for states in output.hidden_states[1:]]

    def states_and_features(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """From one pass, the states and what the decoder multiplies by its rows."""
        seen = []

        def divert(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            seen.append(inputs[0])
            return inputs[0][:, :0]

        with (
            self.model.base_model.register_forward_hook(lambda *call: seen.append(call[2][0])),
            self.model.get_output_embeddings().register_forward_pre_hook(divert),
        ):
            batch.run(self.model)
        states, features = map(batch.pick, seen)
        return states, features


class Layer(NamedTuple):
    """The parts of a transformer layer that normalises after each residual sum."""

    query: Step
    key: Step
    value: Step
    mix: Step
    mix_norm: Step
    expand: Step
    activate: Step
    shrink: Step
    norm: Step


class PackedEncoder(Encoder):
    """BERT and its relatives: padding costs nothing, and the last layer runs only where wanted."""

    def __init__(self, model: Any, layers: Iterable, names: list[str], head: list[Step]) -> None:
        super().__init__(model)
        self.layers = [Layer(*attrgetter(*names)(layer)) for layer in layers]
        self.head = head
        self.stem: Step = nn.Identity()  # ALBERT widens its embeddings here

    def states(self, batch: Batch) -> Tensor:
        return deque(self._outputs(batch), maxlen=1)[0]

    def each_layer(self, batch: Batch) -> list[Tensor]:
        *below, last = self._outputs(batch)
        return [*(x.index_select(0, batch.wanted) for x in below), last]

    def states_and_features(self, batch: Batch) -> tuple[Tensor, Tensor]:
        x = states = self.states(batch)
        for step in self.head:
            x = step(x)
        return states, x

    def _outputs(self, batch: Batch) -> Iterator[Tensor]:
        layout = batch.tokens
        x = self.stem(layout.pack(self.model.base_model.embeddings(batch.ids)))
        visible = layout.filled[:, None, None, :]
        heads = (self.model.config.num_attention_heads, -1)

        def split(packed: Tensor) -> Tensor:  # [sequence, head, slot, hidden / heads]
            return layout.pad(packed).unflatten(2, heads).transpose(1, 2)

        for depth, layer in enumerate(self.layers, 1):
            key = split(layer.key(x))
            value = split(layer.value(x))
            if depth == len(self.layers):
                x = x.index_select(0, batch.wanted)
                layout = batch.outputs
            context = F.scaled_dot_product_attention(split(layer.query(x)), key, value, visible)
            x = layer.mix_norm(x + layer.mix(layout.pack(context.transpose(1, 2).flatten(2))))
            x = layer.norm(x + layer.shrink(layer.activate(layer.expand(x))))
            yield x


def encoder_for(model: Any) -> Encoder:
    base = model.base_model
    family = model.config.model_type
    if family == "bert":
        return PackedEncoder(model, base.encoder.layer, _BERT, [model.cls.predictions.transform])
    if family in ("roberta", "xlm-roberta"):
        head = [model.lm_head.dense, F.gelu, model.lm_head.layer_norm]
        return PackedEncoder(model, base.encoder.layer, _BERT, head)
    if family == "distilbert":
        head = [model.vocab_transform, model.activation, model.vocab_layer_norm]
        return PackedEncoder(model, base.transformer.layer, _DISTILBERT, head)
    if family != "albert":
        return Encoder(model)
    depth = model.config.num_hidden_layers
    groups = base.encoder.albert_layer_groups
    layers = [x for i in range(depth) for x in groups[i * len(groups) // depth].albert_layers]
    head = [model.predictions.dense, model.predictions.activation, model.predictions.LayerNorm]
    albert = PackedEncoder(model, layers, _ALBERT, head)
    albert.stem = base.encoder.embedding_hidden_mapping_in
    if model.config.hidden_act == "gelu_new":  # the same function, in one kernel and not in eight
        albert.layers = [layer._replace(activate=nn.GELU("tanh")) for layer in albert.layers]
    return albert
