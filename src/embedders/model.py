"""A recipe with its loaded base: the object that users hold."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from embedders.errors import DataError, ModelError
from embedders.precision import Precision
from embedders.recipe import Recipe, Role
from embedders.saving import save_recipe

if TYPE_CHECKING:
    from embedders.embedder import Embedder

log = logging.getLogger("prompt_search")


@dataclass(frozen=True, repr=False)
class Model:
    embedder: "Embedder"
    recipe: Recipe
    precision: Precision = "auto"

    def __post_init__(self) -> None:
        # Both refuse what the loaded base cannot do, before any text is embedded.
        self.embedder.key(self.recipe)
        self.embedder.resolve(self.precision)

    def __repr__(self) -> str:
        return f"Model({self.recipe})"

    @property
    def dimensions(self) -> int:
        return self.embedder.width_of(self.recipe)

    def encode(
        self,
        texts: str | Iterable[str],
        *,
        role: Role = "default",
        precision: Precision | None = None,
    ) -> NDArray[np.float32]:
        """One float32 row a text, in order; or one vector, for one string."""
        batch = [texts] if isinstance(texts, str) else list(texts)
        for row, text in enumerate(batch):
            if not isinstance(text, str):
                raise DataError(f"Text {row} is {text!r}, not a string. Give strings only.")
        vectors, cut = replace(self, precision=precision or self.precision).embed(batch, role)
        if cut:
            log.warning("Texts cut to the length limit: %d.", cut)
        return vectors.reshape(-1) if isinstance(texts, str) else vectors

    def embed(self, texts: Sequence[str], role: Role) -> tuple[NDArray[np.float32], int]:
        """The vectors, and how many texts were cut."""
        vectors = self.embedder.embed(self.recipe, texts, role=role, precision=self.precision)
        if not vectors.isfinite().all():
            raise ModelError(
                f"{self.recipe.base!r} gave vectors that are not finite in "
                f"{self.embedder.resolve(self.precision)}. Try --precision float32."
            )
        return vectors.cpu().numpy(), self.embedder.count_cut(self.recipe, texts, role)

    def save(self, folder: str | Path) -> None:
        """Write a folder that `prompt_search.load` opens."""
        save_recipe(self.recipe, Path(folder))
