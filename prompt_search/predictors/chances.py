"""From a score to the chance that something is true, by Platt's method."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def fit_curve(scores: ArrayLike, is_true: ArrayLike) -> NDArray[np.float64]:
    """Give the slope and the bias of a logistic curve that never falls.

    One further case, which scores 0 and is false, gives it a slope where all the others are true.
    """
    from scipy.optimize import minimize

    values = np.append(scores, 0).astype(float)
    outcomes = np.append(is_true, False).astype(bool)
    wanted = np.where(outcomes, 1 - 1 / (outcomes.sum() + 2), 1 / ((~outcomes).sum() + 2))

    def loss(curve: NDArray[np.float64]) -> float:
        logits = curve[0] * values + curve[1]
        return float(np.sum(np.logaddexp(0, logits) - wanted * logits))

    return np.asarray(minimize(loss, np.array([1.0, 0.0]), bounds=[(0, None), (None, None)]).x)


def chances(scores: NDArray[np.float32], curve: NDArray[np.float32]) -> NDArray[np.float32]:
    from scipy.special import expit

    slope, bias = curve
    return np.asarray(expit(slope * scores + bias))
