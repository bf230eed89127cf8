"""Quicker ways for a processor to take the steps of a forward pass."""

import ctypes
import os
import platform
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

_LEAST_WIDTH = 256  # a narrower model spends its time elsewhere than in its products
_USUAL_TOKENS = 1024
_LEVELS = 2**16
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # the numbers of glibc's settings
_KEPT_BYTES, _LARGEST_KEPT_BLOCK = 2**28, 2**25


def keep_freed_memory() -> None:
    """Have glibc keep the memory that a layer frees, for the next layer.

    By default it goes back to the system, which must then clear it again, page by page. The setting
    holds for the whole process, so a user's own setting of the allocator is left alone.
    """
    is_tuned = bool({"MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"} & set(os.environ))
    if platform.libc_ver()[0] == "glibc" and not is_tuned:
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_TRIM_THRESHOLD, _KEPT_BYTES)
        libc.mallopt(_M_MMAP_THRESHOLD, _LARGEST_KEPT_BLOCK)


def return_freed_memory() -> None:
    """Have glibc give back the freed memory that lies between blocks that are still in use."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def has_onednn() -> bool:
    """Say whether this is an x86 processor that oneDNN's kernels are quick on."""
    is_capable = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    return is_capable and hasattr(torch.ops.mkldnn, "_linear_pointwise")


def gains_from_bfloat16(model: Any) -> bool:
    """Without the processor's own instructions, bfloat16 is emulated and slow."""
    return torch.cpu._is_avx512_bf16_supported() and model.config.hidden_size >= _LEAST_WIDTH


def gains_from_onednn(model: Any) -> bool:
    """Say whether `product` is the quicker way to run a model's layers.

    torch's own choice for float32 is MKL. On AMD's processors it is a quarter slower than oneDNN
    with AVX-512, and a sixth quicker with AVX2 alone.
    """
    if model.device.type != "cpu" or not has_onednn():
        return False
    if model.dtype == torch.float32:
        has_avx512 = torch.backends.cpu.get_cpu_capability() == "AVX512"
        return has_avx512 and model.config.hidden_size >= _LEAST_WIDTH
    return model.dtype == torch.bfloat16 and gains_from_bfloat16(model)


def product(linear: nn.Linear) -> Callable[[Tensor], Tensor]:
    """Give a step that applies a layer through oneDNN, except in training."""
    weight: Tensor = linear.weight
    if weight.dtype == torch.bfloat16:  # these never change, so they are laid out once
        weight = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_TOKENS)

    def step(inputs: Tensor) -> Tensor:
        if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
            return nn.functional.linear(inputs, linear.weight, linear.bias)
        outputs: Tensor = torch.ops.mkldnn._linear_pointwise(
            inputs, weight, linear.bias, "none", [], ""
        )
        return outputs

    return step


def takes_own_dropout(states: Tensor) -> bool:
    """Say whether `dropout` stands in for torch's, which it does in mixed precision.

    A training in float32 draws torch's masks, so that a stored one resumes to the same weights.
    """
    return states.is_cpu and torch.is_autocast_enabled("cpu")


def dropout(states: Tensor, share: float) -> Tensor:
    """Zero a share of the states at random, and scale the rest up.

    Each draw of 64 bits decides four states. torch's own makes one draw a state, in one thread.
    """
    count = states.numel()
    draws = torch.empty(count // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    is_kept = draws.view(torch.int16)[:count] >= round((share - 0.5) * _LEVELS)
    return states * is_kept.view(states.shape).to(states.dtype).div_(1 - share)
