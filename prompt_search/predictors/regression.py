"""Solving a logistic regression: scikit-learn's objective, in a few times fewer iterations.

Embeddings vary far more along some axes than along others, and some classes are far commoner, which
slows L-BFGS down. So each weight is searched in units of the loss's usual curvature along it.
"""

import numpy as np
from numpy.typing import NDArray

from prompt_search.predictors.encoder import Matrix

_LEFT_OF_THE_CURVATURE = 0.1  # near the solution, where most texts are surely right
_LEAST_VARIANCE = 1e-7  # of the largest; less is rounding


class Regression:
    """Fits any number of regressions to the same vectors."""

    def __init__(self, vectors: Matrix) -> None:
        self.width, self._centre = vectors.shape[1], vectors.mean(0)
        centred = vectors - self._centre
        self._axes = _principal_axes(centred)
        ones = np.ones(len(vectors), np.float32)  # for the bias
        self._inputs = np.column_stack([centred @ self._axes, ones])
        self._variances = np.square(self._inputs).mean(0)

    def fit(self, classes: NDArray[np.intp], cost: float) -> tuple[Matrix, Matrix]:
        """Give the weights, [classes, width], and the biases. `cost` is scikit-learn's `C`.

        Classes count from 0, and each has a text.
        """
        from scipy.optimize import minimize

        inputs, rows = self._inputs, np.arange(len(classes))
        shares = np.bincount(classes) / len(classes)
        if len(shares) == 2:  # scikit-learn penalises only the difference of their weights
            cost /= 2
        penalties = np.full((inputs.shape[1], 1), 1 / (cost * len(classes)))
        penalties[-1] = 0
        curvatures = _LEFT_OF_THE_CURVATURE * self._variances[:, None] * shares + penalties
        units = curvatures**-0.5

        def loss_and_gradient(point: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
            weights = point.reshape(units.shape) * units
            logits = inputs @ weights.astype(np.float32)
            logits -= logits.max(1, keepdims=True)
            errors = np.exp(logits)
            totals = errors.sum(1, keepdims=True)
            loss = (np.log(totals[:, 0]) - logits[rows, classes]).mean(dtype=float)
            errors /= totals
            errors[rows, classes] -= 1
            gradient = inputs.T @ errors / len(classes) + penalties * weights
            return loss + (penalties * weights**2).sum() / 2, (gradient * units).ravel()

        start = np.zeros(units.shape)
        start[-1] = (np.log(shares) - np.log(shares).mean()) / units[-1]
        best = minimize(
            loss_and_gradient,
            start.ravel(),
            method="L-BFGS-B",
            jac=True,
            options={"ftol": 1e-6, "gtol": 1e-7, "maxiter": 500},
        )
        layer = (best.x.reshape(units.shape) * units).astype(np.float32)
        weight = (self._axes @ layer[:-1]).T
        return weight, layer[-1] - weight @ self._centre


def _principal_axes(centred: Matrix) -> Matrix:
    """Give the axes along which some rows vary, [width, axes], by the smaller of two products."""
    if len(centred) >= centred.shape[1]:
        return np.linalg.eigh(centred.T @ centred)[1]
    rows = centred.astype(np.float64)
    variances, mixtures = np.linalg.eigh(rows @ rows.T)
    is_kept = variances > _LEAST_VARIANCE * variances[-1]
    return np.asarray(rows.T @ mixtures[:, is_kept] / np.sqrt(variances[is_kept]), np.float32)
