"""Rasa's training examples and their intents, in its YAML or its older JSON."""

import re
from typing import Any

from prompt_search.data.tables.converters import Converted, ShapeError, objects_at

_NOTE = "It is in Rasa's format."
# [Oslo](city), [Oslo]{"entity": "city"} or [Oslo][{"entity": "city"}, {"entity": "port"}]
_ENTITY = re.compile(r"\[([^\[\]]+)\](\([^()]*\)|\{[^{}]*\}|\[\{[^\[\]]*\}\])")


def recognises(document: dict[str, Any]) -> bool:
    return isinstance(document.get("rasa_nlu_data"), dict) or isinstance(document.get("nlu"), list)


def convert(document: dict[str, Any]) -> Converted:
    """Give a row for each example of an intent. Synonyms, patterns and look-ups are no examples."""
    if isinstance(document.get("rasa_nlu_data"), dict):
        examples = objects_at(document["rasa_nlu_data"], "common_examples")
        records = [{"text": each.get("text"), "intent": each.get("intent")} for each in examples]
        return Converted(records, _NOTE)
    records = []
    for block in objects_at(document, "nlu"):
        if "intent" in block:
            for text in _examples(block):
                records.append({"text": _ENTITY.sub(r"\1", text), "intent": block["intent"]})
    return Converted(records, _NOTE)


def _examples(block: dict[str, Any]) -> list[str]:
    examples = block.get("examples") or []
    if isinstance(examples, str):
        lines = [line.strip() for line in examples.split("\n") if line.strip()]
        if all(line.startswith(("-", "#")) for line in lines):
            return [line[1:] for line in lines if line.startswith("-")]
    elif isinstance(examples, list):
        texts = [each.get("text") if isinstance(each, dict) else each for each in examples]
        strings = [text for text in texts if isinstance(text, str)]
        if len(strings) == len(texts):
            return strings
    raise ShapeError(
        f"the key 'examples' of the intent {block['intent']!r} must hold lines that start with '- '"
    )
