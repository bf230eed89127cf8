"""What a recipe does to a vector once it has been read: whitening, a linear map and scaling.

A whitening's *basis* is the mean of some vectors, with their principal axes and variances. The
dimensions and the power only say how it is used, so one fit serves all their values.
"""

import torch
from torch import Tensor
from torch.nn.functional import linear, normalize

from embedders.errors import ModelError
from embedders.recipe import LinearMap, Recipe, Whitening


def transformed(vectors: Tensor, recipe: Recipe) -> Tensor:
    """Apply all that follows the read-out, in the same way for every back end."""
    if recipe.is_transformed:
        vectors = vectors[:, : recipe.truncate_dim]
    if recipe.whitening:
        mean, matrix = _whitening_parts(recipe.whitening, vectors.device)
        vectors = (vectors - mean) @ matrix
    if recipe.linear_map:
        vectors = linear(vectors, *_map_parts(recipe.linear_map, vectors.device))
    if recipe.unit:
        vectors = normalize(vectors)
    return vectors[:, : recipe.truncate_dim].contiguous()


def as_affine(recipe: Recipe) -> tuple[Tensor, Tensor]:
    """Give the weight and the bias of one layer that does a recipe's whitening and linear map."""
    cpu, layers = torch.device("cpu"), []
    if recipe.whitening:
        mean, matrix = _whitening_parts(recipe.whitening, cpu)
        layers.append((matrix.T.contiguous(), -mean @ matrix))
    if recipe.linear_map:
        layers.append(_map_parts(recipe.linear_map, cpu))
    (weight, bias), *later = layers
    for outer, shift in later:
        weight, bias = outer @ weight, outer @ bias + shift
    return weight, bias


def _whitening_parts(whitening: Whitening, device: torch.device) -> tuple[Tensor, Tensor]:
    if whitening.basis is None:
        raise ModelError("This recipe's whitening is not fitted. Use `prompt_search.whiten`.")
    basis, kept = whitening.basis.to_tensors(device), slice(whitening.dimensions)
    return basis["mean"], basis["axes"][:, kept] * basis["variances"][kept] ** -whitening.power


def _map_parts(linear_map: LinearMap, device: torch.device) -> tuple[Tensor, Tensor]:
    if linear_map.arrays is None:
        raise ModelError("This recipe's linear map is not fitted. Only a search can fit it.")
    tensors = linear_map.arrays.to_tensors(device)
    return tensors["weight"], tensors["bias"]
