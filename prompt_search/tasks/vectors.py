"""The vectors of some texts, and how two sets of them are compared."""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor


def units(vectors: "Tensor") -> "Tensor":
    """Scale vectors to length 1. A zero vector gives NaN, which torch's `normalize` would hide."""
    scaled: Tensor = vectors / vectors.norm(dim=1, keepdim=True)
    return scaled


@dataclass(frozen=True)
class Vectors:
    """Some texts as a task compares them: by cosine, by best passage, or mixed with word overlap.

    Args:
        dense: A vector of length 1 for each text, or for each of their passages.
        owners: The number of each passage's text, if there are passages.
        words: The texts' TF-IDF vectors, as a sparse matrix, if word overlap counts.
        overlap: The share of a similarity that comes from `words`.
    """

    dense: "Tensor"
    owners: "Tensor | None" = None
    words: Any = None
    overlap: float = 0.0

    @classmethod
    def of(cls, embedded: "Tensor | Self") -> "Vectors":
        """Take what an embedder gave."""
        return embedded if isinstance(embedded, Vectors) else cls(units(embedded))

    def __len__(self) -> int:
        return len(self.dense) if self.owners is None else int(self.owners[-1]) + 1

    def __getitem__(self, rows: slice) -> Self:
        assert self.owners is None  # only a pool has passages, and it is met whole
        words = None if self.words is None else self.words[rows]
        return replace(self, dense=self.dense[rows], words=words)

    @property
    def is_finite(self) -> bool:
        """Say whether every vector had a length."""
        return bool(self.dense.isfinite().all())

    def against(self, pool: "Vectors") -> "Tensor":
        """Give each text's similarity to each text of a pool, [texts, pool]."""
        cosines = self.dense @ pool.dense.T
        if pool.owners is not None:
            best = cosines.new_full((len(self), len(pool)), -1.0)
            cosines = best.scatter_reduce(1, pool.owners.expand_as(cosines), cosines, "amax")
        if not self.overlap:
            return cosines
        shared = cosines.new_tensor((self.words @ pool.words.T).toarray())
        return (1 - self.overlap) * cosines + self.overlap * shared

    def beside(self, other: "Vectors") -> NDArray[np.float32]:
        """Give each row's similarity. Equal texts get exactly 1, as rounding must not rank them."""
        distances = (self.dense - other.dense).square().sum(1)
        cosines: NDArray[np.float32] = (1 - distances / 2).cpu().numpy()
        if not self.overlap:
            return cosines
        shared = np.asarray(self.words.multiply(other.words).sum(1))[:, 0]
        return np.asarray((1 - self.overlap) * cosines + self.overlap * shared, np.float32)
