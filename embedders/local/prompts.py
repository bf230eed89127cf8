"""Soft prompts: vectors in the place of a template's tokens.

A prompt has `vectors`, [slots, width], which stand in for word embeddings. A deep one also has
`offsets`, [layers - 1, slots, width], which are added to its slots' states after each layer but the
last. The offsets start at zero, so that either kind starts as its template.

A word embedding here is what the embedding layer gives. In Gemma that is a multiple of its row.
"""

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize

from embedders.arrays import Arrays
from embedders.recipe import Recipe

if TYPE_CHECKING:
    from embedders.local.embedder import LocalEmbedder

_NEAREST = 5


class PromptSlot(NamedTuple):
    """What one vector of a soft prompt has become in training.

    Args:
        token: The token that it started as, or None for an extra vector.
        nearest: The tokens whose embeddings are nearest to it now.
        moved: How far it has moved, as a share of a typical word embedding's length.
    """

    token: str | None
    nearest: list[str]
    moved: float


def with_prompt(
    embedder: "LocalEmbedder", recipe: Recipe, extra: int = 0, deep: bool = False
) -> Recipe:
    """Give `recipe` a soft prompt that starts as the embeddings of its template's tokens."""
    vectors = _embeddings(embedder, _origins(embedder, recipe, extra))
    arrays = {"vectors": vectors}
    if deep:
        arrays["offsets"] = torch.zeros(embedder.depth - 1, len(vectors), embedder.width)
    return replace(recipe, prompt=Arrays.of_tensors(arrays))


@torch.inference_mode()
def describe(embedder: "LocalEmbedder", recipe: Recipe) -> list[PromptSlot]:
    if recipe.prompt is None:
        return []
    tokenizer, ids = embedder.base.tokenizer, embedder.tokenizer.tunable(recipe)
    words = embedder.static.words
    vectors = recipe.prompt.to_tensors(embedder.device)["vectors"]
    extra = len(vectors) - len(ids)
    origins = _embeddings(embedder, _origins(embedder, recipe, extra))
    typical = words.norm(dim=1).median() * embedding_scale(embedder)
    moved = (vectors - origins).norm(dim=1) / typical
    nearest = (normalize(vectors) @ normalize(words).T).topk(_NEAREST).indices.tolist()
    tokens = [None] * extra + tokenizer.convert_ids_to_tokens(ids)
    return [
        PromptSlot(token, tokenizer.convert_ids_to_tokens(near), distance)
        for token, near, distance in zip(tokens, nearest, moved.tolist(), strict=True)
    ]


def snapped(embedder: "LocalEmbedder", recipe: Recipe) -> Recipe:
    """Replace each vector of a soft prompt by its nearest word's, and drop the offsets."""
    tokens = [slot.nearest[0] for slot in describe(embedder, recipe)]
    vectors = _embeddings(embedder, embedder.base.tokenizer.convert_tokens_to_ids(tokens))
    return replace(recipe, prompt=Arrays.of_tensors({"vectors": vectors}))


@torch.no_grad()
def embedding_scale(embedder: "LocalEmbedder") -> float:
    """Measure by how much the embedding layer multiplies its rows. It is 1 for most models."""
    words = embedder.static.words
    longest = int(words.norm(dim=1).argmax())
    return float(_embeddings(embedder, [longest]).abs().max() / words[longest].abs().max())


@torch.no_grad()
def _embeddings(embedder: "LocalEmbedder", ids: list[int]) -> Tensor:
    layer = embedder.base.model.get_input_embeddings()
    vectors: Tensor = layer(torch.tensor(ids, dtype=torch.long, device=embedder.device))
    return vectors


def _origins(embedder: "LocalEmbedder", recipe: Recipe, extra: int) -> list[int]:
    """List the tokens that a soft prompt's vectors start as.

    Extra vectors start as the separator, which a model has learnt to look past. Four of them cost
    two small models under a point on dev, where the mean word cost eight or more.
    """
    return [embedder.base.tokenizer.sep_token_id or 0] * extra + embedder.tokenizer.tunable(recipe)
