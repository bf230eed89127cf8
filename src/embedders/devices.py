"""Where a model runs."""

import torch

from embedders.errors import DeviceError


def choose_device(name: str) -> torch.device:
    """The device that `name` asks for. "auto" takes CUDA, else MPS, else the CPU."""
    present = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    kinds = [kind for kind, count in present.items() if count]
    if name == "auto":
        return torch.device(kinds[0])
    kind, colon, index = name.partition(":")
    if (colon and not index.isdecimal()) or int(index or 0) >= present.get(kind, 0):
        raise DeviceError(
            f"This machine has no device {name!r}. Use one of: auto, {', '.join(kinds)}."
        )
    return torch.device(kind, int(index)) if colon else torch.device(kind)
