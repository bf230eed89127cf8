"""Reading the rows of a user's table as labelled data."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from prompt_search.data.labelled import NOT_RELEVANT, Labelled
from prompt_search.data.tables.rows import TableRequest
from prompt_search.data.tables.table import Table, read_table
from prompt_search.settings.values import DEFAULT_ENCODING, TaskName
from prompt_search.tasks.kinds.entry import kind_of
from prompt_search.tasks.reading.choices import Layout
from prompt_search.tasks.reading.detection import find_layout


def read_labelled(
    path: Path,
    encoding: str = DEFAULT_ENCODING,
    task: TaskName | None = None,
    columns: Sequence[str] = (),
    split: str = "dev",
) -> Labelled:
    """Read a file as labelled data. `split` is the one to read, if it has splits of its own."""
    return labelled_from(
        read_table(path, TableRequest(encoding, columns, split=split)), task, columns
    )


def labelled_from(table: Table, task: TaskName | None, wanted: Sequence[str] = ()) -> Labelled:
    if not table.rows:
        raise table.refusal("has no rows of data. Check that it is the right file.")
    return read_rows(table, find_layout(table, task, wanted))


def read_rows(table: Table, layout: Layout) -> Labelled:
    """Read a table by its layout. Each row is read, reported as skipped, or refused."""
    name = str(table.path)
    if table.sheet.split:
        name += f":{table.sheet.split}"
    labelled = Labelled(name, "your file", [], layout.task, splits=table.sheet.splits)
    labelled = kind_of(layout.task).read(labelled, table, layout.columns)
    if not labelled.rows:
        role, column = list(layout.by_role().items())[-1]
        raise table.refusal(
            f"has no row to use: each lacks its {role} in {column}, or is {NOT_RELEVANT}. Fill "
            "them in, or name other columns with --columns."
        )
    understood = table.understood(layout.task, layout.by_role(), len(labelled.rows))
    return replace(labelled, understood=understood)
