"""A pair or a triplet in one list, as sentence-transformers' sets and Quora's keep it."""

from typing import Any

from prompt_search.data.tables.rows import plain

_KEYS = ("set", "texts", "sentences", "questions")
_NAMES_BY_LENGTH = {2: ("sentence1", "sentence2"), 3: ("anchor", "positive", "negative")}


def spread(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Give each text a key of its own, if every record has a pair, or every one a triplet."""
    for key in _KEYS:
        if key not in records[0]:
            continue
        tuples = [_texts(record.get(key)) for record in records]
        titles = _NAMES_BY_LENGTH.get(len(tuples[0]))
        # Beside another text or a class, they are variants of one text and no pair.
        has_words = any(_is_words(value) for value in records[0].values())
        if titles and not has_words and all(len(texts) == len(titles) for texts in tuples):
            return [
                dict(zip(titles, texts, strict=True)) | record
                for texts, record in zip(tuples, records, strict=True)
            ]
    return records


def _is_words(value: Any) -> bool:
    return isinstance(value, str) and (" " in value or value.replace("_", "").isalpha())


def _texts(value: Any) -> list[str]:
    if isinstance(value, dict):
        value = value.get("text")
    value = plain(value)
    if isinstance(value, list) and all(isinstance(text, str) for text in value):
        return value
    return []
