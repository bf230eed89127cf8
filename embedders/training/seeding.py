"""Random numbers that can be drawn again, on any device."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numpy as np
import torch


@contextmanager
def seeded(device: torch.device, *seeds: int) -> Iterator[None]:
    """Draw random numbers that depend on `seeds` alone. The caller's own state is put back."""
    seed = int(np.random.SeedSequence(seeds).generate_state(1)[0])
    others = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(others, device_type=device.type if others else "cuda"):
        torch.default_generator.manual_seed(seed)
        if others:
            backend = torch.get_device_module(device)
            # A back end seeds its current device. MPS has only one, and so no way to select it.
            select = getattr(backend, "device", nullcontext)
            with select(device):
                backend.manual_seed(seed)
        yield
