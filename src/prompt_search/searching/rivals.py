"""Other sentence embedders, scored as they are shipped, for --compare."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from embedders import extras
from embedders.embedder import Embedder
from embedders.errors import ModelError
from embedders.exporting.stock import encode_as
from embedders.loading import find_revision, loading
from embedders.memory import Memory
from embedders.recipe import Recipe
from embedders.shipped import UnknownModuleError, find_shipped
from prompt_search.searching.closing import Reference
from prompt_search.tasks.protocol import Need

_EXAMPLE = "sentence-transformers/all-MiniLM-L6-v2"


@dataclass(frozen=True, eq=False)
class _Kept:
    """Keeps a pool's vectors from dev to test."""

    embed: Callable[..., Tensor]
    memory: Memory

    def __call__(self, need: Need) -> Tensor:
        what = need.role, need.block or 0
        return self.memory.recall(what, need.texts, partial(self.embed, role=need.role))


def find_rival(name: str, device: str, trust_remote_code: bool) -> Reference:
    try:
        shipped = find_shipped(name, trust_remote_code=trust_remote_code)
    except UnknownModuleError:
        recipe = Recipe(name, find_revision(name))
        embed = _through_the_library(name, device, trust_remote_code)
    else:
        if shipped.kind != "embedder":
            raise ModelError(
                f"{name!r} is not a sentence-transformers model: it has no modules.json. "
                f"Give --compare one such as {_EXAMPLE}."
            )
        embedder = Embedder.of(shipped.recipe, device, trust_remote_code)
        recipe = embedder.pin(shipped.recipe)
        embed = partial(embedder.embed, recipe)
    return Reference("compare", name, recipe, _Kept(embed, Memory()))


def _through_the_library(name: str, device: str, trust_remote_code: bool) -> Callable[..., Tensor]:
    extras.require("sentence-transformers", f"Comparing with {name!r}")
    from sentence_transformers import SentenceTransformer

    with loading(name, _EXAMPLE):
        model = SentenceTransformer(name, device=device, trust_remote_code=trust_remote_code)
    return partial(encode_as, model)
