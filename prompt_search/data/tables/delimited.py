"""A delimited text file as rows of cells, whichever program saved it."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile, islice, pairwise
from pathlib import Path
from statistics import multimode
from typing import Literal, NamedTuple

from embedders.errors import DataError
from prompt_search.data.tables import fasttext
from prompt_search.data.tables.columns import Column
from prompt_search.data.tables.names import is_known
from prompt_search.data.tables.rows import LONGEST_TEXT, Sheet, Sheets, TableRequest, in_batches
from prompt_search.data.tables.text import read_lines, read_table_lines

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
_LONGEST_CELL = 2 * LONGEST_TEXT


class _Record(NamedTuple):
    line: int
    lines: list[str]
    cells: list[str] | None
    """This is None if a quoted cell does not end where it should. No record follows it."""

    @property
    def size(self) -> int:
        return sum(len(cell.strip()) for cell in self.cells or [])


class _Parsed(NamedTuple):
    delimiter: str
    sheet: Sheet
    end: int
    """This is the number of the first line that was not read."""
    broken: bool

    def fit(self) -> tuple[int, bool, bool, int, int]:
        """Rank how well the dialect suits the file, first by the lines in rows of usual width."""
        rows = self.sheet.rows
        width = min(multimode(len(row.cells) for row in rows if len(row.cells) > 1), default=2)
        spans = [b - a for a, b in pairwise([*(row.line for row in rows), self.end])]
        whole = [span for row, span in zip(rows, spans, strict=True) if len(row.cells) >= width]
        return sum(whole), not self.broken, self.delimiter == "\t", width, len(whole)

    def has_columns(self) -> bool:
        """Return whether there are several columns, and not one whose texts have commas."""
        rows = self.sheet.rows
        if not rows:
            return True
        top = list(dropwhile(lambda row: len(row.cells) < 2, rows[:_TITLES]))
        if top and sum(map(is_known, top[0].cells)) > 1:
            return True
        above = rows[: min(len(rows), _TITLES) - len(top)]
        if above and is_known(above[-1].cells[0]):
            return False
        if self.sheet.may_be_prose and len({len(row.cells) for row in rows}) > 1:
            return False
        body = [*top, *rows[_TITLES:]]
        return 2 * sum(len(row.cells) > 1 for row in body) > len(body)


def read_delimited(path: Path, request: TableRequest) -> Sheet:
    lines = read_table_lines(path, request.encoding)
    if _is_fasttext(lines[:_LINES_TO_GO_BY]):
        return fasttext.convert(lines)
    dialects, may_be_prose = _likely_dialects(lines[:_LINES_TO_GO_BY], request)
    parsed = max((_parse(_records(lines, each), each) for each in dialects), key=_Parsed.fit)
    return _checked(path, parsed, may_be_prose)


def stream_delimited(path: Path, request: TableRequest) -> Sheets | None:
    """Give None if the file is in fastText's format."""

    def lines() -> Iterator[str]:
        return (f"{line}\n" for line in read_lines(path, request.encoding))

    def batches(dialect: Dialect) -> Iterator[list[_Record]]:
        return in_batches(_records(lines(), dialect), lambda record: record.size)

    def fit(dialect: Dialect) -> tuple[int, ...]:
        fits = [_parse(records, dialect).fit() for records in batches(dialect)]
        return sum(each[0] for each in fits), *fits[-1][1:]

    first_lines = list(islice(lines(), _LINES_TO_GO_BY))
    if not first_lines or _is_fasttext(first_lines):
        return None
    dialects, may_be_prose = _likely_dialects(first_lines, request)
    dialect = max(dialects, key=fit) if dialects[1:] else dialects[0]

    def sheets() -> Iterator[Sheet]:
        for records in batches(dialect):
            sheet = _checked(path, _parse(records, dialect), may_be_prose)
            sheet.values = {record.line: _as_written(record, dialect) for record in records}
            yield sheet

    return sheets


