"""Forward passes that skip what a cloze does not need. They use the model's own weights."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from operator import attrgetter
from typing import Any

from torch import Tensor, nn
from torch.nn import functional as F

from gpd.models.batch import Batch

Step = Callable[[Tensor], Tensor]


class Encoder:
    """Any architecture, through its own forward pass. Only the vocabulary product is skipped."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def states(self, batch: Batch) -> Tensor:
        """The last layer's output at the wanted tokens: [wanted token, hidden]."""
        output = self.model.base_model(batch.ids, attention_mask=batch.tokens.filled.long())
        return batch.tokens.pack(output.last_hidden_state)[batch.wanted]

    def each_layer(self, batch: Batch) -> list[Tensor]:
        """The same for every layer."""
        visible = batch.tokens.filled.long()
        output = self.model.base_model(batch.ids, attention_mask=visible, output_hidden_states=True)
        return [batch.tokens.pack(states)[batch.wanted] for states in output.hidden_states[1:]]

    def features(self, batch: Batch) -> Tensor:
        """What the decoder multiplies by its rows, at the wanted tokens: [wanted token, width]."""
        return self.states_and_features(batch)[1]

    def states_and_features(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """Both, from one pass."""
        seen = []

        def divert(_: nn.Module, inputs: tuple[Tensor]) -> Tensor:
            seen.append(inputs[0])
            return inputs[0][:, :0]

        with (
            self.model.base_model.register_forward_hook(lambda *call: seen.append(call[2][0])),
            self.model.get_output_embeddings().register_forward_pre_hook(divert),
        ):
            self.model(batch.ids, attention_mask=batch.tokens.filled.long())
        states, features = (batch.tokens.pack(x)[batch.wanted] for x in seen)
        return states, features


@dataclass(frozen=True)
class Layer:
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

    def __init__(self, model: Any, stem: Step, layers: list[Layer], head: list[Step]) -> None:
        super().__init__(model)
        self.stem, self.layers, self.head = stem, layers, head
        self.heads = model.config.num_attention_heads

    def states(self, batch: Batch) -> Tensor:
        return deque(self._outputs(batch), maxlen=1)[0]

    def each_layer(self, batch: Batch) -> list[Tensor]:
        *below, last = self._outputs(batch)
        return [*(x.index_select(0, batch.wanted) for x in below), last]

    def _outputs(self, batch: Batch) -> Iterator[Tensor]:
        x = self.stem(batch.tokens.pack(self.model.base_model.embeddings(batch.ids)))
        visible = batch.tokens.filled[:, None, None, :]
        for depth, layer in enumerate(self.layers, 1):
            key = self._split(batch.tokens.pad(layer.key(x)))
            value = self._split(batch.tokens.pad(layer.value(x)))
            layout = batch.tokens
            if depth == len(self.layers):
                x, layout = x.index_select(0, batch.wanted), batch.outputs
            query = self._split(layout.pad(layer.query(x)))
            context = F.scaled_dot_product_attention(query, key, value, visible)
            x = layer.mix_norm(x + layer.mix(layout.pack(context.transpose(1, 2).flatten(2))))
            x = layer.norm(x + layer.shrink(layer.activate(layer.expand(x))))
            yield x

    def states_and_features(self, batch: Batch) -> tuple[Tensor, Tensor]:
        x = states = self.states(batch)
        for step in self.head:
            x = step(x)
        return states, x

    def _split(self, x: Tensor) -> Tensor:
        """[sequence, slot, hidden] → [sequence, head, slot, hidden / heads]"""
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)


def _parts(module: Any, names: str) -> list[Step]:
    return [attrgetter(name)(module) for name in names.split()]


def _bert(model: Any, head: list[Step]) -> Encoder:
    names = """attention.self.query attention.self.key attention.self.value attention.output.dense
        attention.output.LayerNorm intermediate.dense intermediate.intermediate_act_fn
        output.dense output.LayerNorm"""
    layers = [Layer(*_parts(layer, names)) for layer in model.base_model.encoder.layer]
    return PackedEncoder(model, nn.Identity(), layers, head)


def _distilbert(model: Any) -> Encoder:
    names = """attention.q_lin attention.k_lin attention.v_lin attention.out_lin sa_layer_norm
        ffn.lin1 ffn.activation ffn.lin2 output_layer_norm"""
    layers = [Layer(*_parts(layer, names)) for layer in model.base_model.transformer.layer]
    head = _parts(model, "vocab_transform activation vocab_layer_norm")
    return PackedEncoder(model, nn.Identity(), layers, head)


def _albert(model: Any) -> Encoder:
    names = """attention.query attention.key attention.value attention.dense attention.LayerNorm
        ffn activation ffn_output full_layer_layer_norm"""
    encoder, depth = model.base_model.encoder, model.config.num_hidden_layers
    groups = encoder.albert_layer_groups
    layers = [
        Layer(*_parts(layer, names))
        for i in range(depth)
        for layer in groups[i * len(groups) // depth].albert_layers
    ]
    if model.config.hidden_act == "gelu_new":  # the same function, in one kernel and not in eight
        layers = [replace(layer, activate=nn.GELU("tanh")) for layer in layers]
    head = _parts(model.predictions, "dense activation LayerNorm")
    return PackedEncoder(model, encoder.embedding_hidden_mapping_in, layers, head)


def encoder_for(model: Any) -> Encoder:
    match model.config.model_type:
        case "bert":
            return _bert(model, [model.cls.predictions.transform])
        case "roberta" | "xlm-roberta":
            return _bert(model, [model.lm_head.dense, F.gelu, model.lm_head.layer_norm])
        case "distilbert":
            return _distilbert(model)
        case "albert":
            return _albert(model)
        case _:
            return Encoder(model)
