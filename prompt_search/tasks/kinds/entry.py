"""What a kind of task declares. Each kind's module has one such entry, as `KIND`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from prompt_search.data.corpus import identity
from prompt_search.data.labelled import Labelled
from prompt_search.data.layout.roles import Columns
from prompt_search.data.tables.rows import Row
from prompt_search.data.tables.table import Table
from prompt_search.settings.values import TaskName
from prompt_search.tasks.protocol import Task


@dataclass(frozen=True)
class TaskKind:
    """This is all that the readers and the commands know of a kind of task."""

    columns: tuple[str, ...]
    """These are its columns in order, by the names that a header could give them."""
    find_columns: Callable[[Table], Columns]
    """This finds them in a table that is for this task, or raises `UnsureError`."""
    read: Callable[[Labelled, Table, Columns], Labelled]
    """This fills an empty `Labelled` from them. It reads, skips or refuses each row."""
    task: Callable[[Labelled], Task]
    identity: Callable[[Any], str] = lambda row: identity(row[0])
    """This gives the identity that the task would give to a row's item."""
    teaches: bool = True
    """If true, a training that is given no corpus takes a part of the user's own file."""


def kind_of(task: TaskName) -> TaskKind:
    """Give the entry of the module that has the task's name."""
    kind: TaskKind = import_module(f"prompt_search.tasks.kinds.{task}").KIND
    return kind


def filled_rows(
    table: Table, columns: Columns, names: Sequence[str]
) -> Iterator[tuple[Row, str, str]]:
    """Yield each row with its first two cells, or skip it if one is empty, as in an open ticket."""
    for row in table.rows:
        cells = table.cells(row, columns[:2])
        if all(cells):
            yield row, cells[0], cells[1]
        else:
            table.skip(row, f"no {names[cells.index('')]}")
