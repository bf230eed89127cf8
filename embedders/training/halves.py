"""A text's two halves, whose mean vector is a view of the whole (Chanchani and Huang 2023).

Neither half has seen the other's words, so a model can match their mean to the whole only if its
vector holds what each part says. Two views of the whole text agree almost from the first step.
"""

import random
from typing import Any

from embedders.local.passages import token_offsets

_WORD_DROPOUT = 0.1


def halves(tokenizer: Any, text: str, most_tokens: int) -> tuple[str, str]:
    """Divide a text's first `most_tokens` tokens where a word starts, nearest to their middle.

    Without a space they are divided between two tokens. A single token is both of its halves.
    """
    text = text.strip()
    offsets = token_offsets(tokenizer, text)[:most_tokens]
    text = text[: max((stop for _, stop in offsets), default=0)]
    starts = [start for start, _ in offsets]
    places = [at for at, start in enumerate(starts) if start > 0]
    if not places:
        return text, text
    # Some tokenizers count a space as a part of the token that follows it.
    at_words = [at for at in places if _has_space(text[starts[at] - 1 : starts[at] + 1])]
    middle = min(at_words or places, key=lambda at: abs(at - len(starts) / 2))
    return text[: starts[middle]].strip(), text[starts[middle] :].strip()


def with_words_dropped(half: str) -> str:
    """Leave out about a tenth of the words, so that a half is harder to match.

    The text seeds the choice, which is then the same in every process and after resuming.
    """
    draws = random.Random(half)
    kept = [word for word in half.split() if draws.random() >= _WORD_DROPOUT]
    return " ".join(kept) or half


def _has_space(text: str) -> bool:
    return any(map(str.isspace, text))