def _is_fasttext(first_lines: Sequence[str]) -> bool:
    """With a tab after each label, it is an ordinary table."""
    is_tabbed = all("\t" in line for line in first_lines if line.strip())
    return fasttext.is_tagged(first_lines) and not is_tabbed


def _likely_dialects(lines: Sequence[str], request: TableRequest) -> tuple[list[Dialect], bool]:
    """Give the dialects that a file's first lines leave, and whether those may be sentences."""
    guess = max((_parse(_records(lines, each), each) for each in _DIALECTS), key=_Parsed.fit)
    guess.sheet.may_be_prose = _may_be_prose(lines, guess) and not _is_wide(request)
    if not guess.has_columns():
        return _ONE_COLUMN, False
    return [each for each in _DIALECTS if each[0] == guess.delimiter], guess.sheet.may_be_prose


def _checked(path: Path, parsed: _Parsed, may_be_prose: bool) -> Sheet:
    if parsed.broken:
        raise DataError(
            f"{str(path)!r}, line {parsed.end}: a quoted cell does not end where it should. "
            'Close it, and write a " inside it as "".'
        )
    parsed.sheet.may_be_prose = may_be_prose
    return parsed.sheet


def _is_wide(request: TableRequest) -> bool:
    """Return whether the columns that the user has named show that there are several."""
    return len(request.columns) > 1 or any(c.isdecimal() and c != "1" for c in request.columns)


def _may_be_prose(lines: Sequence[str], parsed: _Parsed) -> bool:
    """Return whether the separators could all be the commas or the semicolons of sentences."""
    if parsed.delimiter == "\t":
        return False
    # As in 1,000, a separator between digits needs no space.
    unspaced = re.compile(rf'(?<!\d){parsed.delimiter}\S|{parsed.delimiter}[^\s\d]|"[,;] "')
    if any(map(unspaced.search, lines)):
        return False
    ends = Column([row.cells[-1] for row in parsed.sheet.rows if len(row.cells) > 1])
    return not (ends.is_numeric or ends.is_category)


def _parse(records: Iterable[_Record], dialect: Dialect) -> _Parsed:
    delimiter, _ = dialect
    sheet, end = Sheet(shifts=delimiter != "\t"), 1
    for line, lines, cells in records:
        if cells is None:
            return _Parsed(delimiter, sheet, line, broken=True)
        sheet.add(line, [cell.strip() for cell in cells])
        end = line + len(lines)
    return _Parsed(delimiter, sheet, end, broken=False)


def _records(lines: Iterable[str], dialect: Dialect) -> Iterator[_Record]:
    (delimiter, quoting), taken, line = dialect, list[str](), 1

    def noted() -> Iterator[str]:
        for each in lines:
            taken.append(each)
            yield each

    reader = csv.reader(
        noted(), delimiter=delimiter, quoting=quoting, strict=True, skipinitialspace=True
    )
    try:
        while (cells := _next_row(reader)) is not None:
            yield _Record(line, taken, cells)
            taken, line = [], reader.line_num + 1
    except csv.Error:
        yield _Record(line, taken, None)


def _as_written(record: _Record, dialect: Dialect) -> list[str]:
    """Give back the spaces that open a cell, unless they stand before a quoted one."""
    (delimiter, quoting), cells = dialect, record.cells or []
    exact = _next_row(csv.reader(record.lines, delimiter=delimiter, quoting=quoting)) or []
    is_same = [cell.lstrip(" ") for cell in exact] == [cell.lstrip(" ") for cell in cells]
    return exact if is_same else cells


def _next_row(reader: Iterator[list[str]]) -> list[str] | None:
    """The limit on a cell is the whole program's, so it is raised only while a row is read."""
    before = csv.field_size_limit(_LONGEST_CELL)
    try:
        return next(reader, None)
    finally:
        csv.field_size_limit(before)
