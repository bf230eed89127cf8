"""Int8 matrix products on an x86 processor, through the oneDNN kernels that PyTorch ships.

One scale for a whole batch, as in plain dynamic quantisation, wrecks the mask state: a few
tokens and channels are far larger than the rest. So each token gets its own range, and each
channel is first centred and evened out. A rotation then spreads what still stands out over its
neighbours. The inverse of both is folded into the weights.

These kernels are no public interface, so a race goes without int8 where they are absent. The
documented `torch._int_mm` was over 20 times slower than float32.
"""

import math
from collections.abc import Callable

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

from embedders.local import cpu
from embedders.local.packed import Layer, Step

_WEIGHT_LEVELS = 127
TOKEN_LEVELS = 255
_EVENED = 0.4  # so much of a channel's excess moves from the tokens to the weights
_ROTATED = 32  # channels that are mixed; more cost time, and gain little


def available() -> bool:
    return cpu.has_onednn() and hasattr(torch.ops.onednn, "qlinear_pointwise")


@torch.inference_mode()
def quantise(layers: list[Layer], calibrate: Callable[[list[Layer]], object]) -> list[Layer]:
    """Return `layers` with int8 products. `calibrate` runs a few texts through given layers."""
    steps: dict[nn.Linear, Step] = {}

    def watched(linear: nn.Linear) -> Step:
        def step(inputs: Tensor) -> Tensor:
            steps[linear] = _Linear(linear, inputs)
            cpu.return_freed_memory()  # or each leaves holes of the size of its weights
            return nn.functional.linear(inputs, linear.weight, linear.bias)

        return step

    calibrate([layer.with_products(watched) for layer in layers])
    return [layer.with_products(steps.__getitem__) for layer in layers]


class _Linear:
    def __init__(self, linear: nn.Linear, sample: Tensor) -> None:
        centre = sample.mean(0)
        spread = sample.std(0)
        spread = spread.clamp(min=spread.median().clamp(min=1e-3))  # the sample is small
        weights_spread = linear.weight.square().mean(0).sqrt().clamp(min=1e-6)
        evening = spread**_EVENED / weights_spread ** (1 - _EVENED)
        self._gain, self._shift = 1 / evening, -centre / evening
        self._bias = nn.functional.linear(centre, linear.weight, linear.bias)

        size = math.gcd(linear.in_features, _ROTATED)
        self._rotation = torch.tensor(hadamard(size) / math.sqrt(size), dtype=torch.float32)
        weight = self._rotated(linear.weight * evening)
        self._scales = _largest(weight).clamp(min=1e-12) / _WEIGHT_LEVELS
        self._zeros = torch.zeros(len(weight), dtype=torch.int64)
        levels = (weight / self._scales[:, None]).round().to(torch.int8)
        self._sums = levels.sum(1) * self._scales  # for the low end of a token's range
        self._weight = torch.ops.onednn.qlinear_prepack(levels, None)

    def __call__(self, inputs: Tensor) -> Tensor:
        inputs = self._rotated(torch.addcmul(self._shift, inputs, self._gain))
        low, high = inputs.amin(1, keepdim=True), inputs.amax(1, keepdim=True)
        scale = (high - low).clamp(min=1e-12) / TOKEN_LEVELS  # [tokens, 1]
        # A cast truncates, so the added half makes it round. Through int16 it is vectorised.
        inputs = inputs.mul_(1 / scale).add_(0.5 - low / scale)
        levels = inputs.to(torch.int16).to(torch.uint8)
        weight = (self._weight, self._scales, self._zeros)
        product: Tensor = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, *weight, None, 1.0, 0, torch.float32, "none", [], ""
        )
        torch.addcmul(self._bias, product, scale, out=product)
        return product.addcmul_(low, self._sums)

    def _rotated(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, len(self._rotation)) @ self._rotation).view(rows.shape)


def _largest(weight: Tensor) -> Tensor:
    """Give each row's largest weight, or its largest sum of two neighbours if that is more.

    Without VNNI, the processor adds the products of such neighbours in 16 bits, which must hold.
    """
    pairs = nn.functional.pad(weight, (0, weight.shape[1] % 2)).unflatten(1, (-1, 2))
    return torch.maximum(weight.abs().amax(1), pairs.sum(2).abs().amax(1))
