"""Fitting a whitening, on texts without labels."""

from functools import lru_cache
from typing import TYPE_CHECKING

from embedders.arrays import Arrays
from embedders.backends import Embedders
from embedders.errors import ScoreError
from embedders.precision import Precision
from embedders.recipe import Recipe
from prompt_search.fitting.protocol import FitData, Vectoriser

if TYPE_CHECKING:
    from torch import Tensor

_BASES_KEPT = 48
# Of the mean variance. Layer normalisation leaves an axis with none, which must not be blown up.
_LEAST_VARIANCE = 1e-3


def fit_basis(vectors: "Tensor") -> Arrays:
    """Find the mean of some vectors, and their principal axes and variances."""
    import torch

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


class WhiteningFit:
    """Keeps the bases that it has fitted, since each serves any dimensions and any power."""

    uses_labels = False

    def __init__(self, embed: Vectoriser, embedders: Embedders) -> None:
        self._embed = embed
        self._kept = lru_cache(_BASES_KEPT)(self._basis)

    def fit(self, recipe: Recipe, data: FitData) -> Recipe:
        """Give the recipe with its whitening's basis."""
        return recipe.with_basis(self._kept(recipe.untransformed(), data.texts, data.precision))

    def _basis(self, recipe: Recipe, texts: tuple[str, ...], precision: Precision) -> Arrays:
        return fit_basis(self._embed(recipe, texts, precision=precision))
