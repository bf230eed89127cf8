"""The back end that runs a model through sentence-transformers, just as it is shipped."""

from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self, get_args

from torch import Tensor

from embedders import extras
from embedders.devices import choose_device
from embedders.errors import ModelError
from embedders.local.loading import hash_folder, hub_revision, loading
from embedders.local.shipped.finding import locate
from embedders.local.shipped.settings import MODULES_FILE
from embedders.precision import EXACT, Precision
from embedders.protocol import Embedder, Shipped
from embedders.recipe import Recipe, Role, digest

EXAMPLE = "sentence-transformers/all-MiniLM-L6-v2"
_PROBES = ["A man plays a guitar.", "Prices rose by 3 percent in March, the bank said."]
_UNIT_TOLERANCE = 0.01  # for a model that runs in half precision


class LibraryEmbedder(Embedder):
    """It serves a model with modules or settings that our own pass cannot follow."""

    def __init__(self, recipe: Recipe, model: Any) -> None:
        self._recipe, self._model, self.device = recipe, model, model.device

    @classmethod
    def shipped(cls, base: str, *, pooled: bool = True, trust_remote_code: bool = False) -> Shipped:
        return Shipped("embedder", Recipe(base, _revision(locate(base)), backend="library"))

    @classmethod
    def of(cls, recipe: Recipe, device: str, trust_remote_code: bool) -> Self:
        name = locate(recipe.base)
        extras.require("sentence-transformers", f"Comparing with {name!r}")
        from sentence_transformers import SentenceTransformer

        device = str(choose_device(device))
        with loading(name, EXAMPLE):
            model = SentenceTransformer(name, device=device, trust_remote_code=trust_remote_code)
            if not _ranks_by_cosine(model):
                raise ModelError(
                    f"{name!r} has the similarity_fn_name {model.similarity_fn_name!r}, which does "
                    "not rank its vectors as the cosine does, and every score here is by cosine. "
                    "Leave it out of --compare."
                )
        return cls(recipe, model)

    def key(self, recipe: Recipe) -> str:
        if recipe != self._recipe:
            raise ModelError(f"{recipe.base!r} can be run only as it is shipped.")
        return digest([recipe.to_json(), version("sentence-transformers")])

    def width_of(self, recipe: Recipe) -> int:
        return self.embed(recipe, _PROBES).shape[1]

    def embed(
        self,
        recipe: Recipe,
        texts: Sequence[str],
        *,
        role: Role = "default",
        precision: Precision = EXACT,
        on_tokens: Callable[[int], None] = lambda tokens: None,
    ) -> Tensor:
        vectors = encode_as(self._model, texts, role)
        on_tokens(self.count_tokens(recipe, texts))
        return vectors


def encode_as(model: Any, texts: Sequence[str], role: Role) -> Tensor:
    encode = model.encode if role == "default" else getattr(model, f"encode_{role}")
    vectors: Tensor = encode(list(texts), convert_to_tensor=True, show_progress_bar=False)
    return vectors.float()


def _ranks_by_cosine(model: Any) -> bool:
    """For vectors of length 1, the dot product and the Euclidean distance rank as the cosine."""
    if model.similarity_fn_name not in ("dot", "euclidean"):
        return bool(model.similarity_fn_name == "cosine")
    for role in get_args(Role):
        lengths = encode_as(model, _PROBES, role).norm(dim=1)
        if (lengths - 1).abs().max() > _UNIT_TOLERANCE:
            return False
    return True


def _revision(name: str) -> str:
    """Pin a model that may have no config.json, and may keep its weights in subfolders."""
    folder = Path(name)
    if not folder.is_dir():
        return hub_revision(name, MODULES_FILE)
    if (folder / "config.json").is_file():
        return hash_folder(folder)
    return digest([hash_folder(each) for each in sorted(folder.glob("**/"))])
