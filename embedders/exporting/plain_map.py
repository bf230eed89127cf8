"""A linear map as plain arrays, for vectors that are stored already."""

from pathlib import Path

import numpy as np
import torch

from embedders.recipe import Recipe
from embedders.transforms import map_tensors, mapped

FILE = "map.npz"
_CHECKED_VECTORS = 16


def write(recipe: Recipe, folder: Path) -> tuple[int, float]:
    """Write the map. Give its dimensions, and the least cosine of the file's results with ours."""
    assert recipe.linear_map
    tensors = map_tensors(recipe.linear_map, torch.device("cpu"))
    np.savez(folder / FILE, weight=tensors["weight"].numpy(), bias=tensors["bias"].numpy())

    with np.load(folder / FILE) as saved:
        weight, bias = saved["weight"], saved["bias"]
    vectors = np.random.default_rng(0).standard_normal((_CHECKED_VECTORS, weight.shape[1]), "f4")
    theirs = vectors / np.linalg.norm(vectors, axis=1, keepdims=True) @ weight.T + bias
    ours = mapped(torch.from_numpy(vectors), tensors)
    return len(bias), float(torch.cosine_similarity(ours, torch.from_numpy(theirs)).min())
