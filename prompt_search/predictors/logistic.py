"""Logistic regression on the vectors, which is what an engineer would try first."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from embedders.exporting.formats import LinearLabels
from embedders.recipe import Recipe
from prompt_search.predictors.encoder import Encoder, Matrix
from prompt_search.predictors.labeller import Labeller, Scores

if TYPE_CHECKING:
    from prompt_search.tasks.protocol import Task

_COSTS = (30, 3, 300, 3000)


@dataclass(frozen=True, kw_only=True)
class Logistic(Labeller):
    """Where a text may have several labels, each has a regression of its own."""

    name = "logistic"
    cost: float = _COSTS[0]
    """This is scikit-learn's `C`."""

    @classmethod
    def baselines(cls, task: Task) -> Mapping[str, list[Self]]:
        return {"logistic": [cls(cost=cost) for cost in _COSTS]} if cls().suits(task) else {}

    @classmethod
    def rivals(cls, task: Task) -> list[Self]:
        return [cls(names=True)] if cls().suits(task) else []

    @property
    def title(self) -> str:
        title = f"logistic regression (C = {self.cost:g})"
        return f"{title}, with the labels' names" if self.names else title

    @property
    def holds(self) -> str:
        return "the labels' names; a weight vector for each label"

    def learn(self, texts: list[str], has_label: Matrix, encoder: Encoder) -> dict[str, Matrix]:
        vectors = encoder.units(texts)
        if self.has_several:
            layer = np.array([self._layer(vectors, marks)[-1] for marks in has_label.T])
        else:
            layer = self._layer(vectors, has_label.argmax(1))
        return {"weight": layer[:, :-1], "bias": layer[:, -1]}

    def score(self, texts: Sequence[str], encoder: Encoder) -> Scores:
        assert self.arrays
        fitted = self.arrays.values
        logits = encoder.units(texts) @ fitted["weight"].T + fitted["bias"]
        return Scores(logits, self._probabilities(logits, 1).max(1))

    def as_linear(self, recipe: Recipe) -> LinearLabels:
        assert self.arrays
        fitted = self.arrays.values
        return self._linear(fitted["weight"], fitted["bias"], reads_units=True)

    def _layer(self, vectors: Matrix, classes: Matrix) -> Matrix:
        """Give each class's weights and then its bias. Of two classes, the first has zeros."""
        from sklearn.linear_model import LogisticRegression

        if np.ptp(classes) == 0:  # every text has this label
            return np.eye(vectors.shape[1] + 1, dtype=np.float32)[-1:]
        centre = vectors.mean(0)  # the solution is the same, and is found sooner
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            fitted = LogisticRegression(C=self.cost, max_iter=500).fit(vectors - centre, classes)
        layer = np.column_stack([fitted.coef_, fitted.intercept_ - fitted.coef_ @ centre])
        return np.vstack([0 * layer, layer]) if len(layer) == 1 else layer
