"""Reading the rows of a user's table as labelled data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prompt_search.data.labelled import NOT_RELEVANT, POOL_NOTE, Labelled, Pair
from prompt_search.data.layout import roles
from prompt_search.data.layout.labels import conflict_warning, first_with_several
from prompt_search.data.layout.scores import read_scores
from prompt_search.data.tables.columns import Column, grade
from prompt_search.data.tables.names import ROLES
from prompt_search.data.tables.rows import Row, TableRequest
from prompt_search.data.tables.table import Table, read_table
from prompt_search.settings.values import DEFAULT_ENCODING, TaskName
from prompt_search.tasks.reading.choices import Layout
from prompt_search.tasks.reading.detection import find_layout


def read_labelled(
    path: Path,
    encoding: str = DEFAULT_ENCODING,
    task: TaskName | None = None,
    columns: Sequence[str] = (),
    split: str = "dev",
) -> Labelled:
    """`split` is the one to read, if the file has splits of its own."""
    return labelled_from(
        read_table(path, TableRequest(encoding, columns, split=split)), task, columns
    )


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
        pairs = read_scores(table, columns, is_verdict=layout.task == "duplicates")
        labelled = replace(labelled, rows=pairs)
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
