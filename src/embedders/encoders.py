"""A batch of token ids to the states that are read, by the plain forward pass or the packed one."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from embedders import int8, packed
from embedders.tokens import HIDDEN, Ids


@dataclass(frozen=True)
class Taps:
    """Where a forward pass is read."""

    layers: tuple[int, ...]
    """Counted from 1, and in order."""
    places: tuple[int, ...] | None
    """As in `Frame.read_at`. The mean counts as one place."""

    def pick(self, states: Tensor, wanted: "Taps") -> Tensor:
        """From the states of these taps, those of `wanted`'s one layer: [texts, places, width]."""
        states = states[:, self.layers.index(*wanted.layers)]
        if self.places is None or wanted.places is None:
            return states
        return states[:, [self.places.index(place) for place in wanted.places]]


Batch = Sequence[Ids]
Encoder = Callable[[Batch, Taps], Tensor]
"""Gives float32 states, [texts, layers, places, width]."""


def plain(model: Any, batch: Batch, taps: Taps) -> Tensor:
    """The model's own forward pass, padded on the right whatever its tokenizer prefers."""
    longest, depth = max(map(len, batch)), model.config.num_hidden_layers
    ids = _send([[*ids, *[HIDDEN] * (longest - len(ids))] for ids in batch], model)
    lengths = _send([len(ids) for ids in batch], model)[:, None]
    seen = ids != HIDDEN
    output = model(
        inputs_embeds=_look_up(model, ids),
        attention_mask=seen.long(),
        output_hidden_states=taps.layers != (depth,),
    )
    layers = [
        output.hidden_states[n] if n < depth else output.last_hidden_state for n in taps.layers
    ]
    states = torch.stack(layers, dim=2).float()  # [texts, tokens, layers, width]
    if taps.places is None:
        sums = states.masked_fill(~seen[..., None, None], 0).sum(1)
        return (sums / lengths[..., None])[:, :, None]
    texts = torch.arange(len(batch), device=model.device)[:, None]
    return states[texts, _send(taps.places, model) % lengths].transpose(1, 2)


def fast(model: Any, layers: list[packed.Layer], batch: Batch, taps: Taps) -> Tensor:
    """The packed forward pass. It is quickest on a batch that is sorted by length."""
    lengths = [len(ids) - ids.count(HIDDEN) for ids in batch]
    runs, heads = _runs(lengths), model.config.num_attention_heads
    forward = partial(packed.forward, layers, heads, runs, _embed(model, batch), read=taps.layers)
    if taps.places is None:
        parts = forward(None).float().split([count * length for count, length in runs])
        means = [part.unflatten(0, run).mean(1) for part, run in zip(parts, runs, strict=True)]
        return torch.cat(means)[:, :, None]
    ends = zip(accumulate(lengths), lengths, strict=True)
    rows = [end - n + place % n for end, n in ends for place in taps.places]
    states = forward(_send(rows, model)).float()
    return states.view(len(batch), -1, *states.shape[1:]).transpose(1, 2)


def _embed(model: Any, batch: Batch) -> Tensor:
    """What the first layer is given, [tokens, width]. A hidden token only leaves its position."""
    tokens, runs = [token for ids in batch for token in ids], _runs(map(len, batch))
    words = _look_up(model, _send(tokens, model)).split([count * length for count, length in runs])
    names = inspect.signature(model.embeddings.forward).parameters
    name = next((name for name in names if name.endswith("_embeds")), "inputs_embeds")
    blocks = [
        model.embeddings(input_ids=None, **{name: block.unflatten(0, run)}).flatten(0, 1)
        for block, run in zip(words, runs, strict=True)
    ]
    if HIDDEN not in tokens:
        return torch.cat(blocks)
    return torch.cat(blocks)[_send([at for at, t in enumerate(tokens) if t != HIDDEN], model)]


def _look_up(model: Any, ids: Tensor) -> Tensor:
    """Given vectors, a model counts positions plainly. Given ids, RoBERTa would skip a [PAD]."""
    words: Tensor = model.get_input_embeddings()(ids.clamp(min=0))
    return words


def _runs(lengths: Iterable[int]) -> list[tuple[int, int]]:
    """For each run of equally long texts, their number and their length."""
    return [(len(list(run)), length) for length, run in groupby(lengths)]


@torch.inference_mode()
def can_pack(model: Any) -> bool:
    """Whether a float32 model has the packed pass's parts, and gives the same vectors by it."""
    layers = packed.find_layers(model)
    if not layers:
        return False
    probe = [tuple(range(5, 5 + length)) for length in (3, 11, 11)]
    taps = Taps((len(layers),), (-2,))
    try:
        ours = fast(model, layers, probe, taps)
    except (RuntimeError, TypeError, AttributeError):  # the same parts, wired in another way
        return False
    return torch.allclose(ours, plain(model, probe, taps), atol=1e-4, rtol=1e-4)


def make_encoder(model: Any, *, pack: bool) -> Encoder:
    layers = packed.find_layers(model) if pack else None
    return partial(fast, model, layers) if layers else partial(plain, model)


@torch.inference_mode()
def make_int8_encoder(model: Any, sample: Batch) -> Encoder:
    """For a model that `can_pack`, on a CPU. `sample` shows the sizes of its activations."""
    layers = packed.find_layers(model) or []
    taps = Taps((len(layers),), None)
    return partial(fast, model, int8.quantise(layers, lambda some: fast(model, some, sample, taps)))


def _send(values: Sequence[Any], model: Any) -> Tensor:
    """Copy integers to the model's device without waiting for the work that is queued there."""
    tensor = torch.from_numpy(np.array(values, dtype=np.int64))
    if model.device.type == "cuda":
        return tensor.pin_memory().to(model.device, non_blocking=True)
    return tensor.to(model.device)
