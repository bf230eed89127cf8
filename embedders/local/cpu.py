"""Quicker ways for a processor to take two steps of the packed pass: products and dropout."""

import torch
from torch import Tensor, nn

LEAST_WIDTH = 256
"""A narrower model spends its time elsewhere than in its products, whatever their kernel."""
_LEVELS = 2**16


def has_onednn() -> bool:
    """Say whether this is an x86 processor that oneDNN's kernels are quick on."""
    is_capable = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return is_capable and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def has_bfloat16() -> bool:
    """Say whether the processor has instructions for bfloat16. Without them it is slow."""
    return bool(torch.cpu._is_avx512_bf16_supported())


def product(linear: nn.Linear, inputs: Tensor) -> Tensor:
    """Apply a layer through oneDNN, unless it is in training.

    torch's own choice for float32 is MKL, which is a quarter slower on AMD's processors.
    """
    if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
        return nn.functional.linear(inputs, linear.weight, linear.bias)
    outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
        inputs, linear.weight, linear.bias, "none", [], ""
    )
    return outputs


def dropout(states: Tensor, share: float) -> Tensor:
    """Zero a share of the states at random, and scale the rest up.

    Each draw of 64 bits decides four states. torch's own makes one draw a state, in one thread.
    """
    count = states.numel()
    draws = torch.empty(count // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    is_kept = draws.view(torch.int16)[:count] >= round((share - 0.5) * _LEVELS)
    return states * is_kept.view(states.shape).to(states.dtype).div_(1 - share)
