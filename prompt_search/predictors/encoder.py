"""The vectors that a predictor reads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from embedders.errors import ScoreError
from embedders.recipe import Recipe, Role
from prompt_search.tasks.pools import blocks
from prompt_search.tasks.vectors import EmbedRequest, Vectors, units

if TYPE_CHECKING:
    import torch
    from torch import Tensor

Matrix = NDArray[np.float32]


@dataclass(frozen=True)
class Encoder:
    """A recipe with a way to embed by it: a run's, which keeps vectors, or a loaded model's."""

    recipe: Recipe
    embed: Callable[[Recipe, EmbedRequest], "Tensor"]
    divide: Callable[[Recipe, tuple[str, ...], Role], list[list[str]]]
    device: "torch.device"

    def __call__(self, request: EmbedRequest) -> "Tensor | Vectors":
        """Give a request's vectors, with one for each passage where the recipe reads those."""
        passages, owners = self.passages(request)
        vectors = self.embed(replace(self.recipe, passages=False), passages)
        return vectors if owners is None else Vectors(units(vectors), owners)

    def passages(self, request: EmbedRequest) -> "tuple[EmbedRequest, Tensor | None]":
        """Give the request of the passages, and if any text is divided, each passage's text."""
        import torch

        if not (self.recipe.passages and request.role == "document"):
            return request, None
        recipe = self.recipe.side("document").untransformed()
        divided = self.divide(recipe, tuple(request.texts), request.role)
        counts = torch.tensor(list(map(len, divided)))
        if counts.sum() == len(counts):
            return request, None
        owners = torch.repeat_interleave(counts).to(self.device)
        return request._replace(texts=list(chain(*divided))), owners

    def units(self, texts: Sequence[str]) -> Matrix:
        """Give a vector of length 1 for each text."""
        parts = (self.embed(self.recipe, block) for block in blocks(texts, "default"))
        vectors = np.concatenate([units(part).cpu().numpy() for part in parts])
        if not np.isfinite(vectors).all():
            raise ScoreError(
                f"The template {self.recipe.template!r} gives vectors that are zero or not finite."
            )
        return vectors
