"""The fast forward pass of BERT-shaped encoders: no padding, and no work that is not read.

A batch is one flat matrix of tokens. Only attention needs to know where a text ends, and it
runs on each block of equally long texts, so it needs no mask either.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter

import torch
from torch import Tensor, nn
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import scaled_dot_product_attention

Step = Callable[[Tensor], Tensor]

# All but cuDNN's, which plans anew for each shape, and a packed batch has dozens.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


@dataclass(frozen=True)
class Layer:
    """The parts of one post-norm transformer layer."""

    query: Step
    key: Step
    value: Step
    merge: Step
    attention_norm: Step
    expand: Step
    activation: Step
    contract: Step
    output_norm: Step


# Where a model keeps its layers, and where a layer keeps the parts of `Layer`, in order.
_LAYOUTS = {
    "encoder.layer": attrgetter(
        "attention.self.query",
        "attention.self.key",
        "attention.self.value",
        "attention.output.dense",
        "attention.output.LayerNorm",
        "intermediate.dense",
        "intermediate.intermediate_act_fn",
        "output.dense",
        "output.LayerNorm",
    ),
    "transformer.layer": attrgetter(
        "attention.q_lin",
        "attention.k_lin",
        "attention.v_lin",
        "attention.out_lin",
        "sa_layer_norm",
        "ffn.lin1",
        "ffn.activation",
        "ffn.lin2",
        "output_layer_norm",
    ),
}


def find_layers(model: nn.Module) -> list[Layer] | None:
    """The model's layers, if it is made of nothing but embeddings and the parts of `Layer`."""
    for path, parts_of in _LAYOUTS.items():
        try:
            parts = [parts_of(layer) for layer in attrgetter(path)(model)]
            used = nn.ModuleList([model.get_submodule("embeddings")])
            used.extend(part for layer in parts for part in layer if isinstance(part, nn.Module))
        except AttributeError:
            continue
        if set(used.parameters()) == set(model.parameters()):
            return [Layer(*layer) for layer in parts]
    return None


def forward(
    layers: Sequence[Layer],
    heads: int,
    blocks: Sequence[Tensor],
    rows: Tensor | None,
    read: Sequence[int],
) -> Tensor:
    """The states of the `read` layers, for `blocks` of embedded texts, each [texts, length, width].

    `rows` names equally many tokens of each text, counted through the whole batch. The highest
    layer is computed for those alone. The result is [rows, read, width]; None gives all tokens.
    """
    shapes = [(block.shape[0], block.shape[1]) for block in blocks]
    states = torch.cat([block.flatten(0, 1) for block in blocks])  # [tokens, width]
    wanted, top, found = slice(None) if rows is None else rows, read[-1], []
    with sdpa_kernel(_ATTENTION):
        for number, layer in enumerate(layers[: top - 1], start=1):
            states = _apply(layer, heads, shapes, states, states)
            if number in read:
                found.append(states[wanted])
        found.append(_apply(layers[top - 1], heads, shapes, states, states[wanted]))
    return torch.stack(found, dim=1)


def _apply(
    layer: Layer, heads: int, shapes: Sequence[tuple[int, int]], states: Tensor, wanted: Tensor
) -> Tensor:
    context = _attend(layer.query(wanted), layer.key(states), layer.value(states), heads, shapes)
    wanted = layer.attention_norm(layer.merge(context).add_(wanted))
    return layer.output_norm(layer.contract(layer.activation(layer.expand(wanted))).add_(wanted))


def _attend(
    query: Tensor, key: Tensor, value: Tensor, heads: int, shapes: Sequence[tuple[int, int]]
) -> Tensor:
    texts = [count for count, _ in shapes]
    tokens = [count * length for count, length in shapes]
    each = len(query) // sum(texts)
    queries = query.split(tokens if len(query) == len(key) else [each * count for count in texts])
    contexts = []
    for count, *block in zip(texts, queries, key.split(tokens), value.split(tokens), strict=True):
        # [texts * length, width] -> [texts, heads, length, width / heads]
        q, k, v = (x.view(count, -1, heads, x.shape[1] // heads).transpose(1, 2) for x in block)
        contexts.append(
            scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2).flatten(0, 1)
        )
    return torch.cat(contexts)
