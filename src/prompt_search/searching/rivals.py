"""Other sentence embedders, scored as they are shipped, for --compare."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from torch import Tensor

from embedders.embedder import Embedder
from embedders.errors import ModelError
from embedders.loading import find_revision, loading
from embedders.memory import Memory
from embedders.recipe import Recipe, Role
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
    except UnknownModuleError as error:
        recipe = Recipe(name, find_revision(name))
        embed = _through_the_library(name, device, trust_remote_code, error)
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


def _through_the_library(
    name: str, device: str, trust_remote_code: bool, cause: Exception
) -> Callable[..., Tensor]:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise ModelError(
            f"{name!r} has modules that only sentence-transformers can run. To compare with it, "
            "install prompt-search[compare]."
        ) from cause
    with loading(name, _EXAMPLE):
        model = SentenceTransformer(name, device=device, trust_remote_code=trust_remote_code)

    def embed(texts: Sequence[str], role: Role) -> Tensor:
        sides = {"query": model.encode_query, "document": model.encode_document}
        encode: Callable[..., Tensor] = sides.get(role, model.encode)
        return encode(list(texts), convert_to_tensor=True, show_progress_bar=False).float()

    return embed
