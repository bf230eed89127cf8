"""Other sentence embedders, which --compare scores as they are shipped."""

from embedders.backends import Embedders, shipped_as
from embedders.endpoint.address import is_url
from embedders.library import check_sentence_embedder
from prompt_search.runs.final_scores import Reference


def find_baseline(name: str, embedders: Embedders, trust_remote_code: bool) -> Reference:
    """Open a model with the back end that suits it. A bare language model is refused."""
    if not is_url(name):
        check_sentence_embedder(name)
    recipe = shipped_as(name, trust_remote_code=trust_remote_code).recipe
    return Reference("compare", name, embedders.of(recipe).pin(recipe))
