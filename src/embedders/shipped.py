"""How a sentence-transformers model pools its states, as its own files say."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from transformers.utils.hub import cached_file

from embedders.errors import ModelError
from embedders.loading import loading
from embedders.recipe import DEFAULT_BASE, Readout, Recipe

_POOLINGS: dict[str, Readout] = {
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_cls_token": "cls",
    "mean": "mean",
    "cls": "cls",
}


def shipped_recipe(recipe: Recipe) -> Recipe | None:
    """The base's own way to embed a bare text. None if it is not a sentence embedder."""

    def read(name: str) -> Any:
        source: dict[str, Any] = {"_raise_exceptions_for_missing_entries": False}
        file = cached_file(recipe.base, name, revision=recipe.revision, **source)
        return json.loads(Path(file).read_bytes()) if file else {}

    with loading(recipe.base, DEFAULT_BASE):
        modules = {each["type"].rpartition(".")[2]: each["path"] for each in read("modules.json")}
        if "Pooling" not in modules:
            return None
        pooling = read(f"{modules['Pooling']}/config.json")
        limit = read("sentence_bert_config.json").get("max_seq_length")
    modes = [name for name, on in pooling.items() if name.startswith("pooling_mode_") and on]
    modes = modes or [str(pooling.get("pooling_mode"))]
    others = modules.keys() - {"Transformer", "Pooling", "Normalize"}
    if unknown := sorted(others) or modes[1:] or [mode for mode in modes if mode not in _POOLINGS]:
        raise ModelError(
            f"{recipe.base!r} embeds with {unknown[0]}, which prompt-search cannot follow. "
            "Give --readout mean, cls or mask to read it in another way."
        )
    pooled = recipe.with_readout(_POOLINGS[modes[0]])
    return replace(pooled, max_length=limit or recipe.max_length, unit="Normalize" in modules)
