"""States that are kept, so that one forward pass serves every recipe that only rereads it."""

from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from torch import Tensor

MOST_BYTES = 800_000_000

Key = TypeVar("Key", bound=Hashable)


def can_keep(numbers: int) -> bool:
    """Say whether so many float32 numbers fit, with some room left for queries."""
    return 4 * numbers < 0.9 * MOST_BYTES


class Memory:
    """A least-recently-used cache of tables, each with a row for every sequence seen so far."""

    def __init__(self, room: float = 1) -> None:
        """It holds `room` times the usual number of bytes."""
        self._most_bytes = room * MOST_BYTES
        self._tables: dict[Hashable, tuple[dict[Hashable, int], Tensor]] = {}

    def lacks(self, what: Hashable, sequences: Sequence[Key]) -> list[Key]:
        rows, _ = self._tables.get(what, ({}, None))
        return [ids for ids in dict.fromkeys(sequences) if ids not in rows]

    def keep_only(self, is_wanted: Callable[[Any], bool]) -> None:
        self._tables = {what: kept for what, kept in self._tables.items() if is_wanted(what)}

    def recall(
        self, what: Hashable, sequences: Sequence[Key], compute: Callable[[list[Key]], "Tensor"]
    ) -> "Tensor":
        """Return a row for each sequence. `compute` gets the distinct ones that are not cached."""
        import torch

        rows, table = self._tables.get(what, ({}, torch.empty(0)))
        if new := self.lacks(what, sequences):
            table = torch.cat([table, compute(new)]) if rows else compute(new)
            rows = rows | {ids: row for row, ids in enumerate(new, start=len(rows))}
        self._tables.pop(what, None)  # so that it moves to the end, which is evicted last
        self._tables[what] = rows, table
        while sum(kept.nbytes for _, kept in self._tables.values()) > self._most_bytes:
            del self._tables[next(iter(self._tables))]
        return table[[rows[ids] for ids in sequences]]
