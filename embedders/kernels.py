"""Bounding the memory of oneDNN's compiled kernels, without importing torch."""

import os

_CAPACITIES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")  # its own, and torch's
_KERNELS = 32  # enough for the layers of a few batches


def keep_few_kernels() -> None:
    """oneDNN compiles kernels for each size of batch, and by default keeps most of a gigabyte.

    This is for work that meets ever new sizes. It counts only before the process's first forward
    pass, and it leaves a user's own setting alone.
    """
    for name in _CAPACITIES:
        os.environ.setdefault(name, str(_KERNELS))
