"""Naming and choosing a split of a file or a folder that has its own."""

from collections.abc import Collection
from pathlib import Path

_FALLBACKS = ("dev", "train", "test")


def choose_split(wanted: str, present: Collection[str]) -> str:
    """Return the split that is wanted, or else the first that a search would choose on."""
    return next(split for split in (wanted, *_FALLBACKS) if split in present)


def parse_part(name: str | Path) -> tuple[Path, str | None]:
    """Return the path and the part of PATH:PART. A path that exists is taken whole."""
    whole = Path(name).expanduser()
    path, _, part = str(name).rpartition(":")
    if path and not whole.exists() and Path(path).expanduser().exists():
        return Path(path).expanduser(), part
    return whole, None
