"""Logistic regression on frozen vectors, by SentEval's protocol (Conneau and Kiela 2018).

It follows SentEval's scikit-learn classifier, with its seed, and departs from it in these ways:

- SentEval sorts the texts by length first, so its folds hold other texts.
- Features are centred, and each fit starts from the one before. The solution is the same, but the
  limit of 100 iterations gets nearer to it.
- The score is over all folds' predictions together. Its interval leaves out how the fit would vary.
- In a user's file, near copies share a fold, and there are fewer folds if no class has ten texts.
"""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Vectors = NDArray[np.float32]
Labels = NDArray[Any]

FOLDS, _SEED = 10, 1111
# The inverse strengths of regularisation that are tried.
_COSTS = [2.0**power for power in range(-2, 4)]
_COSTS_FOR_A_TEST_SET = [2.0**power for power in range(-1, 6)]


class Part(NamedTuple):
    features: Vectors
    labels: Labels
    groups: NDArray[np.intp] | None = None
    """Rows with the same number share a fold."""

    def take(self, rows: NDArray[np.intp]) -> "Part":
        groups = None if self.groups is None else self.groups[rows]
        return Part(self.features[rows], self.labels[rows], groups)


def pair_features(first: Vectors, second: Vectors) -> Vectors:
    return np.hstack([abs(first - second), first * second])


def predictions(train: Part, dev: Part | None, test: Part | None) -> Labels:
    """Predict the labels of `test`, or without one, those of `train` by cross-validation.

    Each fold is then predicted by a classifier that never saw it. The regularisation is chosen on
    `dev`, or else by cross-validation on what is trained on.
    """
    with _without_warnings():
        if test:
            costs = _COSTS if dev else _COSTS_FOR_A_TEST_SET
            return _predict(train, dev, test.features, costs)
        found = np.empty_like(train.labels)
        for kept, held in _folds(train):
            found[held] = _predict(train.take(kept), None, train.features[held], _COSTS)
        return found


def _predict(train: Part, dev: Part | None, features: Vectors, costs: Sequence[float]) -> Labels:
    splits: Iterable[tuple[Part, Part]]
    if dev:
        splits = [(train, dev)]
    else:
        splits = ((train.take(kept), train.take(held)) for kept, held in _folds(train))
    accuracies = [
        [(found == held.labels).mean() for found in _along(kept, held.features, costs)]
        for kept, held in splits
    ]
    best = costs[int(np.mean(accuracies, 0).argmax())]
    return next(_along(train, features, [best]))


def _along(train: Part, features: Vectors, costs: Sequence[float]) -> Iterator[Labels]:
    """Yield the predictions for each cost in turn.

    Centring and a warm start leave each solution as it is, and find it several times sooner.
    """
    centre, classifier = train.features.mean(0), _classifier()
    centred = train.features - centre
    for cost in costs:
        yield classifier.set_params(C=cost).fit(centred, train.labels).predict(features - centre)


def _classifier() -> Any:
    from sklearn.linear_model import LogisticRegression

    return LogisticRegression(warm_start=True, random_state=_SEED)


def _folds(part: Part) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    largest = np.unique(part.labels, return_counts=True)[1].max()
    kind, count = StratifiedKFold, min(FOLDS, largest)
    if part.groups is not None:
        kind, count = StratifiedGroupKFold, min(count, len(set(part.groups)))
    folds = kind(count, shuffle=True, random_state=_SEED)
    for kept, held in folds.split(part.features, part.labels, part.groups):
        if len(held):
            yield kept, held


def _without_warnings() -> AbstractContextManager[None]:
    """Hide warnings of classes with fewer rows than folds, and of SentEval's iteration limit."""
    return warnings.catch_warnings(action="ignore", category=UserWarning)
