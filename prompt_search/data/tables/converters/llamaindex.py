"""LlamaIndex's question-answering sets: `queries` and `corpus` by id, and `relevant_docs`."""

from typing import Any

from prompt_search.data.tables.converters import Converted, ShapeError
from prompt_search.data.tables.rows import as_cell

_KEYS = ("queries", "corpus", "relevant_docs")


def recognises(document: dict[str, Any]) -> bool:
    return all(key in document for key in _KEYS)


def convert(document: dict[str, Any]) -> Converted:
    """Give a row for each query and relevant document. A query with none keeps an empty row."""
    for key in _KEYS:
        if not isinstance(document[key], dict):
            raise ShapeError(f"the key {key!r} must hold an object whose keys are ids")
    queries, corpus, relevant = (document[key] for key in _KEYS)
    for key in ("queries", "corpus"):
        if not all(isinstance(text, str) for text in document[key].values()):
            raise ShapeError(f"the key {key!r} must hold a text for each id")
    records = []
    for query_id, query in queries.items():
        ids = relevant.get(query_id) or [None]
        if not isinstance(ids, list):
            ids = [ids]
        for document_id in ids:
            records.append({"query": query, "document": corpus.get(as_cell(document_id))})
    documents = [as_cell(text) for text in corpus.values()]
    return Converted(records, "It is in LlamaIndex's format.", documents)
