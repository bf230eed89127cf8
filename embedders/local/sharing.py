"""A decoder's pass over sequences that begin alike: their common tokens go through it once."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from embedders.local.encoders import Batch, Taps, plain
from embedders.local.tokens import Ids


def common_start(sequences: Sequence[Ids], taps: Taps) -> Ids:
    """The tokens that all the sequences begin with, as far as none of them is read."""
    if len(sequences) < 2 or taps.places is None or max(taps.places) >= 0:
        return ()
    unread = min(map(len, sequences)) + min(taps.places)
    first, last = min(sequences), max(sequences)  # what these two share, all do
    return first[: next((at for at in range(unread) if first[at] != last[at]), unread)]


def after(model: Any, start: Ids, taps: Taps) -> Callable[[Batch], Tensor]:
    """An encoder for whole sequences that begin with `start`."""
    cache = model(torch.tensor([start], device=model.device), use_cache=True).past_key_values

    def encode(batch: Batch) -> Tensor:
        past = copy.deepcopy(cache)  # a pass appends to it
        past.batch_repeat_interleave(len(batch))
        return plain(model, [ids[len(start) :] for ids in batch], taps, past=past)

    return encode


@torch.inference_mode()
def can_share(model: Any) -> bool:
    """Whether a float32 decoder keeps keys and values, and gives the same vectors from them."""
    probe = [tuple(range(5, 5 + length)) for length in (9, 6)]
    taps = Taps((model.config.num_hidden_layers,), (-1,))
    try:
        ours = after(model, probe[0][:4], taps)(probe)
    except (RuntimeError, TypeError, AttributeError, ValueError):  # a recurrent state, say
        return False
    expected = plain(model, probe, taps)
    return bool((ours - expected).norm() <= 1e-4 * expected.norm())
