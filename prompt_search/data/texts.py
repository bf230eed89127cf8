"""A file's texts, without labels: the lines of a text file, or a table's columns of text."""

import logging
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from prompt_search.data import beir
from prompt_search.data.layout.roles import find_texts
from prompt_search.data.tables.columns import Column
from prompt_search.data.tables.rows import TableRequest
from prompt_search.data.tables.table import Table, is_table, read_table
from prompt_search.data.tables.text import read_lines
from reports import wording

log = logging.getLogger("prompt_search")


def read_texts(path: Path, encoding: str) -> Iterator[str]:
    """Read the texts of all a file's text columns, or a BEIR folder's documents and queries."""
    if beir.is_folder(path):
        labelled = beir.read_beir(path, "train", encoding)
        return chain(labelled.documents, (row.first for row in labelled.rows))
    if not is_table(path, encoding):
        return read_lines(path, encoding)
    return texts_from(read_table(path, TableRequest(encoding)))


def texts_from(table: Table) -> Iterator[str]:
    return chain(_cells(table, find_texts(table.columns)), table.sheet.documents)


def tell_columns(table: Table, columns: Sequence[Column], rows: int) -> None:
    """Log which columns are taken for the texts."""
    if len(columns) == 1:
        roles = {"text": columns[0]}
    else:
        roles = {f"text {number}": column for number, column in enumerate(columns, start=1)}
    log.info("%s", wording.understood(table.understood("texts", roles, rows)))


def _cells(table: Table, columns: Sequence[Column]) -> Iterator[str]:
    tell_columns(table, columns, len(table.rows))
    return (cell for row in table.rows for cell in table.cells(row, columns))
