"""How a base embeds a text before any search, as its own files say."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from transformers.utils.hub import cached_file

from embedders.errors import ModelError
from embedders.loading import is_decoder, loading, read_config
from embedders.recipe import DEFAULT_BASE, Kind, Readout, Recipe
from embedders.template import EOL_TEMPLATE, SENTENCE

POOLING_FLAGS: dict[str, Readout] = {
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_cls_token": "cls",
    "pooling_mode_lasttoken": "last",
}
_POOLINGS: dict[str, Readout] = {**POOLING_FLAGS, "mean": "mean", "cls": "cls", "lasttoken": "last"}
_BGE = "Represent this sentence for searching relevant passages: "
_BGE_ZH = "为这个句子生成表示以用于检索相关文章："
_WEB = "Given a web search query, retrieve relevant passages that answer the query"
# Prompts that stand only in a model's card. The first pattern that the card has decides.
_IN_CARDS = {
    r'should start with "query: " or "passage: "': {"default": "query: ", "document": "passage: "},
    r"Instruct: \{\w+\}\\nQuery: \{": {"query": f"Instruct: {_WEB}\nQuery: "},
    r"search_query: .*search_document: |search_document: .*search_query: ": {
        "default": "classification: ",
        "query": "search_query: ",
        "document": "search_document: ",
    },
    rf"\nlanguage:\s+- zh\n(?!- ).*{_BGE_ZH}": {"query": _BGE_ZH},
    _BGE.strip(): {"query": _BGE},
}


class UnknownModuleError(ModelError):
    """A sentence embedder has a part that only sentence-transformers can run."""


@dataclass(frozen=True)
class Shipped:
    kind: Kind
    recipe: Recipe
    """With the paper's template, with PromptEOL's, or with an embedder's documented prompts."""


def find_shipped(base: str, *, pooled: bool = True, trust_remote_code: bool = False) -> Shipped:
    """Unless `pooled`, a sentence embedder is taken for the language model that it was."""
    recipe, place = Recipe(base), Path(base).expanduser()
    place_or_id = str(place) if place.is_dir() else base
    with loading(base, DEFAULT_BASE):
        if pooled and (own := _as_embedder(recipe, place_or_id)):
            return Shipped("embedder", own)
        if is_decoder(read_config(place_or_id, None, trust_remote_code)):
            return Shipped("decoder", replace(recipe, readout="last", template=EOL_TEMPLATE))
    return Shipped("masked", recipe)


def _as_embedder(recipe: Recipe, base: str) -> Recipe | None:
    listed = _read_json(base, "modules.json")
    modules = {each["type"].rpartition(".")[2]: each["path"] for each in listed}
    if "Pooling" not in modules:
        return None
    pooling = _read_json(base, f"{modules['Pooling']}/config.json")
    modes = [name for name, on in pooling.items() if name.startswith("pooling_mode_") and on]
    modes = modes or [str(pooling.get("pooling_mode"))]
    others = sorted(modules.keys() - {"Transformer", "Pooling", "Normalize"})
    others += ["a pooling that skips the prompt"] * (pooling.get("include_prompt") is False)
    if unknown := others or modes[1:] or [mode for mode in modes if mode not in _POOLINGS]:
        raise UnknownModuleError(
            f"{recipe.base!r} embeds with {unknown[0]}, which prompt-search cannot follow. "
            "Give --readout mean, cls or mask to read it in another way."
        )
    prompts = {role: f"{prompt}{SENTENCE}" for role, prompt in _documented(base).items()}
    limit = _read_json(base, "sentence_bert_config.json").get("max_seq_length")
    pooled = recipe.with_readout(_POOLINGS[modes[0]], prompts.pop("default", SENTENCE))
    sides: dict[str, Any] = {f"{r}_template": t for r, t in prompts.items() if t != pooled.template}
    return replace(
        pooled, max_length=limit or recipe.max_length, unit="Normalize" in modules, **sides
    )


def _documented(base: str) -> dict[str, str]:
    """The prompt of each role that has one, from the model's settings or else from its card."""
    settings = _read_json(base, "config_sentence_transformers.json")
    named = settings.get("prompts") or {}
    names = {
        "default": [settings.get("default_prompt_name")],
        "query": ["query"],
        "document": ["document", "passage", "corpus"],
    }
    prompts = {r: named[name] for r in names for name in reversed(names[r]) if named.get(name)}
    card = "" if prompts else _read(base, "README.md").decode(errors="replace")
    return next((p for mark, p in _IN_CARDS.items() if re.search(mark, card, re.DOTALL)), prompts)


def _read_json(base: str, name: str) -> Any:
    return json.loads(_read(base, name) or "{}")


def _read(base: str, name: str) -> bytes:
    leniently: dict[str, Any] = {
        "_raise_exceptions_for_missing_entries": False,
        "_raise_exceptions_for_connection_errors": False,  # offline, what is not cached is absent
    }
    file = cached_file(base, name, **leniently)
    return Path(file).read_bytes() if file else b""
