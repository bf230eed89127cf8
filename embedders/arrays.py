"""A recipe's fitted numbers. The recipe's JSON names them by the hash of their content."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Arrays:
    hash: str
    values: Mapping[str, NDArray[np.float32]] = field(compare=False, repr=False)

    @classmethod
    def of(cls, **values: NDArray[np.floating]) -> Self:
        packed = {name: np.ascontiguousarray(value, np.float32) for name, value in values.items()}
        return cls.from_bytes(safetensors.numpy.save(packed))

    @classmethod
    def of_tensors(cls, tensors: "Mapping[str, torch.Tensor]") -> Self:
        return cls.of(**{name: value.detach().cpu().numpy() for name, value in tensors.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        values = safetensors.numpy.load(data)
        content = hashlib.sha256()
        for name, value in sorted(values.items()):
            content.update(f"{name} {value.shape}".encode() + value.tobytes())
        return cls(content.hexdigest()[:24], values)

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(dict(self.values))

    def to_tensors(self, device: "torch.device") -> "dict[str, torch.Tensor]":
        import torch

        return {name: torch.tensor(value, device=device) for name, value in self.values.items()}
