"""Where a model runs."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

from embedders.errors import DeviceError


def choose_device(name: str) -> torch.device:
    """Return the device that `name` asks for. "auto" takes CUDA, else MPS, else the CPU.

    Any other accelerator that torch has is used only when it is named.
    """
    present = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    if torch.accelerator.is_available():
        other = torch.accelerator.current_accelerator()
        if other is not None and other.type not in present:
            present[other.type] = torch.get_device_module(other).device_count()
    kinds = [kind for kind, count in present.items() if count]
    if name == "auto":
        return torch.device(kinds[0])
    kind, colon, index = name.partition(":")
    if (colon and not index.isdecimal()) or int(index or 0) >= present.get(kind, 0):
        raise DeviceError(
            f"This machine has no device {name!r}. Use one of: auto, {', '.join(kinds)}."
        )
    return torch.device(kind, int(index)) if colon else torch.device(kind)


def is_out_of_memory(error: RuntimeError) -> bool:
    """Recognise an out-of-memory error. CUDA has a class for it, and MPS only a message."""
    return isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)


@contextmanager
def needing_memory(device: torch.device, remedy: str = "lower --max-length") -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if not is_out_of_memory(error):
            raise
        raise DeviceError(
            f"The device {str(device)!r} has too little memory for this model and these texts. "
            f"Free some, {remedy}, or use --device cpu."
        ) from error
