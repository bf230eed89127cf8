"""Keeping transformers from fetching compiled kernels from the Hub, and from running them.

Later versions do that by default on a GPU. It fails offline, and online it runs code that the
user has not asked for.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_SWITCH = "USE_HUB_KERNELS"
_TORCHS_OWN = (None, "eager", "sdpa", "flex_attention")


@contextmanager
def without_hub_kernels() -> Iterator[None]:
    """Turn them off for what is loaded within this, whether by us or by another library."""
    before = os.environ.get(_SWITCH)
    os.environ[_SWITCH] = "0"
    try:
        yield
    finally:
        if before is None:
            del os.environ[_SWITCH]
        else:
            os.environ[_SWITCH] = before


def attention_options(config: Any) -> dict[str, None]:
    """Give the arguments of `from_pretrained` that keep a model's attention within torch.

    A checkpoint's config can name a Hub kernel, or FlashAttention, for which one is fetched.
    """
    if config._attn_implementation in _TORCHS_OWN:
        return {}
    return {"attn_implementation": None}
