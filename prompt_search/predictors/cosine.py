"""The predictors that compare two texts, and the plain one among them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from embedders.arrays import Arrays
from prompt_search.predictors.chances import chances, fit_curve
from prompt_search.predictors.encoder import Encoder
from prompt_search.predictors.protocol import Fold, Predictor
from prompt_search.tasks.vectors import Embed, EmbedRequest, Vectors

if TYPE_CHECKING:
    from prompt_search.tasks.protocol import Items, Outputs, Task


@dataclass(frozen=True, kw_only=True)
class Comparer(Predictor):
    """Gives the similarity of two texts, by which pairs are matched and documents are ranked."""

    @abstractmethod
    def reading(self, encoder: Encoder, pool: Sequence[EmbedRequest]) -> Embed:
        """Give a way to the vectors that it compares. `pool` has all that will be searched in."""

    def outputs(self, task: Task, items: Items, encoder: Encoder) -> Outputs:
        return task.outputs(items, self.reading(encoder, task.requests(items[:0])))

    def similarities(self, pairs: Sequence[Sequence[str]], encoder: Encoder) -> Outputs:
        texts = [text for pair in pairs for text in pair]
        vectors = Vectors.of(self.reading(encoder, [])(EmbedRequest(texts)))
        return vectors[0::2].beside(vectors[1::2])

    @property
    def judges_pairs(self) -> bool:
        """Say whether a run on pairs has fitted it."""
        return bool(self.all_arrays)

    @property
    def threshold(self) -> float | None:
        """Give the least similarity of two duplicates, if it has met any."""
        return float(self.calibration.values["threshold"][0]) if self.calibration else None

    def calibrated(self, dev: Task, outputs: Outputs, folds: Iterable[Fold]) -> Self:
        if dev.gives != "matches":
            return self
        threshold = self._best_threshold(outputs, dev.matches())
        curve = fit_curve(outputs, dev.matches())
        return replace(self, calibration=Arrays.of(threshold=np.array([threshold]), curve=curve))

    def chance_of_a_match(self, similarities: Outputs) -> Outputs | None:
        """Give the share of duplicates on cross-fitted dev, at each of these similarities."""
        if self.calibration is None or "curve" not in self.calibration.values:
            return None
        return chances(similarities, self.calibration.values["curve"])

    def _best_threshold(self, similarities: Outputs, matches: NDArray[np.bool_]) -> float:
        """Find the threshold with the best F1. It lies halfway to the next similarity below."""
        from sklearn.metrics import precision_recall_curve

        precision, recall, thresholds = precision_recall_curve(matches, similarities)
        best = int((precision * recall / np.maximum(precision + recall, 1e-9))[:-1].argmax())
        return float(thresholds[max(best - 1, 0) : best + 1].mean())


@dataclass(frozen=True, kw_only=True)
class Cosine(Comparer):
    """Compares the vectors themselves."""

    name = "cosine"

    @property
    def title(self) -> str:
        return "the cosine"

    @property
    def is_plain(self) -> bool:
        return True

    @property
    def needs_fitting(self) -> bool:
        return False

    def suits(self, task: Task) -> bool:
        return True

    def reading(self, encoder: Encoder, pool: Sequence[EmbedRequest]) -> Embed:
        return encoder


def with_words(request: EmbedRequest, encoder: Encoder, words: Any, share: float) -> Vectors:
    """Join a sparse row for each passage to its vector. At a share of 1 nothing is embedded."""
    import torch

    if share < 1:
        vectors = Vectors.of(encoder(request))
    else:
        nothing = torch.empty(words.shape[0], 0, device=encoder.device)
        vectors = Vectors(nothing, encoder.passages(request)[1])
    return replace(vectors, words=words, overlap=share)
