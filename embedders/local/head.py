"""The base model's MLM head, for what needs words and not states, and for training to keep."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, gelu, layer_norm, linear
from transformers.modeling_outputs import BaseModelOutput

from embedders.arrays import Arrays
from embedders.local.loading import Base, load_masked_lm

_STATES_AT_ONCE = 256  # each has a logit for every word


class Head(nn.Module):
    def __init__(self, base: Base) -> None:
        super().__init__()
        # Each family wires its head in its own way, so the whole model is kept, less its encoder.
        self._model = load_masked_lm(base)
        setattr(self._model, self._model.base_model_prefix, _Bypass())
        self._model.to(base.model.device)
        self._words: Tensor = base.model.get_input_embeddings().weight

    def logits(self, states: Tensor) -> Tensor:
        """Map states, [states, width], to logits, [states, vocabulary]."""
        logits: Tensor = self._model(inputs_embeds=states[None]).logits[0]
        return logits

    def forward(self, states: Tensor, top_k: int) -> Tensor:
        """Average the static embeddings of each state's likeliest tokens, by their probability."""
        logits, ids = self.logits(states).topk(top_k)
        return torch.einsum("sk,skw->sw", logits.softmax(1), self._words[ids])

    def blend(self, states: Tensor, top_k: int) -> Tensor:
        """Do as `forward` to states in any shape, by a quicker step that ONNX has no match for."""
        blends = []
        for block in states.flatten(0, -2).split(_STATES_AT_ONCE):
            logits, ids = self.logits(block).topk(top_k)
            shares = logits.softmax(1)
            blends.append(embedding_bag(ids, self._words, mode="sum", per_sample_weights=shares))
        return torch.cat(blends).view(*states.shape[:-1], -1)

    def first_part(self) -> Arrays | None:
        """Return the head's weights before the vocabulary's matrix, as `transform` takes them.

        Return None if this head is not built of a dense layer, a GELU and a layer norm.
        """
        modules = list(self._model.modules())
        dense = next((m for m in modules if isinstance(m, nn.Linear)), None)
        norm = next((m for m in modules if isinstance(m, nn.LayerNorm)), None)
        if not (dense and norm and dense.in_features == dense.out_features):
            return None
        parts = {
            "weight": dense.weight,
            "bias": dense.bias,
            "gain": norm.weight,
            "shift": norm.bias,
        }
        zeros = torch.zeros(dense.out_features)
        return Arrays.of_tensors({name: zeros if p is None else p for name, p in parts.items()})


def transform(states: Tensor, head: Mapping[str, Tensor]) -> Tensor:
    changed = gelu(linear(states, head["weight"], head["bias"]))
    return layer_norm(changed, changed.shape[-1:], head["gain"], head["shift"])


class _Bypass(nn.Module):
    def forward(self, *_: Any, inputs_embeds: Any, **__: Any) -> BaseModelOutput:
        return BaseModelOutput(last_hidden_state=inputs_embeds)
