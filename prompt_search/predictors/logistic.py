"""Logistic regression on the vectors, which is what an engineer would try first."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

import numpy as np

from embedders.exporting.formats import LinearLabels
from embedders.recipe import Recipe
from prompt_search.predictors.encoder import Encoder, Matrix
from prompt_search.predictors.labeller import Labeller, Scores
from prompt_search.predictors.regression import Regression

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
        regression = Regression(encoder.units(texts))
        if self.has_several:
            layers = (self._for_one_label(regression, marks) for marks in has_label.T)
            weight, bias = map(np.array, zip(*layers, strict=True))
        else:
            weight, bias = regression.fit(has_label.argmax(1), self.cost)
        return {"weight": weight, "bias": bias}

    def score(self, texts: Sequence[str], encoder: Encoder) -> Scores:
        assert self.arrays
        fitted = self.arrays.values
        logits = encoder.units(texts) @ fitted["weight"].T + fitted["bias"]
        return Scores(logits, self._probabilities(logits, 1).max(1))

    def as_linear(self, recipe: Recipe) -> LinearLabels:
        assert self.arrays
        fitted = self.arrays.values
        return self._linear(fitted["weight"], fitted["bias"], reads_units=True)

    def _for_one_label(self, regression: Regression, marks: Matrix) -> tuple[Matrix, float]:
        """Give the weights and the bias of the log odds that a text has a label."""
        if marks.all():
            return np.zeros(regression.width, np.float32), 1
        weight, bias = regression.fit(marks.astype(np.intp), self.cost)
        return weight[1] - weight[0], bias[1] - bias[0]
