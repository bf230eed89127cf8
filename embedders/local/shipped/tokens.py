"""Finding the recipe under which an embedder gets the tokens that sentence-transformers gives it.

A setting enters the recipe only if it changes the tokens. Most tokenizers ignore spaces at a text's
edges, and many lower-case anyway, so most embedders keep a plain recipe and its hash.
"""

from dataclasses import replace
from typing import Any, get_args

import torch
import transformers

from embedders.local.shipped.settings import (
    MODEL_FILE,
    TRANSFORMER_FILE,
    StockSettings,
    unsupported,
)
from embedders.local.tokens import TemplateTokenizer, lower_cased
from embedders.recipe import DEFAULT_MAX_LENGTH, Recipe, Role
from embedders.template import SENTENCE

_TOKENIZER_FILE = "tokenizer_config.json"
_NO_LIMIT = 10**9
_PROBES = ("rain fell.", "The Rain, ÉTÉ, Дождь", " rain ", "  rain  ", "\nrain\t\n", " ", "")


def with_stock_tokens(
    recipe: Recipe, settings: StockSettings, base: str, config: Any, trusted: bool
) -> Recipe:
    """Give `recipe` the library's length limit, casing and edge spaces, or refuse the model."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(base, trust_remote_code=trusted)
    if tokenizer.truncation_side != "right":
        raise unsupported(base, "truncation_side", tokenizer.truncation_side, _TOKENIZER_FILE)
    if settings.do_lower_case and not tokenizer.is_fast:
        raise unsupported(base, "do_lower_case", True, TRANSFORMER_FILE)
    limit = _max_length(base, settings.max_seq_length, tokenizer.model_max_length, config, trusted)
    recipe = replace(recipe, max_length=limit)
    ours = TemplateTokenizer(tokenizer, limit)
    theirs = lower_cased(tokenizer) if settings.do_lower_case else tokenizer
    for keep_spaces in (False, True):
        for lower_case in (False, settings.do_lower_case):
            candidate = replace(recipe, keep_spaces=keep_spaces, lower_case=lower_case)
            if all(_agree(ours, theirs, candidate.side(role)) for role in get_args(Role)):
                return candidate
    if settings.prompts:
        raise unsupported(base, "prompts", settings.prompts, MODEL_FILE)
    raise unsupported(base, "tokenizer_class", type(tokenizer).__name__, _TOKENIZER_FILE)


def _agree(ours: TemplateTokenizer, theirs: Any, recipe: Recipe) -> bool:
    """Compare our tokens with the library's, which tokenises prompt and text as one string."""
    texts = [recipe.template.removesuffix(SENTENCE) + text for text in _PROBES]
    expected = theirs(texts, truncation=True, max_length=recipe.max_length)["input_ids"]
    for found, wanted in zip(ours.sequences(recipe, _PROBES), expected, strict=True):
        if wanted and list(found) != wanted:  # with no token at all, the library has no vector
            return False
    return True


def _max_length(
    base: str, stated: int | None, of_tokenizer: int, config: Any, trusted: bool
) -> int:
    """Find where the library cuts a text: at the stated limit, or else at the model's own."""
    own = int(min(of_tokenizer, getattr(config, "max_position_embeddings", _NO_LIMIT)))
    if stated is None:
        if own <= DEFAULT_MAX_LENGTH:
            return DEFAULT_MAX_LENGTH  # the model's own limit holds where it is lower
        return min(own, _table_length(config, trusted))
    # We never go beyond the model's own limit. The library does, unless it runs out of positions.
    if stated > own and _table_length(config, trusted) > own:
        raise unsupported(base, "max_seq_length", stated, f"{TRANSFORMER_FILE} (above its {own})")
    return stated


def _table_length(config: Any, trusted: bool) -> int:
    """Count the tokens that a model has learned positions for. Rotary positions have no end."""
    with torch.device("meta"):
        model = transformers.AutoModel.from_config(
            config, trust_remote_code=trusted, attn_implementation="eager"
        )
    positions = getattr(config, "max_position_embeddings", None)
    for module in model.modules():
        if not isinstance(module, torch.nn.Embedding) or module is model.get_input_embeddings():
            continue
        if module.num_embeddings == positions:
            # RoBERTa's kind of table starts after its padding row.
            unused = 0 if module.padding_idx is None else module.padding_idx + 1
            return module.num_embeddings - unused
    return _NO_LIMIT
