"""How runs of format 4 and earlier read a sentence embedder, so that they resume as they began.

That reading passed over most settings, so it is never used for a new run.
"""

from dataclasses import replace

from embedders.local.loading import loading
from embedders.local.shipped.finding import find_shipped, locate, prompts_in_card, with_prompts
from embedders.local.shipped.settings import (
    MODEL_FILE,
    POOLING_FLAGS,
    POOLING_MODES,
    TRANSFORMER_FILE,
    module_paths,
    read_json,
)
from embedders.protocol import Shipped
from embedders.recipe import DEFAULT_BASE, DEFAULT_MAX_LENGTH, Recipe, Role


def find_as_released(base: str, *, pooled: bool = True, trust_remote_code: bool = False) -> Shipped:
    """Stand in for `find_shipped`, for a run that was begun in format 4 or earlier."""
    place = locate(base)
    with loading(base, DEFAULT_BASE):
        paths = module_paths(place)
        if not (pooled and "Pooling" in paths):
            return find_shipped(base, pooled=False, trust_remote_code=trust_remote_code)
        pooling = read_json(place, f"{paths['Pooling']}/config.json")
        flagged = [readout for flag, readout in POOLING_FLAGS.items() if pooling.get(flag)]
        readout = flagged[0] if flagged else POOLING_MODES[pooling["pooling_mode"]]
        limit = read_json(place, TRANSFORMER_FILE).get("max_seq_length") or DEFAULT_MAX_LENGTH
        recipe = with_prompts(Recipe(base).with_readout(readout), _released_prompts(place))
    return Shipped("embedder", replace(recipe, max_length=limit, unit="Normalize" in paths))


def _released_prompts(base: str) -> dict[Role, str]:
    settings = read_json(base, MODEL_FILE)
    named = settings.get("prompts") or {}
    found: dict[Role, str | None] = {
        "default": named.get(settings.get("default_prompt_name")),
        "query": named.get("query"),
        "document": named.get("document") or named.get("passage") or named.get("corpus"),
    }
    return {role: prompt for role, prompt in found.items() if prompt} or prompts_in_card(base)
