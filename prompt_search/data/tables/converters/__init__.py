"""Other tools' files, each turned into the rows of an ordinary table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Converted:
    """What a converter makes of a whole JSON or YAML document."""

    records: list[Any]
    note: str = ""
    documents: Sequence[str] = ()
    """All that its queries are to be searched in."""


class ShapeError(Exception):
    """A document is of a known kind, but one of its keys holds the wrong thing."""


def objects_at(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """Return the list of objects under a key."""
    value = holder.get(key)
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        raise ShapeError(f"the key {key!r} must hold a list of objects")
    return value
