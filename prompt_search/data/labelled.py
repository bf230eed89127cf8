"""Labelled data, and how it is read from a user's table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from prompt_search.data import roles
from prompt_search.data.choices import Layout
from prompt_search.data.columns import Column, grade, number, verdict
from prompt_search.data.labels import conflict_warning, first_with_several
from prompt_search.data.layout import find_layout
from prompt_search.data.names import ROLES, TaskName
from prompt_search.data.rows import DEFAULT_ENCODING, Request, Row
from prompt_search.data.table import Table, read_table
from reports.record import Understood

NOT_RELEVANT = "judged not relevant"
POOL_NOTE = "What is not relevant stays among the documents to search in."


class Pair(NamedTuple):
    first: str
    second: str
    score: float


@dataclass(frozen=True)
class Labelled:
    name: str
    source: str
    """Where the rows came from, and whose labels they are."""
    rows: Sequence[Any]
    """A `Pair` for similarity and duplicates, and for a query, its answer and how relevant that
    is. Else an anchor, a positive and a negative; or a text and its label."""
    task: TaskName = "similarity"
    documents: Sequence[str] = ()
    """What a query is to be searched for in, beyond the rows' own answers."""
    understood: Understood | None = None
    negatives: Sequence[Pair] = ()
    """Queries with the documents that were judged not to answer them."""
    own_documents: Mapping[str, str] = field(default_factory=dict)
    """For a query that is itself among the documents, that document, which it may not find."""
    splits: Sequence[str] = ()
    """All that its file or folder has, if that has splits of its own."""
    warnings: Sequence[str] = ()


def read_labelled(
    path: Path,
    encoding: str = DEFAULT_ENCODING,
    task: TaskName | None = None,
    columns: Sequence[str] = (),
    split: str = "dev",
) -> Labelled:
    """`split` is the one to read, if the file has splits of its own."""
    return labelled_from(read_table(path, Request(encoding, columns, split=split)), task, columns)


def read_pairs(path: Path, encoding: str = DEFAULT_ENCODING) -> Labelled:
    return read_labelled(path, encoding, "similarity")


def labelled_from(table: Table, task: TaskName | None, wanted: Sequence[str] = ()) -> Labelled:
    if not table.rows:
        raise table.refusal("has no rows of data. Check that it is the right file.")
    return read_rows(table, find_layout(table, task, wanted))


def read_rows(table: Table, layout: Layout) -> Labelled:
    """A row is read, reported as skipped, or an error."""
    name = str(table.path)
    if table.sheet.split:
        name += f":{table.sheet.split}"
    labelled = Labelled(name, "your file", [], layout.task, splits=table.sheet.splits)
    columns = layout.columns
    if layout.task == "triplets":
        labelled = replace(labelled, rows=[table.texts(row, columns) for row in table.rows])
    elif layout.task == "classification":
        labelled = _with_labels(labelled, table, layout)
    elif layout.task == "retrieval":
        labelled = _with_answers(labelled, table, layout)
    else:
        labelled = _with_scores(labelled, table, layout)
    if not labelled.rows:
        role, column = list(layout.by_role().items())[-1]
        raise table.refusal(
            f"has no row to use: each lacks its {role} in {column}, or is {NOT_RELEVANT}. Fill "
            "them in, or name other columns with --columns."
        )
    understood = table.understood(layout.task, layout.by_role(), len(labelled.rows))
    return replace(labelled, understood=understood)


def _complete(table: Table, row: Row, layout: Layout) -> tuple[str, ...] | None:
    """Return a row's first two cells, unless it is a ticket or a question that still waits."""
    cells = table.cells(row, layout.columns[:2])
    if all(cells):
        return cells
    table.skip(row, f"no {ROLES[layout.task][cells.index('')]}")
    return None


def _with_labels(labelled: Labelled, table: Table, layout: Layout) -> Labelled:
    column = layout.columns[1]
    several = first_with_several(column)
    rows = []
    for row in table.rows:
        cells = _complete(table, row, layout)
        if cells is None:
            continue
        text, label = cells
        if label == several:
            raise table.error(
                row,
                f"{column} holds several labels, {label[:40]!r}, and a text may have only one. "
                "Keep one label in each row.",
            )
        rows.append((text, label))
    warning = conflict_warning(rows, column)
    return replace(labelled, rows=rows, warnings=[warning] if warning else [])


def _with_answers(labelled: Labelled, table: Table, layout: Layout) -> Labelled:
    """A document that is judged not relevant, or not judged, is still one to search among."""
    answers = []
    negatives = []
    documents = list(table.sheet.documents)
    for row in table.rows:
        cells = _complete(table, row, layout)
        if cells is None:
            continue
        query, document = cells
        relevance = _relevance(table, row, layout.columns[2]) if layout.columns[2:] else 1.0
        if relevance is None:
            table.skip(row, "no relevance")
            documents.append(document)
        elif relevance <= 0:
            table.skip(row, NOT_RELEVANT)
            documents.append(document)
            negatives.append(Pair(query, document, relevance))
        else:
            answers.append(Pair(query, document, relevance))
    if negatives:
        table.notes.append(POOL_NOTE)
    elif len({answer.score for answer in answers}) > 1:
        table.notes.append(f"No row has 0 in {layout.columns[2]}, so every row is an answer.")
    for column in table.columns:
        if roles.is_negative(column) and column not in layout.columns:
            table.notes.append(f"The negatives in {column} are not used.")
    return replace(labelled, rows=answers, documents=documents, negatives=negatives)


def _relevance(table: Table, row: Row, column: Column) -> float | None:
    [cell] = table.cells(row, [column])
    value = grade(cell)
    if cell and value is None:
        raise table.error(
            row,
            f"the relevance {cell[:40]!r} in {column} is neither a number, nor yes or no. Write 0 "
            "for not relevant, and 1 or more for relevant.",
        )
    return value


def _with_scores(labelled: Labelled, table: Table, layout: Layout) -> Labelled:
    column = layout.columns[2]
    is_verdict = layout.task == "duplicates"
    pairs = []
    for row in table.rows:
        [cell] = table.cells(row, [column])
        if not cell:
            table.skip(row, "no score")
            continue
        first, second = table.texts(row, layout.columns[:2])
        value = verdict(cell) if is_verdict else number(cell)
        if value is None:
            fault = "neither yes nor no" if is_verdict else "not a number"
            raise table.error(
                row, f"the score {cell[:40]!r} in {column} is {fault}. Correct it, or leave it out."
            )
        pairs.append(Pair(first, second, float(value)))
    if roles.is_query(layout.columns[0]) and is_verdict:
        table.notes.append("To rank the answers to each query instead, give --task retrieval.")
    return replace(labelled, rows=pairs)
