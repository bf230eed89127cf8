"""A tokenizer that adds the template itself, for runtimes that know nothing of templates.

The template's ids go into the post-processor, so truncation spares them. What is read, and a soft
prompt's slots, get ids beyond the vocabulary, which no text can produce.
"""

import json
import sys
from functools import cache
from typing import get_args

from tokenizers import Regex, Tokenizer, normalizers, processors

from embedders.errors import ExportError
from embedders.local.embedder import LocalEmbedder
from embedders.local.tokens import FIRST_SLOT, is_ended
from embedders.recipe import Recipe, Role

READ_IDS = len(get_args(Role))
"""The first new ids each stand for the mask that one side reads. The slots' ids follow."""
_UNWRITTEN = "\U0010fffd"  # a private character


def first_new_id(embedder: LocalEmbedder) -> int:
    return int(embedder.base.model.get_input_embeddings().num_embeddings)


def word_ids(embedder: LocalEmbedder) -> list[int]:
    """List the ids of words that the model has an embedding for."""
    first = first_new_id(embedder)
    return sorted(token for token in embedder.tokenizer.words if token < first)


def own_tokenizer(embedder: LocalEmbedder, recipe: Recipe) -> Tokenizer:
    """Copy the base's tokenizer. The copy lower-cases if the recipe does."""
    tokenizer = embedder.tokenizer.tokenizer_for(recipe.lower_case)
    if getattr(tokenizer, "backend_tokenizer", None) is None:
        raise ExportError(
            f"The tokenizer of {embedder.base.name!r} runs in Python alone, so it cannot be "
            "exported. Use a base that has a tokenizer.json."
        )
    return Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())


def padding(embedder: LocalEmbedder) -> tuple[int, str]:
    """Choose the padding id and token. A decoder may have none, but any will do: it is masked."""
    tokenizer = embedder.base.tokenizer
    token = str(tokenizer.pad_token or tokenizer.eos_token or tokenizer.convert_ids_to_tokens(0))
    return tokenizer.convert_tokens_to_ids(token), token


def with_template(embedder: LocalEmbedder, recipe: Recipe, side: int = 0) -> Tokenizer:
    """Build a tokenizer that adds the template of a recipe which has only one side."""
    frame, first = embedder.tokenizer.apart(recipe), first_new_id(embedder)
    ids = [t if t >= 0 else first + READ_IDS + FIRST_SLOT - t for t in frame.before + frame.after]
    if frame.read_at and frame.masks:
        for place in frame.read_at:
            ids[place] = first + side
    tokenizer, parts = own_tokenizer(embedder, recipe), []
    for name, part in [("before", ids[: len(frame.before)]), ("after", ids[len(frame.before) :])]:
        tokens = [tokenizer.id_to_token(token) or f"<template {token}>" for token in part]
        parts.append({"id": name, "ids": part, "tokens": tokens})
    tokenizer.post_processor = processors.TemplateProcessing(
        single=["before", "$A", "after"], special_tokens=parts
    )
    steps = _spelling(tokenizer, frame.space, recipe)
    tokenizer.normalizer = normalizers.Sequence([*steps, *filter(None, [tokenizer.normalizer])])
    tokenizer.enable_truncation(len(ids) + frame.room)
    pad_id, pad_token = padding(embedder)
    tokenizer.enable_padding(pad_id=pad_id, pad_token=pad_token)
    return tokenizer


def without_special_tokens(tokenizer: Tokenizer) -> str:
    """Serialise a tokenizer so that "[MASK]" in a text is treated as plain text.

    The library has a switch for that, but does not save it.
    """
    saved = json.loads(tokenizer.to_str())
    size = tokenizer.get_vocab_size(with_added_tokens=False)
    # Ids beyond the vocabulary are dealt out in order, so such a token has to keep its place.
    added = [t for t in saved["added_tokens"] if t["id"] >= size or not t["special"]]
    for token in added:
        if token["special"]:
            token["content"] += _UNWRITTEN
    return json.dumps(saved | {"added_tokens": added}, ensure_ascii=False)


def _spelling(tokenizer: Tokenizer, space: str, recipe: Recipe) -> list[normalizers.Normalizer]:
    """Build normalizers that strip a text if the recipe does, and add `space` and end punctuation.

    Added tokens go through this too, so those that are runs of spaces must come out as they are.
    """
    added = tokenizer.get_added_tokens_decoder().values()
    has_blanks = any(token.content.isspace() for token in added)
    if not recipe.keep_spaces:
        edits = {
            r"\A\s+(?=\S)": space,
            r"(?<=\S)\s+\z": "",
            r"\A (?=\s*\z)" if has_blanks else r"\A\s+\z": "",
        }
    elif has_blanks:
        edits = {r"\A (?=\s*\z)": "", r"\A (?=\s*\S)": space}
    else:
        edits = {r"\A ": space}
    if recipe.end_punctuation:
        edits[_open_end()] = recipe.end_punctuation
    return [normalizers.Prepend(" "), *(normalizers.Replace(Regex(a), b) for a, b in edits.items())]


@cache
def _open_end() -> str:
    """Build a pattern that matches at the end of a text which has no end punctuation."""
    stops = "".join(filter(is_ended, map(chr, range(sys.maxunicode // 8))))
    return rf"(?<=[^\s{stops}])\z"
