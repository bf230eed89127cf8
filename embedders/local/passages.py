"""Dividing a long text into passages that a model can read whole."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

_OVERLAP = 0.25
"""A passage shares at least this much with the next, so that no sentence is only seen in halves."""


def token_offsets(tokenizer: Any, text: str) -> list[tuple[int, int]]:
    """Give the characters at which each of a text's tokens starts and stops."""
    spans = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    return list(spans["offset_mapping"])


def split(tokenizer: Any, text: str, room: int) -> list[str]:
    """Give a text's passages, each of `room` of a tokenizer's tokens."""
    return passages_of(text, token_offsets(tokenizer, text), room)


def passages_of(text: str, offsets: Sequence[tuple[int, int]], room: int) -> list[str]:
    """Give evenly spaced passages of `room` tokens, from the text's first token to its last."""
    room = max(room, 1)
    beyond = len(offsets) - room
    if beyond <= 0:
        return [text]
    count = 1 + math.ceil(beyond / max(1, room * (1 - _OVERLAP)))
    starts = np.linspace(0, beyond, count).round().astype(int)
    return [text[offsets[start][0] : offsets[start + room - 1][1]] for start in starts]
