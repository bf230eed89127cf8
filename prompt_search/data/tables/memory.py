"""Refusing a file that will not fit in memory, before that memory is spent."""

import sys
from dataclasses import dataclass
from pathlib import Path

import psutil

from embedders.errors import DataError

_SHARE = 0.6  # of the memory that is left; the model needs the rest
_ALWAYS_ALLOWED = 100_000_000  # bytes; a busy system makes that much room
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


@dataclass(frozen=True)
class Costs:
    """Each part of a file takes at most these bytes of memory, from its reading to its task."""

    byte: float
    row: int
    cell: int


TABLE = Costs(byte=6, row=700, cell=100)
LINES = Costs(byte=1.2, row=200, cell=0)


class MemoryBudget:
    """This keeps a running estimate of the memory that one file needs."""

    def __init__(self, path: Path, costs: Costs = TABLE) -> None:
        self._path = path
        self._costs = costs
        self._allowed = max(_SHARE * memory_left(), _ALWAYS_ALLOWED)
        self._needed = 0.0

    def spend(self, *, size: int = 0, rows: int = 0, cells: int = 0) -> None:
        """Add these to the estimate, and refuse the file once that is too high."""
        costs = self._costs
        self._needed += size * costs.byte + rows * costs.row + cells * costs.cell
        if self._needed > self._allowed:
            raise DataError(
                f"{str(self._path)!r} is too large: it is over the limit of "
                f"{self._allowed / 1e6:,.0f} MB of memory that can be spared for it here. Give a "
                "part of it: a search needs only some thousands of rows."
            )


def size_of(text: str) -> int:
    """Return the bytes of a text in memory, or as the escaped JSON that is hashed if more."""
    if text.isascii():
        return len(text)
    return max(sys.getsizeof(text), len(text.encode("ascii", "backslashreplace")))


def memory_left() -> int:
    """Return the bytes that the machine, a container and `ulimit -v` all still allow."""
    used = psutil.Process().memory_info()
    amounts = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        address_space, _ = psutil.Process().rlimit(psutil.RLIMIT_AS)
        if address_space != psutil.RLIM_INFINITY:
            amounts.append(address_space - used.vms)
        if _CONTAINER_LIMIT.exists():
            limit = _CONTAINER_LIMIT.read_text().strip()
            if limit.isdecimal():
                amounts.append(int(limit) - used.rss)
    return int(min(amounts))
