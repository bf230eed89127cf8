"""What racing, the bootstrap and the report need of a task."""

from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

from reports.record import Data, Mistake

if TYPE_CHECKING:
    from torch import Tensor

Items = NDArray[np.intp]
"""Positions in a task."""
Outputs = NDArray[np.float32]
"""One number for each of some items."""
Floats = NDArray[np.float64]


class Task(Protocol):
    @property
    def data(self) -> Data:
        """Its name, source, metric, size and fingerprint."""
        ...

    def shuffled(self, rng: np.random.Generator) -> Items:
        """All the items, in the order in which a race is to see them."""
        ...

    def texts(self, items: Items) -> list[str]:
        """The texts that these items need embedded."""
        ...

    def outputs(self, items: Items, vectors: "Tensor") -> Outputs:
        """From the vectors of `texts(items)` to one output an item."""
        ...

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        """The score ×100 for each row of `weights`, which says how often each item counts.

        It is 0 where the metric is undefined.
        """
        ...

    def mistakes(self, outputs: Outputs, count: int) -> list[Mistake]:
        """The worst cases, given the outputs of all items."""
        ...


def all_items(task: Task) -> Items:
    return np.arange(task.data.items)
