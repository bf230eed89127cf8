"""Centring and partial whitening.

What is fitted is a *basis*: the mean of some vectors, and their principal axes and variances.
The dimensions and the power only say how it is used, so one fit serves all their values.
"""

import torch
from torch import Tensor

from embedders.arrays import Arrays
from embedders.errors import ModelError, ScoreError
from embedders.recipe import Whitening

# Of the mean variance. Layer normalisation leaves an axis with none, which must not be blown up.
_LEAST_VARIANCE = 1e-3


def fit_basis(vectors: Tensor) -> Arrays:
    vectors = vectors.cpu().double()
    if not vectors.isfinite().all() or (vectors == vectors[0]).all():
        raise ScoreError(
            "The texts for the whitening give vectors that are all alike, or not finite. "
            "Give a --corpus of varied texts that the model can read."
        )
    variances, axes = torch.linalg.eigh(vectors.T.cov())  # smallest first
    variances = (variances / variances.mean()).clamp(min=_LEAST_VARIANCE)
    return Arrays.of(
        mean=vectors.mean(0).numpy(), axes=axes.flip(1).numpy(), variances=variances.flip(0).numpy()
    )


def whiten(vectors: Tensor, whitening: Whitening) -> Tensor:
    mean, matrix = _parts(whitening, vectors.device)
    return (vectors - mean) @ matrix


def as_affine(whitening: Whitening) -> tuple[Tensor, Tensor]:
    """The weight and the bias of a linear layer that does the same."""
    mean, matrix = _parts(whitening, torch.device("cpu"))
    return matrix.T.contiguous(), -mean @ matrix


def _parts(whitening: Whitening, device: torch.device) -> tuple[Tensor, Tensor]:
    if whitening.basis is None:
        raise ModelError("This recipe's whitening is not fitted. Use `prompt_search.whiten`.")
    basis, kept = whitening.basis.to_tensors(device), slice(whitening.dimensions)
    return basis["mean"], basis["axes"][:, kept] * basis["variances"][kept] ** -whitening.power
