"""A file's rows, as every format gives them: text in cells, and where each row stood."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from embedders.errors import DataError
from prompt_search.settings.values import DEFAULT_ENCODING

MOST_BYTES = 1_000_000_000
MOST_ROWS = 5_000_000
LONGEST_TEXT = 10_000_000  # characters, in a line or a cell
ROWS_AT_ONCE, _SIZE_AT_ONCE = 1024, 1_000_000  # of a file that is streamed

Part = TypeVar("Part")

_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True)
class TableRequest:
    encoding: str = DEFAULT_ENCODING
    columns: Sequence[str] = ()
    """These are the columns that the user has named."""
    part: str | None = None
    """This is the split or the key that the user has named, as in FILE:train."""
    split: str = "train"
    """This split is read if the file has splits, and the user has named none."""
    header: bool | None = None
    """This says whether the first row is a header. It is None if the user has not said."""
    row_for_row: bool = False
    """If true, each row of the file must be one row of the table, even a blank one."""


_MOST_LABELS, _LONGEST_LABEL = 50, 100


class Nested(str):
    """Such a cell holds a list or an object. It may stand beside the data, but not be it."""

    value: Any
    """This is None if the cell's text could not be read as one."""

    @classmethod
    def of(cls, value: Any) -> Self:
        cell = cls("…")
        cell.value = value
        return cell

    @property
    def members(self) -> tuple[str, ...]:
        """Return the items of a short list of short values, which may be a text's labels."""
        items = self.value
        if isinstance(items, list) and len(items) <= _MOST_LABELS and all(map(_is_short, items)):
            return tuple(map(as_cell, items))
        return ()


class _EmptyList(str):
    """This is an empty cell, which shows that its column is one of lists."""


EMPTY_LIST = _EmptyList()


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
    """This is what `Row.line` counts."""
    rows: list[Row] = field(default_factory=list)
    blank: list[Row] = field(default_factory=list)
    """These rows have only empty cells. An empty line has no cells at all."""
    names: list[str] | None = None
    """These are the columns' names, in a format that keeps them apart from the rows."""
    shifts: bool = False
    """If true, a separator in an unquoted text would move the cells after it."""
    may_be_prose: bool = False
    """If true, a space follows every separator, as it does within a sentence."""
    documents: Sequence[str] = ()
    """The file gives these to search in, whether or not they answer a query."""
    split: str | None = None
    """This is the split that was read, if the file has `splits`."""
    splits: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    values: dict[int, Sequence[object]] = field(default_factory=dict)
    """By its line, this has a row as the file holds it, if it was read row for row."""
    schema: Any = None
    """This has a Parquet file's types."""

    def add(self, line: int, cells: list[str]) -> None:
        if any(cells):
            self.rows.append(Row(line, cells))
        else:
            self.blank.append(Row(line, cells))

    def fill(self, rows: Iterable[Iterable[object]], first_line: int = 1) -> Self:
        for line, values in enumerate(rows, start=first_line):
            self.add(line, list(map(as_cell, values)))
        return self


Sheets = Callable[[], Iterator[Sheet]]
"""This reads a file from its start, some rows at a time."""


def in_batches(parts: Iterable[Part], size: Callable[[Part], int]) -> Iterator[list[Part]]:
    """Yield some rows at a time, by their number and their size.

    Only the last batch may end in a row of no size, since such rows at a file's end are no data.
    """
    batch, total = [], 0
    for part in parts:
        batch.append(part)
        own = size(part)
        total += own
        if own and (len(batch) >= ROWS_AT_ONCE or total >= _SIZE_AT_ONCE):
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def plain(value: Any) -> Any:
    """Turn numpy's values into Python's own, and a tuple into a list."""
    if hasattr(value, "tolist"):
        return value.tolist()
    if isinstance(value, tuple):
        return list(value)
    return value


def as_cell(value: object) -> str:
    """Return a typed value as the text that a CSV of the same table would have."""
    if isinstance(value, Nested | _EmptyList):
        return value
    if isinstance(value, str):
        return mended(value).replace("\r\n", "\n").replace("\r", "\n").strip()
    value = plain(value)
    if isinstance(value, list) and not value:
        return EMPTY_LIST
    if isinstance(value, list) and len(value) == 1 and not isinstance(plain(value[0]), list | dict):
        return as_cell(value[0])
    if isinstance(value, list | dict | set | bytes):
        return Nested.of(value)
    # pandas writes an empty cell as NaN, NaT or NA, and none of them equals itself.
    if value is None or (value == value) is not True:
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _is_short(value: object) -> bool:
    if isinstance(value, float):
        return value.is_integer()
    return isinstance(value, int) or (type(value) is str and len(value) <= _LONGEST_LABEL)


def mended(text: str) -> str:
    """Replace half of a character, as an export leaves when it cuts an emoji, with U+FFFD."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def check_size(path: Path, *, size: int = 0, rows: int = 0) -> None:
    for count, most, unit in [(size, MOST_BYTES, "bytes, unpacked"), (rows, MOST_ROWS, "rows")]:
        if count > most:
            raise DataError(
                f"{str(path)!r} is over the limit of {most:,} {unit}. Give a part of it: a "
                "search needs only some thousands of rows."
            )
