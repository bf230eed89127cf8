"""A decoder's pass over sequences that begin alike: their common tokens go through it once."""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import Cache

from embedders.local.encoders import Batch, Taps, plain
from embedders.local.tokens import Ids


def common_start(sequences: Sequence[Ids], taps: Taps) -> Ids:
    """Return the tokens that all the sequences begin with, up to the first that is read."""
    if len(sequences) < 2 or taps.places is None or max(taps.places) >= 0:
        return ()
    unread = min(map(len, sequences)) + min(taps.places)
    first, last = min(sequences), max(sequences)  # what these two share, all do
    shared = next((at for at in range(unread) if first[at] != last[at]), unread)
    return first[:shared]


def after(model: Any, start: Ids, taps: Taps) -> Callable[[Batch], Tensor]:
    """Build an encoder for whole sequences that begin with `start`."""
    output = model(torch.tensor([start], device=model.device), use_cache=True)
    # Its name differs between versions of transformers, and the older one brings a warning.
    [cache] = (part for part in output.values() if isinstance(part, Cache))

    def encode(batch: Batch) -> Tensor:
        past = copy.deepcopy(cache)  # a pass appends to it
        past.batch_repeat_interleave(len(batch))
        return plain(model, [ids[len(start) :] for ids in batch], taps, past=past)

    return encode


@torch.inference_mode()
def can_share(model: Any) -> bool:
    """Tell whether a float32 decoder caches keys and values, and gives the same vectors by them."""
    probe = [tuple(range(5, 5 + length)) for length in (9, 6)]
    taps = Taps((model.config.num_hidden_layers,), (-1,))
    try:
        ours = after(model, probe[0][:4], taps)(probe)
    except (RuntimeError, TypeError, AttributeError, ValueError):  # a recurrent state, say
        return False
    expected = plain(model, probe, taps)
    return bool((ours - expected).norm() <= 1e-4 * expected.norm())
