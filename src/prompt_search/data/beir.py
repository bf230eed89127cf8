"""A retrieval set in BEIR's layout: corpus.jsonl, queries.jsonl and qrels/SPLIT.tsv."""

from pathlib import Path

from embedders.errors import DataError
from prompt_search.data.columns import number
from prompt_search.data.labelled import Labelled, Pair
from prompt_search.data.table import read_table


def splits(folder: Path) -> list[str]:
    """Those that have judgements, in the order in which a search would choose on them."""
    found = [name for name in ("dev", "train", "test") if _find(folder, f"qrels/{name}.tsv")]
    if not (found and _find(folder, "corpus.jsonl") and _find(folder, "queries.jsonl")):
        raise DataError(
            f"{str(folder)!r} is a folder, but not in BEIR's layout. Give a file, or a folder "
            "with corpus.jsonl, queries.jsonl and qrels/test.tsv."
        )
    return found


def read_beir(folder: Path, split: str, encoding: str) -> Labelled:
    documents, queries = (
        _texts(folder, f"{name}.jsonl", encoding) for name in ("corpus", "queries")
    )
    table, rows = read_table(_find(folder, f"qrels/{split}.tsv") or folder, encoding), []
    columns = table.choose(["1", "2", "3"])
    for row in table.rows:
        query, document, cell = table.texts(row, columns)
        if (grade := number(cell)) is None:
            raise table.error(row, f"the score {cell[:40]!r} is not a number. Correct it.")
        if not (queries.get(query) and documents.get(document)):
            table.skip(row, "its query or its document is missing or empty")
        elif grade <= 0:
            table.skip(row, "judged not relevant")
        else:
            rows.append(Pair(queries[query], documents[document], grade))
    roles = dict(zip(("query", "answer", "relevance"), columns, strict=True))
    understood = table.understood("retrieval", roles, len(rows))
    pool = list(filter(None, documents.values()))
    return Labelled(f"{folder}:{split}", "your folder", rows, "retrieval", pool, understood)


def _texts(folder: Path, name: str, encoding: str) -> dict[str, str]:
    """By id. A document's title goes before its text, as in BEIR's own evaluation."""
    table = read_table(_find(folder, name) or folder, encoding)
    columns = table.choose(["id", *["title"] * ("title" in table.header), "text"])
    cells = (table.cells(row, columns) for row in table.rows)
    return {key: " ".join(filter(None, parts)) for key, *parts in cells}


def _find(folder: Path, name: str) -> Path | None:
    return next((path for path in (folder / name, folder / f"{name}.gz") if path.is_file()), None)
