"""The items that a run has learned from, as short hashes. It knows them again in any file."""

import base64
from collections.abc import Iterable
from hashlib import blake2b

_BYTES = 6


def hashes_of(wordings: Iterable[str]) -> list[bytes]:
    """Hash the wording of some items."""
    return [blake2b(wording.encode(), digest_size=_BYTES).digest() for wording in wordings]


def pack_hashes(hashes: Iterable[bytes]) -> str:
    """Give the form in which a run's record holds them."""
    return base64.b64encode(b"".join(sorted(hashes))).decode()


def unpack_hashes(packed: str) -> set[bytes]:
    """Undo `pack_hashes`."""
    joined = base64.b64decode(packed)
    return {joined[start : start + _BYTES] for start in range(0, len(joined), _BYTES)}
