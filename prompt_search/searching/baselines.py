"""Other sentence embedders, scored as they are shipped, for --compare."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, get_args

from torch import Tensor
from transformers.utils.hub import cached_file

from embedders import extras
from embedders.errors import ModelError
from embedders.exporting.stock import encode_as
from embedders.local.embedder import Embedder
from embedders.local.loading import hash_folder, loading
from embedders.local.shipped.finding import find_shipped, locate
from embedders.local.shipped.settings import MODULES_FILE, is_sentence_embedder
from embedders.memory import Memory
from embedders.recipe import Recipe, Role, digest
from prompt_search.runs.final_scores import Reference
from prompt_search.tasks.protocol import Need

_EXAMPLE = "sentence-transformers/all-MiniLM-L6-v2"
_PROBES = ["A man plays a guitar.", "Prices rose by 3 percent in March, the bank said."]
_UNIT_TOLERANCE = 0.01  # for a model that runs in half precision


@dataclass(frozen=True, eq=False)
class _Kept:
    """Keeps a pool's vectors from dev to test."""

    embed: Callable[..., Tensor]
    memory: Memory

    def __call__(self, need: Need) -> Tensor:
        what = need.role, need.block or 0
        return self.memory.recall(what, need.texts, partial(self.embed, role=need.role))


def find_baseline(name: str, device: str, trust_remote_code: bool) -> Reference:
    """Embed by our own pass where it can follow the model's settings, and else by the library."""
    place = locate(name)
    with loading(name, _EXAMPLE):
        if not is_sentence_embedder(place):
            raise ModelError(
                f"{name!r} is not a sentence-transformers model for sentence vectors: it has no "
                f"{MODULES_FILE}, or another model_type. Give --compare one such as {_EXAMPLE}."
            )
    try:
        shipped = find_shipped(name, trust_remote_code=trust_remote_code)
    except ModelError:
        embed = _through_the_library(place, device, trust_remote_code)
        recipe = Recipe(name, _revision(place))
    else:
        embedder = Embedder.of(shipped.recipe, device, trust_remote_code)
        recipe = embedder.pin(shipped.recipe)
        embed = partial(embedder.embed, recipe)
    return Reference("compare", name, recipe, _Kept(embed, Memory()))


def _through_the_library(name: str, device: str, trust_remote_code: bool) -> Callable[..., Tensor]:
    extras.require("sentence-transformers", f"Comparing with {name!r}")
    from sentence_transformers import SentenceTransformer

    with loading(name, _EXAMPLE):
        model = SentenceTransformer(name, device=device, trust_remote_code=trust_remote_code)
        if not _ranks_by_cosine(model):
            raise ModelError(
                f"{name!r} has the similarity_fn_name {model.similarity_fn_name!r}, which does not "
                "rank its vectors as the cosine does, and every score here is by cosine. Leave "
                "it out of --compare."
            )
    return partial(encode_as, model)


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
        # The Hub's cache keeps a repository's files in a folder named after their commit.
        return Path(str(cached_file(name, MODULES_FILE))).parent.name
    if (folder / "config.json").is_file():
        return hash_folder(folder)
    return digest([hash_folder(each) for each in sorted(folder.glob("**/"))])
