"""The items that a run has learned from, as short hashes. It knows them again in any file."""

import base64
from collections.abc import Iterable
from hashlib import blake2b

_BYTES = 6


def hashes_of(wordings: Iterable[str]) -> list[bytes]:
    return [blake2b(wording.encode(), digest_size=_BYTES).digest() for wording in wordings]


def pack_hashes(hashes: Iterable[bytes]) -> str:
    """Encode hashes as the string that a run's record holds."""
    return base64.b64encode(b"".join(sorted(hashes))).decode()


def unpack_hashes(packed: str) -> set[bytes]:
    joined = base64.b64decode(packed)
    return {joined[start : start + _BYTES] for start in range(0, len(joined), _BYTES)}
