"""Other sentence embedders, which --compare scores as they are shipped."""

from embedders.backends import Embedders
from embedders.errors import ModelError
from embedders.library import EXAMPLE, LibraryEmbedder
from embedders.local.loading import loading
from embedders.local.shipped.finding import find_shipped, locate
from embedders.local.shipped.settings import MODULES_FILE, is_sentence_embedder
from prompt_search.runs.final_scores import Reference


def find_baseline(name: str, embedders: Embedders, trust_remote_code: bool) -> Reference:
    """Open a model with our own pass if that can follow its settings, or else with the library."""
    with loading(name, EXAMPLE):
        if not is_sentence_embedder(locate(name)):
            raise ModelError(
                f"{name!r} is not a sentence-transformers model for sentence vectors: it has no "
                f"{MODULES_FILE}, or another model_type. Give --compare one such as {EXAMPLE}."
            )
    try:
        recipe = find_shipped(name, trust_remote_code=trust_remote_code).recipe
    except ModelError:
        recipe = LibraryEmbedder.shipped(name).recipe
    return Reference("compare", name, embedders.of(recipe).pin(recipe))
