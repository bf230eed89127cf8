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
        """Copy some arrays, in float32."""
        return cls._hashed(
            {name: np.array(each, np.float32, order="C", ndmin=1) for name, each in values.items()}
        )

    @classmethod
    def of_tensors(cls, tensors: "Mapping[str, torch.Tensor]") -> Self:
        return cls.of(**{name: value.detach().cpu().numpy() for name, value in tensors.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls._hashed(safetensors.numpy.load(data))

    @classmethod
    def _hashed(cls, values: Mapping[str, NDArray[np.float32]]) -> Self:
        content = hashlib.sha256()
        for name, value in sorted(values.items()):
            content.update(f"{name} {value.shape}".encode())
            content.update(value.ravel().data)
        return cls(content.hexdigest()[:24], values)

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in self.values.values())

    def to_bytes(self) -> bytes:
        return safetensors.numpy.save(dict(self.values))

    def to_tensors(self, device: "torch.device") -> "dict[str, torch.Tensor]":
        import torch

        return {name: torch.tensor(value, device=device) for name, value in self.values.items()}
