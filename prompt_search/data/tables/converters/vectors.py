"""Labels that are written as vectors, with a 1 at the place of the label and 0 elsewhere."""

from collections.abc import Sequence
from typing import Any

from prompt_search.data.tables.rows import plain

_ZERO = (0, "0")
_ONE = (1, "1")


def are_label_vectors(values: Sequence[Any]) -> bool:
    """Whether these are all lists of 0 and 1, of one length. A row may have none."""
    lengths = set()
    for value in map(plain, values):
        if value is None:
            continue
        if not isinstance(value, list) or not all(each in _ZERO + _ONE for each in value):
            return False
        lengths.add(len(value))
    return len(lengths) == 1 and min(lengths) > 1


def labels_of(vector: Any) -> list[int]:
    """Return the places of the ones, from 0."""
    return [place for place, each in enumerate(plain(vector) or []) if each in _ONE]
