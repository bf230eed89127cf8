"""Other tools' files, each turned into the rows of an ordinary table."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Converted:
    """A converter makes this of a whole JSON or YAML document."""

    records: list[Any]
    note: str = ""
    documents: Sequence[str] = ()
    """Its queries are searched for in all of these."""


class ShapeError(Exception):
    """A document is of a known kind, but one of its keys holds the wrong thing."""


def objects_at(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    value = holder.get(key)
    if not isinstance(value, list) or not all(isinstance(each, dict) for each in value):
        raise ShapeError(f"the key {key!r} must hold a list of objects")
    return value
