"""Gradient caching: forward passes whose activations need not all fit in memory.

A batch goes through the model in chunks. The loss sees the vectors of all of them, so it has every
negative. Only the last chunks keep their activations; the others run again, with the same dropout,
once the gradients of their vectors are known.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from embedders.embedder import Embedder
from embedders.encoders import Prompt, Taps
from embedders.precision import EXACT
from embedders.tokens import HIDDEN, Ids

_CHUNK_TOKENS = {"cpu": 2048, "mps": 4096, "cuda": 65_536}
_ACTIVATION_BYTES = 4e9  # where the memory is shared with all else
_BYTES_A_UNIT, _IF_FROZEN = 80, 52  # for one token, one layer and one dimension, in float32

Job = tuple[Sequence[Ids], Taps]


def affordable_tokens(embedder: Embedder, frozen: bool) -> int:
    """How many tokens' activations can be held at once."""
    room = _ACTIVATION_BYTES
    if embedder.device.type == "cuda":  # half is for the weights and the optimiser
        room = torch.cuda.get_device_properties(embedder.device).total_memory / 2
    return int(room / ((_IF_FROZEN if frozen else _BYTES_A_UNIT) * embedder.depth * embedder.width))


def count_tokens(embedder: Embedder, ids: Ids) -> int:
    return len(ids) - ids.count(HIDDEN) * embedder.packed


def read(embedder: Embedder, jobs: Sequence[Job], prompt: Prompt, held_tokens: int) -> list[Tensor]:
    """For each job, its sequences' states with their gradients' path: [sequences, width]."""
    encoder, most = embedder.passes.encoder(EXACT), _CHUNK_TOKENS[embedder.device.type]
    on_device = torch.empty(0, device=embedder.device)  # tells whose random state is to be kept

    def encode(batch: Sequence[Ids], taps: Taps, _: Any = None) -> Tensor:
        return encoder(batch, taps, prompt)[:, 0].mean(1)

    left = sum(count_tokens(embedder, ids) for sequences, _ in jobs for ids in sequences)
    results = []
    for sequences, taps in jobs:
        order = sorted(range(len(sequences)), key=lambda row: len(sequences[row]))
        sizes = [count_tokens(embedder, sequences[row]) for row in order]
        blocks = []
        for chunk in _chunks(sizes, min(most, held_tokens)):
            batch = [sequences[row] for row in order[chunk]]
            if left <= held_tokens:  # the backward pass starts here, and frees these first
                blocks.append(encode(batch, taps))
            else:
                blocks.append(checkpoint(encode, batch, taps, on_device, use_reentrant=False))
            left -= sum(sizes[chunk])
        results.append(torch.cat(blocks)[torch.tensor(order).argsort()])
    return results


def _chunks(sizes: Sequence[int], most: int) -> Iterator[slice]:
    start = before = 0
    for stop, total in enumerate(accumulate(sizes)):
        if total - before > most and stop > start:
            yield slice(start, stop)
            start, before = stop, total - sizes[stop]
    yield slice(start, len(sizes))
