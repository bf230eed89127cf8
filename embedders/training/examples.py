"""What a model is trained on, and the order in which it sees it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Kind = Literal["texts", "pairs", "triplets", "scored pairs", "labelled texts"]


@dataclass(frozen=True)
class Examples:
    """The rows of a training set.

    Args:
        columns: Texts alone; or anchors, their positives, and perhaps their hard negatives.
        scores: How alike the texts of two columns are.
        labels: The class of each text, where there is one column.
        classes: Each text's classes, if they are known. Texts that share one are then positives,
            in whichever rows they are, and never negatives.
    """

    columns: Sequence[Sequence[str]]
    scores: Sequence[float] | None = None
    labels: Sequence[str] | None = None
    classes: Mapping[str, frozenset[str]] | None = None

    def __len__(self) -> int:
        return len(self.columns[0])

    @property
    def kind(self) -> Kind:
        if self.labels:
            return "labelled texts"
        if self.scores is not None:
            return "scored pairs"
        kinds: tuple[Kind, ...] = ("texts", "pairs", "triplets")
        return kinds[len(self.columns) - 1]

    def take(self, rows: Sequence[int]) -> "Examples":
        columns = [[column[row] for row in rows] for column in self.columns]
        scores = [self.scores[row] for row in rows] if self.scores else None
        labels = [self.labels[row] for row in rows] if self.labels else None
        texts = (text for column in columns for text in column)
        classes = {text: self.classes[text] for text in texts} if self.classes else None
        return Examples(columns, scores, labels, classes)

    def batch(self, step: int, size: int, seed: int) -> "Examples":
        """Return a step's batch, counting steps from 1.

        Each epoch is shuffled anew, and has no short batch.
        """
        epoch, number = divmod(step - 1, len(self) // size)
        return self.take(_order(len(self), seed, epoch)[number * size :][:size].tolist())


@lru_cache(maxsize=1)
def _order(count: int, seed: int, epoch: int) -> NDArray[np.int64]:
    return np.random.default_rng([seed, epoch]).permutation(count)
