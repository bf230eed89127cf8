"""Gradient caching: forward passes whose activations need not all fit in memory.

A batch goes through the model in chunks. The loss sees the vectors of all of them, so it has every
negative. Only the last chunks keep their activations; the others run again, with the same dropout,
once the gradients of their vectors are known.
"""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from itertools import accumulate

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from embedders.local.embedder import LocalEmbedder
from embedders.local.encoders import Prompt, Taps
from embedders.local.tokens import HIDDEN, Ids
from embedders.precision import EXACT
from embedders.training.seeding import seeded

CHUNK_TOKENS = {"cpu": 2048, "cuda": 65_536}
OTHER_CHUNK_TOKENS = 4096
_ACTIVATION_BYTES = 4e9  # where the memory is shared with all else
_BYTES_A_UNIT, _IF_FROZEN = 80, 52  # for one token, one layer and one dimension, in float32

Job = tuple[Sequence[Ids], Taps]


def affordable_tokens(embedder: LocalEmbedder, frozen: bool) -> int:
    """Estimate for how many tokens the activations can be held at once."""
    room = _ACTIVATION_BYTES
    if embedder.device.type == "cuda":  # half is for the weights and the optimiser
        room = torch.cuda.get_device_properties(embedder.device).total_memory / 2
    unit_bytes = _IF_FROZEN if frozen else _BYTES_A_UNIT
    return int(room / (unit_bytes * embedder.depth * embedder.width))


def count_tokens(embedder: LocalEmbedder, ids: Ids) -> int:
    return len(ids) - ids.count(HIDDEN) if embedder.packed else len(ids)


def read(
    embedder: LocalEmbedder, jobs: Sequence[Job], prompt: Prompt, held_tokens: int
) -> list[Tensor]:
    """Return each job's states, [sequences, width], in a form that gradients can flow through."""
    encoder, device = embedder.passes.encoder(EXACT), embedder.device
    most = CHUNK_TOKENS.get(device.type, OTHER_CHUNK_TOKENS)
    on_device = torch.empty(0, device=device)  # tells `checkpoint` whose autocast is to be kept

    def encode(batch: Sequence[Ids], taps: Taps, seed: int | None, _: Tensor) -> Tensor:
        with nullcontext() if seed is None else seeded(device, seed):
            return encoder(batch, taps, prompt)[:, 0].mean(1)

    left = sum(count_tokens(embedder, ids) for sequences, _ in jobs for ids in sequences)
    results = []
    for sequences, taps in jobs:
        order = sorted(range(len(sequences)), key=lambda row: len(sequences[row]))
        sizes = [count_tokens(embedder, sequences[row]) for row in order]
        blocks = []
        for chunk in _chunks(sizes, min(most, held_tokens)):
            batch = [sequences[row] for row in order[chunk]]
            arguments = batch, taps, _draw_seed(device), on_device
            if left <= held_tokens:  # the backward pass starts here, and frees these first
                blocks.append(encode(*arguments))
            else:
                blocks.append(checkpoint(encode, *arguments, use_reentrant=False))
            left -= sum(sizes[chunk])
        results.append(torch.cat(blocks)[torch.tensor(order).argsort()])
    return results


def _draw_seed(device: torch.device) -> int | None:
    """Draw a seed for a chunk's dropout, so that its second pass can repeat the first.

    `checkpoint` restores the random state of only some devices, and that of MPS is not among them.
    It always restores the CPU's, so a chunk there needs no seed.
    """
    if device.type == "cpu":
        return None
    return int(torch.randint(2**62, (), device="cpu"))


def _chunks(sizes: Sequence[int], most: int) -> Iterator[slice]:
    start = before = 0
    for stop, total in enumerate(accumulate(sizes)):
        if total - before > most and stop > start:
            yield slice(start, stop)
            start, before = stop, total - sizes[stop]
    yield slice(start, len(sizes))
