"""A batch of token ids to one vector a text, by the plain forward pass or by the packed one."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor

from embedders import int8, packed

Batch = Sequence[list[int]]
Encoder = Callable[[Batch, int | None], Tensor]
"""Takes a batch and the position to read (see `Frame.read_at`), and gives [texts, width]."""


def plain(model: Any, batch: Batch, read_at: int | None) -> Tensor:
    """The model's own forward pass, padded on the right whatever its tokenizer prefers."""
    longest = max(map(len, batch))
    padding = getattr(model.config, "pad_token_id", None) or 0
    ids = _send([ids + [padding] * (longest - len(ids)) for ids in batch], model)
    lengths = _send([len(ids) for ids in batch], model)
    mask = torch.arange(longest, device=model.device) < lengths[:, None]
    states: Tensor = model(input_ids=ids, attention_mask=mask.long()).last_hidden_state
    if read_at is None:
        return states.float().masked_fill(~mask[..., None], 0).sum(1) / lengths[:, None]
    return states[torch.arange(len(batch), device=model.device), read_at % lengths].float()


def fast(model: Any, layers: list[packed.Layer], batch: Batch, read_at: int | None) -> Tensor:
    """The packed forward pass. It is quickest on a batch that is sorted by length."""
    lengths = [len(ids) for ids in batch]
    runs = [(len(list(run)), length) for length, run in groupby(lengths)]
    sizes = [count * length for count, length in runs]
    tokens = _send([token for ids in batch for token in ids], model).split(sizes)
    blocks = [model.embeddings(ids.view(run)) for ids, run in zip(tokens, runs, strict=True)]
    heads = model.config.num_attention_heads
    if read_at is None:
        states = packed.forward(layers, heads, blocks, None).float().split(sizes)
        return torch.cat([s.view(*run, -1).mean(1) for s, run in zip(states, runs, strict=True)])
    rows = [end - n + read_at % n for end, n in zip(accumulate(lengths), lengths, strict=True)]
    return packed.forward(layers, heads, blocks, _send(rows, model)).float()


@torch.inference_mode()
def can_pack(model: Any) -> bool:
    """Whether a float32 model has the packed pass's parts, and gives the same vectors by it."""
    layers = packed.find_layers(model)
    if not layers:
        return False
    probe = [list(range(5, 5 + length)) for length in (3, 11, 11)]
    try:
        ours = fast(model, layers, probe, -2)
    except (RuntimeError, TypeError, AttributeError):  # the same parts, wired in another way
        return False
    return torch.allclose(ours, plain(model, probe, -2), atol=1e-4, rtol=1e-4)


def make_encoder(model: Any, *, pack: bool) -> Encoder:
    layers = packed.find_layers(model) if pack else None
    return partial(fast, model, layers) if layers else partial(plain, model)


@torch.inference_mode()
def make_int8_encoder(model: Any, sample: Batch) -> Encoder:
    """For a model that `can_pack`, on a CPU. `sample` shows the sizes of its activations."""
    layers = packed.find_layers(model) or []
    return partial(fast, model, int8.quantise(layers, lambda some: fast(model, some, sample, None)))


def _send(values: Sequence[Any], model: Any) -> Tensor:
    """Copy integers to the model's device without waiting for the work that is queued there."""
    tensor = torch.from_numpy(np.array(values, dtype=np.int64))
    if model.device.type == "cuda":
        return tensor.pin_memory().to(model.device, non_blocking=True)
    return tensor.to(model.device)
