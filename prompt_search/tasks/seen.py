"""The items that a run has learned from, as short hashes. It knows them again in any file."""

import base64
from collections.abc import Iterable
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from prompt_search.tasks.protocol import Task
from reports.record import Selection

_BYTES = 6


def seen_by(selection: Selection, task: Task) -> NDArray[np.bool_]:
    """Mark the items of `task` that a run's model was chosen on or trained on."""
    return among(task, selection.chosen_on) | among(task, selection.trained_on)


def among(task: Task, packed: str) -> NDArray[np.bool_]:
    """Mark the items of `task` whose hashes are in `packed`."""
    known = unpack_hashes(packed)
    if not known:
        return np.zeros(task.data.items, bool)
    return np.array([each in known for each in hashes_of(task.wordings())])


def hashes_of(wordings: Iterable[str]) -> list[bytes]:
    return [blake2b(wording.encode(), digest_size=_BYTES).digest() for wording in wordings]


def pack_hashes(hashes: Iterable[bytes]) -> str:
    """Encode hashes as the string that a run's record holds."""
    return base64.b64encode(b"".join(sorted(hashes))).decode()


def unpack_hashes(packed: str) -> set[bytes]:
    joined = base64.b64decode(packed)
    return {joined[start : start + _BYTES] for start in range(0, len(joined), _BYTES)}
