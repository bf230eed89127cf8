"""A retrieval set in a folder: a corpus, queries, and BEIR's or TREC's judgements by their ids."""

from collections.abc import Iterable
from pathlib import Path

from embedders.errors import DataError
from prompt_search.data.corpus import identity
from prompt_search.data.labelled import NOT_RELEVANT, Labelled, Origins, Pair
from prompt_search.data.qrels import read_qrels
from prompt_search.data.tables.columns import grade
from prompt_search.data.tables.folders import labelled_files
from prompt_search.data.tables.rows import TableRequest
from prompt_search.data.tables.splits import choose_split, parse_part
from prompt_search.data.tables.table import read_table

_CORPUS = ("corpus.jsonl", "corpus.tsv", "collection.tsv")
_QUERIES = ("queries.jsonl", "queries.tsv", "topics.tsv")
_QRELS_ENDINGS = (".tsv", ".txt", ".qrels", ".trec", ".jsonl", "")


def is_folder(name: str | Path) -> bool:
    """Return whether the name is FOLDER or FOLDER:SPLIT, and no folder of labelled files."""
    folder, _ = parse_part(name)
    return folder.is_dir() and bool(qrels_files(folder) or not labelled_files(folder))


def read_beir(name: str | Path, split: str, encoding: str) -> Labelled:
    """Read FOLDER:SPLIT, or FOLDER's `split` if it has that one."""
    folder, given = parse_part(name)
    qrels = qrels_files(folder)
    corpus_file, queries_file = _find(folder, _CORPUS), _find(folder, _QUERIES)
    if not (qrels and corpus_file and queries_file):
        raise DataError(
            f"{str(folder)!r} is a folder, but not in BEIR's layout. Give a file, or a folder "
            "with corpus.jsonl, queries.jsonl and qrels/test.tsv, or with a folder of .txt files "
            "for each label. A folder of documents goes after --pool, with questions as --data."
        )
    if given and given not in qrels:
        raise DataError(f"{folder} has no split {given!r}. It has: {', '.join(qrels)}.")
    split = given or choose_split(split, qrels)
    documents = _texts(corpus_file, encoding)
    queries = _texts(queries_file, encoding)
    table, columns = read_qrels(qrels[split], encoding)
    answers, numbers = [], []
    negatives = []
    answers_itself = False
    for row in table.rows:
        query, document, cell = table.texts(row, columns)
        relevance = grade(cell)
        if relevance is None:
            fault = f"the score {cell[:40]!r} in {columns[2]} is not a number. Correct it."
            raise table.error(row, fault)
        if not (queries.get(query) and documents.get(document)):
            table.skip(row, "its query or its document is missing or empty")
        elif relevance <= 0:
            table.skip(row, NOT_RELEVANT)
            negatives.append(Pair(queries[query], documents[document], relevance))
        else:
            answers.append(Pair(queries[query], documents[document], relevance))
            numbers.append(table.number(row))
            answers_itself |= query == document
    if not answers:
        raise table.refusal(
            f"judges no document relevant. Check that {columns[0]} has the ids of the queries, "
            f"and {columns[1]} those of the corpus."
        )
    own_documents = _own_documents(queries, documents, answers_itself)
    if own_documents:
        table.notes.append("As in BEIR, a query does not find the document that has its id.")
    by_role = dict(zip(("query", "answer", "relevance"), columns, strict=True))
    return Labelled(
        f"{folder}:{split}",
        "your folder",
        answers,
        "retrieval",
        documents=list(filter(None, documents.values())),
        understood=table.understood("retrieval", by_role, len(answers)),
        negatives=negatives,
        own_documents=own_documents,
        splits=list(qrels),
        origins=Origins(answers, numbers),
    )


def _own_documents(
    queries: dict[str, str], documents: dict[str, str], answers_itself: bool
) -> dict[str, str]:
    """Return the document that has each query's id, unless the ids meet only by chance.

    They do so where the two are numbered apart, which shows in texts that differ.
    """
    shared = [key for key in queries if queries[key] and documents.get(key)]
    alike = sum(identity(queries[key]) in identity(documents[key]) for key in shared)
    is_numbered = answers_itself or all(key.isdecimal() for key in shared)
    if is_numbered and 2 * alike <= len(shared):
        return {}
    return {queries[key]: documents[key] for key in shared}


def _texts(path: Path, encoding: str) -> dict[str, str]:
    """Read the texts by id. A title goes before its text, as in BEIR's own evaluation."""
    table = read_table(path, TableRequest(encoding))
    if table.find("id") and table.find("text"):
        columns = table.choose(["id", "title", "text"] if table.find("title") else ["id", "text"])
    elif len(table.columns) == 2 and (table.columns[0].is_id or not table.header):
        columns = table.columns
    else:
        raise table.refusal(f"needs the keys '_id' and 'text'. It has: {table.titles}.")
    cells = (table.cells(row, columns) for row in table.rows)
    return {key: " ".join(filter(None, parts)) for key, *parts in cells}


def qrels_files(folder: Path) -> dict[str, Path]:
    """Return each split's file of judgements, in the order in which a search would choose them."""
    found = {}
    for split in ("dev", "train", "test"):
        stems = [f"qrels/{split}", f"qrels.{split}"]
        if split == "test":
            stems.append("qrels")
        path = _find(folder, (stem + ending for stem in stems for ending in _QRELS_ENDINGS))
        if path:
            found[split] = path
    return found


def _find(folder: Path, names: Iterable[str]) -> Path | None:
    paths = (folder / f"{name}{packed}" for name in names for packed in ("", ".gz"))
    return next((path for path in paths if path.is_file()), None)
