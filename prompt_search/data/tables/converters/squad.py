"""SQuAD's questions, each of which is to find its own paragraph."""

from typing import Any

from prompt_search.data.tables.converters import Converted, objects_at
from prompt_search.data.tables.rows import as_cell, plain


def recognises(document: dict[str, Any]) -> bool:
    articles = document.get("data")
    if not isinstance(articles, list) or not articles:
        return False
    return isinstance(articles[0], dict) and "paragraphs" in articles[0]


def convert(document: dict[str, Any]) -> Converted:
    """Give a row for each question. An unanswerable one's paragraph is not relevant to it."""
    records = []
    documents = []
    for article in objects_at(document, "data"):
        for paragraph in objects_at(article, "paragraphs"):
            context = as_cell(paragraph.get("context"))
            documents.append(context)
            for asked in objects_at(paragraph, "qas"):
                relevance = int(not asked.get("is_impossible"))
                records.append(
                    {"question": asked.get("question"), "context": context, "relevance": relevance}
                )
    return Converted(records, "It is in SQuAD's format.", documents)


def judge_flat(records: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Add the relevance to the Hugging Face Hub's form, where such a question has no `answers`."""
    if not all(map(_is_flat, records)):
        return records
    return [
        record | {"relevance": int(bool(plain(record["answers"].get("text"))))}
        for record in records
    ]


def _is_flat(record: dict[str, Any]) -> bool:
    answers = record.get("answers")
    return "context" in record and isinstance(answers, dict) and "answer_start" in answers
