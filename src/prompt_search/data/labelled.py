"""Labelled data, and how it is read from a user's table."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from embedders.errors import DataError
from prompt_search.data.columns import Column, number, verdict
from prompt_search.data.layout import ROLES, find_layout
from prompt_search.data.names import TaskName
from prompt_search.data.rows import Row
from prompt_search.data.table import Table, read_table
from prompt_search.data.text import DEFAULT_ENCODING
from reports.record import Understood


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


def read_labelled(
    path: Path,
    encoding: str = DEFAULT_ENCODING,
    task: TaskName | None = None,
    columns: Sequence[str] = (),
) -> Labelled:
    return labelled_from(read_table(path, encoding, columns), task, columns)


def labelled_from(table: Table, task: TaskName | None, wanted: Sequence[str] = ()) -> Labelled:
    """A row is read, reported as skipped, or an error."""
    if not table.rows:
        raise DataError(
            f"{str(table.path)!r} has no rows of data. Check that it is the right file."
        )
    task, columns = find_layout(table, task, wanted)
    rows = [read for row in table.rows if (read := _read(table, row, task, columns))]
    understood = table.understood(task, dict(zip(ROLES[task], columns, strict=True)), len(rows))
    return Labelled(str(table.path), "your file", rows, task, understood=understood)


def read_pairs(path: Path, encoding: str = DEFAULT_ENCODING) -> Labelled:
    return read_labelled(path, encoding, "similarity")


def _read(table: Table, row: Row, task: TaskName, columns: Sequence[Column]) -> Any:
    if task == "triplets":
        return table.texts(row, columns)
    if task in ("classification", "retrieval"):
        # An export has tickets that nobody has labelled yet, and questions with no answer.
        if not all(cells := table.cells(row, columns)):
            return table.skip(row, f"no {ROLES[task][cells.index('')]}")
        return cells if task == "classification" else Pair(cells[0], cells[1], 1.0)
    first, second = table.texts(row, columns[:2])
    cell, yes_or_no = row.cell(columns[2].place), task == "duplicates"
    if (value := verdict(cell) if yes_or_no else number(cell)) is None:
        fault = "neither yes nor no" if yes_or_no else "not a number"
        raise table.error(
            row, f"the score {cell[:40]!r} is {fault}. Correct it, or remove the row."
        )
    return Pair(first, second, float(value))
