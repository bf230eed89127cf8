"""A served model's revision: a sketch of its vectors for a few fixed texts.

A server's vectors vary a little from call to call, so a hash would not do. The sketch is a dozen
random projections, of one byte each, and two sketches are as far apart as the vectors are.
"""

import hashlib

import numpy as np
from numpy.typing import NDArray

from embedders.local.probes import CHECK

TEXTS = CHECK[:4]
_PROJECTIONS, _STEP = 12, 1 / 32
_SAME_MODEL = 0.06  # the distance of two vectors of length 1 with a cosine of 0.998


def sketch(vectors: NDArray[np.float32]) -> str:
    """Sum up the vectors of the fixed texts in 24 hexadecimal digits."""
    joined = vectors.ravel() / max(float(np.linalg.norm(vectors)), 1e-12)
    noise = hashlib.shake_128(b"prompt-search").digest(_PROJECTIONS * len(joined))
    signs = np.frombuffer(noise, np.uint8).reshape(_PROJECTIONS, -1) % 2 * 2.0 - 1
    return bytes((signs @ joined / _STEP).round().clip(-127, 127).astype(np.int8).tobytes()).hex()


def is_same_model(one: str, other: str) -> bool:
    """Say whether two sketches differ by no more than rounding explains."""
    try:
        ours, theirs = (np.frombuffer(bytes.fromhex(each), np.int8) for each in (one, other))
        gaps = (ours.astype(float) - theirs) * _STEP
    except ValueError:  # one of them is no sketch
        return False
    return bool(np.sqrt(np.square(gaps).mean()) < _SAME_MODEL)
