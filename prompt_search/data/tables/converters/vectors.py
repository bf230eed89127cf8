"""Labels that are written as vectors, with a 1 at the place of the label and 0 elsewhere."""

from collections.abc import Sequence
from typing import Any

from prompt_search.data.tables.rows import plain

_ZERO = (0, "0")
_ONE = (1, "1")


def are_label_vectors(values: Sequence[Any]) -> bool:
    """Return whether these are all lists of 0 and 1, of one length. A row may have none."""
    vectors = [value for value in map(plain, values) if value is not None]
    for vector in vectors:
        if not isinstance(vector, list) or not all(each in _ZERO + _ONE for each in vector):
            return False
    lengths = set(map(len, vectors))
    return len(lengths) == 1 and min(lengths) > 1


def labels_of(vector: Any) -> list[int]:
    """Return the places of the ones, from 0."""
    return [place for place, each in enumerate(plain(vector) or []) if each in _ONE]
