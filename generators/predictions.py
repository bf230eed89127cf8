"""The words that the base model's MLM head predicts at a mask."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from embedders.recipe import Recipe

if TYPE_CHECKING:
    from torch import Tensor

    from embedders.local.embedder import LocalEmbedder

_CONSIDERED = 50


def likely_words(embedder: "LocalEmbedder", recipe: Recipe, texts: Sequence[str]) -> list[str]:
    """List the words that suit the recipe's mask over all the texts together, likeliest first.

    Each comes with the space before it, where its language has one.
    """
    ids = _log_probabilities(embedder, recipe, texts).mean(0).topk(_CONSIDERED).indices
    words = (_spell(embedder, token) for token in ids.tolist())
    return [word for word in words if word]


def telling_words(embedder: "LocalEmbedder", recipe: Recipe, texts: Sequence[str]) -> list[str]:
    """Find for each text the likely word that most sets it apart, or "" if none does.

    The very likeliest is much the same for every text.
    """
    scores = _log_probabilities(embedder, recipe, texts)
    likely = scores.topk(_CONSIDERED).indices  # [texts, considered]
    order = (scores - scores.logsumexp(0)).gather(1, likely).argsort(descending=True, stable=True)
    spelled = (
        (_spell(embedder, t).strip() for t in row) for row in likely.gather(1, order).tolist()
    )
    return [next((word for word in words if word.isalpha()), "") for words in spelled]


def _log_probabilities(embedder: "LocalEmbedder", recipe: Recipe, texts: Sequence[str]) -> "Tensor":
    return embedder.head.logits(embedder.embed(recipe, texts)).log_softmax(1)


def _spell(embedder: "LocalEmbedder", token: int) -> str:
    """Decode a token as it follows a word. A special token or a piece of a word gives ""."""
    tokenizer = embedder.base.tokenizer
    if token in tokenizer.all_special_ids or token >= len(tokenizer):
        return ""
    word = embedder.tokenizer.after_a_word(token)
    continues = word[:1].lower() != word[:1].upper()  # a letter of a script that uses spaces
    broken = "\ufffd" in word or not word.isprintable() or not word.strip()
    return "" if continues or broken else word
