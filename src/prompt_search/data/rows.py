"""A file's rows, as every format gives them: text in cells, and where each row stood."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple, Self

from embedders.errors import DataError

MOST_BYTES = 1_000_000_000
MOST_ROWS = 5_000_000


class Nested(str):
    """A cell that holds a list or an object. It may stand beside the data, but not be it."""


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


@dataclass
class Sheet:
    unit: str = "line"
    """What `Row.line` counts."""
    rows: list[Row] = field(default_factory=list)
    blank: list[int] = field(default_factory=list)
    names: list[str] | None = None
    """Of the columns, in a format that keeps them apart from the rows."""
    shifts: bool = False
    """Whether a separator in an unquoted text would move the cells after it."""
    note: str = ""

    def add(self, line: int, cells: list[str]) -> None:
        if any(cells):
            self.rows.append(Row(line, cells))
        else:
            self.blank.append(line)

    def fill(self, rows: Iterable[Iterable[object]]) -> Self:
        for line, values in enumerate(islice(rows, MOST_ROWS + 1), start=1):
            self.add(line, list(map(as_cell, values)))
        return self


def as_cell(value: object) -> str:
    """A typed value, as a CSV of the same table would have it."""
    if isinstance(value, str):
        return value.replace("\r\n", "\n").replace("\r", "\n").strip()
    value = value.tolist() if hasattr(value, "tolist") else value  # numpy's
    if isinstance(value, list) and len(value) < 2:
        return as_cell(next(iter(value), None))
    if isinstance(value, list | dict | bytes):
        return Nested("…")
    if value is None or value != value:  # NaN is how pandas writes an empty cell
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def check_size(path: Path, *, size: int = 0, rows: int = 0) -> None:
    for count, most, unit in [(size, MOST_BYTES, "bytes, unpacked"), (rows, MOST_ROWS, "rows")]:
        if count > most:
            raise DataError(
                f"{str(path)!r} is over the limit of {most:,} {unit}. Give a part of it: a "
                "search needs only some thousands of rows."
            )
