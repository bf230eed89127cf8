"""A delimited text file as rows of cells, whichever program saved it."""

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import dropwhile, pairwise
from pathlib import Path
from statistics import multimode
from typing import Literal, NamedTuple

from embedders.errors import DataError
from prompt_search.data.names import is_known
from prompt_search.data.rows import Sheet, check_size
from prompt_search.data.text import open_text

Dialect = tuple[str, Literal[0, 3]]

_NONE = "\x1f"  # the delimiter of a file with one column
# Tab-separated files come both quoted, from spreadsheets, and raw, where a lone " is text.
_DIALECTS: list[Dialect] = [
    ("\t", csv.QUOTE_MINIMAL),
    ("\t", csv.QUOTE_NONE),
    (";", csv.QUOTE_MINIMAL),
    (",", csv.QUOTE_MINIMAL),
]
_ONE_COLUMN: list[Dialect] = [(_NONE, csv.QUOTE_MINIMAL), (_NONE, csv.QUOTE_NONE)]
_LINES_TO_GO_BY = 2000
_TITLES = 10
_LONGEST_CELL = 2**31 - 1


class _Parsed(NamedTuple):
    delimiter: str
    sheet: Sheet
    end: int
    """The first line that was not read."""
    broken: bool

    def fit(self) -> tuple[int, bool, bool, int, int]:
        """How well the dialect suits the file: first, by the lines in rows of the usual width."""
        rows = self.sheet.rows
        width = min(multimode(len(row.cells) for row in rows if row.cells[1:]), default=2)
        spans = [b - a for a, b in pairwise([*(row.line for row in rows), self.end])]
        whole = [span for row, span in zip(rows, spans, strict=True) if len(row.cells) >= width]
        return sum(whole), not self.broken, self.delimiter == "\t", width, len(whole)

    def has_columns(self) -> bool:
        """As against one column, whose texts have commas in them."""
        rows = self.sheet.rows
        top = list(dropwhile(lambda row: not row.cells[1:], rows[:_TITLES]))
        above = rows[: min(len(rows), _TITLES) - len(top)]
        if above and is_known(above[-1].cells[0]):
            return bool(top) and sum(map(is_known, top[0].cells)) > 1
        body = [*top, *rows[_TITLES:]]
        if top and sum(map(is_known, top[0].cells)) > 1:
            return True
        return 2 * sum(len(row.cells) > 1 for row in body) > len(body) > 0 or not rows


def read_delimited(path: Path, encoding: str) -> Sheet:
    with open_text(path, encoding) as file:
        lines = file.readlines()
    check_size(path, rows=len(lines))
    with _long_cells():
        guess = max((_parse(lines[:_LINES_TO_GO_BY], *d) for d in _DIALECTS), key=_Parsed.fit)
        dialects = [d for d in _DIALECTS if d[0] == guess.delimiter]
        dialects = dialects if guess.has_columns() else _ONE_COLUMN
        parsed = max((_parse(lines, *dialect) for dialect in dialects), key=_Parsed.fit)
    if parsed.broken:
        raise DataError(
            f"{str(path)!r}, line {parsed.end}: a quoted cell does not end where it should. "
            'Close it, and write a " inside it as "".'
        )
    return parsed.sheet


def _parse(lines: Sequence[str], delimiter: str, quoting: Literal[0, 3]) -> _Parsed:
    reader = csv.reader(
        lines, delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True
    )
    sheet, line = Sheet(shifts=delimiter != "\t"), 1
    try:
        for cells in reader:
            sheet.add(line, [cell.strip() for cell in cells])
            line = reader.line_num + 1
    except csv.Error:
        return _Parsed(delimiter, sheet, line, broken=True)
    return _Parsed(delimiter, sheet, line, broken=False)


@contextmanager
def _long_cells() -> Iterator[None]:
    before = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(before)
