"""A query with lists of passages, as FlagEmbedding, DPR, Tevatron and MS MARCO keep them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from prompt_search.data.tables import names
from prompt_search.data.tables.rows import as_cell, plain

Record = dict[str, Any]

NOTE = "Its lists give a row for each query and passage."
_JUDGEMENTS = (names.RELEVANCE, names.JUDGEMENT, names.VERDICT)


@dataclass(frozen=True)
class PassageLists:
    """Each record has its query and its passages under these keys."""

    query: str
    positive: str
    negatives: Sequence[str]

    def rows(self, record: Record) -> Iterator[tuple[Any, Any, Any]]:
        """Yield each query, passage and relevance. A query with no passage keeps an empty row."""
        judged = list(self._judged(record)) or [(None, 1)]
        for query in _listed(record.get(self.query)) or [None]:
            for passage, relevance in judged:
                yield query, _text(passage), relevance

    def _judged(self, record: Record) -> Iterator[tuple[Any, Any]]:
        positives: Any = record.get(self.positive)
        if _is_marco(positives):
            positives = _marco_rows(positives)
        for passage in _listed(positives):
            judged = _judgement_key(passage)
            yield passage, passage[judged] if judged else 1
        for key in self.negatives:
            for passage in _listed(record.get(key)):
                yield passage, 0


def find_lists(records: Sequence[Record]) -> PassageLists | None:
    """Return the keys of the lists, if the records have some and their names leave no doubt."""
    keys = list(dict.fromkeys(key for record in records for key in record))
    negatives = _named(keys, names.NEGATIVE)
    others = [key for key in keys if key not in negatives]
    queries = _named(others, names.QUERY) or _named(others, names.TEXT)
    positives = _named(others, names.POSITIVE) or _named(others, names.ANSWER)
    if "passages" in keys and any(map(_has_selections, records)):
        positives = ["passages"]
    if len(queries) != 1 or len(positives) != 1:
        return None
    used = (*queries, *positives, *negatives)
    if not any(_is_several(record.get(key)) for key in used for record in records):
        return None  # with one text in each, it is an ordinary table
    passages = [each for record in records for each in _listed(record.get(positives[0]))]
    if not all(_is_marco(each) or isinstance(_text(each), str) for each in passages):
        return None
    if not _named(positives, names.POSITIVE) and not any(map(_has_selections, records)):
        # Under a name such as `passages`, they may be mere candidates, which another key judges.
        if _named(others, *_JUDGEMENTS, names.LABEL, names.SCORE):
            return None
        if not all(_are_answers(positives[0], each) for each in passages):
            return None
    return PassageLists(queries[0], positives[0], negatives)


def _are_answers(key: str, passage: Any) -> bool:
    """Return whether the key's name says that a passage is an answer, or the passage is judged."""
    return "answer" in key.lower() or _judgement_key(passage) is not None


def _named(keys: Sequence[str], *patterns: re.Pattern[str]) -> list[str]:
    return [key for key in keys if any(p.fullmatch(names.normal(str(key))) for p in patterns)]


def _is_several(value: Any) -> bool:
    value = plain(value)
    if isinstance(value, list):
        return len(value) != 1 or isinstance(value[0], dict)
    return _is_marco(value)


def _listed(value: Any) -> list[Any]:
    value = plain(value)
    if isinstance(value, list):
        return value
    return [value] if as_cell(value) else []


def _has_selections(record: Record) -> bool:
    """Return whether a record's `passages` say which of them are answers, as MS MARCO's do."""
    passages = _listed(record.get("passages"))
    return any(isinstance(each, dict) and "is_selected" in each for each in passages)


def _is_marco(value: Any) -> bool:
    """Return whether this is MS MARCO's form on the Hugging Face Hub: an object of equal lists."""
    return isinstance(value, dict) and isinstance(plain(value.get("is_selected")), list)


def _marco_rows(passages: Record) -> list[Record]:
    both = zip(_listed(passages.get("passage_text")), plain(passages["is_selected"]), strict=False)
    return [{"text": text, "is_selected": selected} for text, selected in both]


def _judgement_key(passage: Any) -> str | None:
    if not isinstance(passage, dict):
        return None
    keys = list(passage)
    return next(iter(_named(keys, *_JUDGEMENTS) or _named(keys, names.LABEL)), None)


def _text(passage: Any) -> Any:
    """Return a passage's text, after its title if it has one, as in BEIR."""
    if not isinstance(passage, dict):
        return passage
    text = passage.get("text", passage.get("passage_text"))
    if not isinstance(text, str):
        return passage
    return f"{as_cell(passage.get('title'))} {text}".strip()
