"""A delimited text file as rows of cells, whichever program saved it."""

import csv
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from embedders.errors import DataError
from prompt_search.data.text import open_text

TABLES = {".csv", ".tsv", ".json", ".jsonl", ".parquet", ".xlsx"}
"""The endings of files that are not a text a line."""

# Tab-separated files come both quoted, from spreadsheets, and raw, where a lone " is text.
_DIALECTS: list[tuple[str, Literal[0, 3]]] = [
    ("\t", csv.QUOTE_MINIMAL),
    ("\t", csv.QUOTE_NONE),
    (";", csv.QUOTE_MINIMAL),
    (",", csv.QUOTE_MINIMAL),
]
_LONGEST_CELL = 2**31 - 1


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass
class Table:
    delimiter: str
    rows: list[Row] = field(default_factory=list)
    """Without the blank ones."""
    broken_at: int | None = None
    """The line of a row whose quoting is broken. Reading ends there."""


def read_table(path: Path, encoding: str, columns: int) -> Table:
    """Read `path` in the dialect that gives the most rows of at least `columns` cells."""
    with open_text(path, encoding) as file:
        lines = file.readlines()
    with _long_cells():
        tables = (_parse(lines, *dialect) for dialect in _DIALECTS)
        table = max(
            tables, key=lambda t: (sum(r.filled >= columns for r in t.rows), not t.broken_at)
        )
    if table.broken_at:
        raise DataError(
            f"{str(path)!r}, line {table.broken_at}: a quoted cell does not end where it should. "
            'Close it, and write a " inside it as "".'
        )
    return table


def _parse(lines: list[str], delimiter: str, quoting: Literal[0, 3]) -> Table:
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True
    )
    table, line = Table(delimiter), 1
    try:
        for cells in reader:
            if (row := Row(line, [cell.strip() for cell in cells])).filled:
                table.rows.append(row)
            line = reader.line_num + 1
    except csv.Error:
        table.broken_at = line
    return table


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)
