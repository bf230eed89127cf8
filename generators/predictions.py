"""The words that the base model's MLM head predicts at a mask."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from embedders.errors import TemplateError
from embedders.recipe import Recipe
from embedders.template import MASK

if TYPE_CHECKING:
    from torch import Tensor

    from embedders.local.embedder import LocalEmbedder

_CONSIDERED = 50


def likely_words(embedder: "LocalEmbedder", recipe: Recipe, texts: Sequence[str]) -> list[str]:
    """List the words that suit the recipe's mask over all the texts together, likeliest first.

    Each comes with the space before it, where its language has one.
    """
    return _likeliest(embedder, _log_probabilities(embedder, recipe, texts).mean(0))


def equating_words(
    embedder: "LocalEmbedder",
    recipe: Recipe,
    before: str,
    after: str,
    texts: Sequence[str],
    width: int = 1,
) -> list[str]:
    """List the words that suit a gap in a template, where the sentence and the mask are the same.

    One word of a text stands in both places. Around a whole sentence and an open mask, the head
    goes on with the story, as in `"[X]" he [MASK]`. Between equals it says how they are related,
    as in `"harbor" means "harbor"`. The words are for the first of the gap's `width` tokens.
    """
    scores, gap = [], f" {MASK}" * width
    for bag in embedder.static.bags(texts):
        word = max((_spell(embedder, token).strip() for token in bag), key=len, default="")
        if word.isalpha():
            gapped = (before.replace(MASK, word) + gap + after.replace(MASK, word)).strip()
            filled = recipe.changed(template=gapped, masks=(1,), end_punctuation="")
            with suppress(TemplateError):  # a word may be several tokens here, and not fit
                scores.append(_log_probabilities(embedder, filled, [word])[0])
    return _likeliest(embedder, sum(scores[1:], scores[0])) if scores else []


def equating_phrases(
    embedder: "LocalEmbedder", recipe: Recipe, before: str, after: str, texts: Sequence[str]
) -> list[str]:
    """List phrases of two words for such a gap, all of which start with its likeliest first word.

    Neither half of a phrase such as "the word" need help alone, so single edits would not find it.
    """
    firsts = equating_words(embedder, recipe, before, after, texts, width=2)
    first = next((word for word in firsts if word.strip().isalpha()), None)
    if first is None:
        return []
    return [first + word for word in equating_words(embedder, recipe, before + first, after, texts)]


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


def _likeliest(embedder: "LocalEmbedder", scores: "Tensor") -> list[str]:
    words = (_spell(embedder, token) for token in scores.topk(_CONSIDERED).indices.tolist())
    return [word for word in words if word]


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
