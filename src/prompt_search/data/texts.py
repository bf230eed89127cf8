"""A file's texts, without labels: the lines of a text file, or a table's columns of text."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from embedders.errors import DataError
from prompt_search.data.columns import Column, find_texts
from prompt_search.data.table import Table, is_table, read_table
from prompt_search.data.text import read_lines
from reports import wording

log = logging.getLogger("prompt_search")


def read_texts(path: Path, encoding: str) -> Iterator[str]:
    """Of all its columns of text."""
    if not is_table(path):
        return read_lines(path, encoding)
    return texts_from(read_table(path, encoding))


def texts_from(table: Table) -> Iterator[str]:
    return _cells(table, find_texts(table.columns))


def read_column(path: Path, encoding: str, wanted: Sequence[str]) -> Callable[[], Iterator[str]]:
    """A text for each row, empty or not. It can be read again, and a text file is never held."""
    if not is_table(path) and not wanted:
        return partial(read_lines, path, encoding)
    table = read_table(path, encoding, wanted)
    columns = table.choose(wanted) if wanted else find_texts(table.columns) or table.columns
    if len(columns) != 1 and table.rows:
        raise DataError(
            f"{str(path)!r} has {len(columns)} columns that could be the text: "
            f"{', '.join(map(str, columns))}. Name one with --columns."
        )
    return partial(iter, list(_cells(table, columns)))


def _cells(table: Table, columns: Sequence[Column]) -> Iterator[str]:
    roles = {f"text {n}" if columns[1:] else "text": c for n, c in enumerate(columns, start=1)}
    log.info("%s", wording.understood(table.understood("texts", roles, len(table.rows))))
    return (cell for row in table.rows for cell in table.cells(row, columns))
