"""The one reader of tables: any format, as a header and the rows below it."""

import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from statistics import multimode

from embedders.errors import DataError
from prompt_search.data.tables import fasttext, names
from prompt_search.data.tables.binary import read_parquet, read_xlsx
from prompt_search.data.tables.columns import Column
from prompt_search.data.tables.delimited import read_delimited
from prompt_search.data.tables.folders import labelled_files, read_folder
from prompt_search.data.tables.header import find_top
from prompt_search.data.tables.rows import (
    LONGEST_TEXT,
    Nested,
    Row,
    Sheet,
    TableRequest,
    check_size,
)
from prompt_search.data.tables.shapes import (
    examples,
    labels,
    literals,
    objects,
    pairs,
    passages,
    verdicts,
)
from prompt_search.data.tables.shapes.grid import Field, Grid
from prompt_search.data.tables.splits import parse_part
from prompt_search.data.tables.structured import read_json, read_yaml
from prompt_search.data.tables.text import ending, read_lines, unpacked_size
from prompt_search.data.tables.tools import read_tools_columns
from reports.record import Skipped, Understood

_READERS: dict[str, Callable[[Path, TableRequest], Sheet]] = {
    ".csv": read_delimited,
    ".tsv": read_delimited,
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".yml": read_yaml,
    ".yaml": read_yaml,
    ".parquet": read_parquet,
    ".xlsx": read_xlsx,
}
_SHAPES: list[Callable[[Grid], None]] = [
    literals.decode_cells,
    objects.add_inner_keys,
    read_tools_columns,
    pairs.split_chats,
    pairs.split_tuples,
    pairs.split_lines,
    examples.unnest_examples,
    passages.spread_passages,
    labels.join_repeated,
    labels.name_labels,
    verdicts.apply_verdicts,
]
_FENCE = "```"  # closes a table that was copied from Markdown
_NO_DATA = ("blank", "a title", "the header")
_LINES_NAMED = 10
_LINES_TO_GO_BY = 20


class UnsureError(DataError):
    """A table can be read in several ways, or in none. Whoever catches it adds the fix."""


@dataclass
class Table:
    path: Path
    sheet: Sheet
    """This is what the format's reader gave, with any titles and header."""
    header: list[str]
    """This is empty if the table has no header."""
    rows: list[Row]
    notes: list[str]
    skipped: dict[str, list[int]] = field(default_factory=dict)
    is_header_sure: bool = True
    fields: Sequence[Field] = ()
    """These say what each column is for, if the table's shape was changed."""

    def __str__(self) -> str:
        return repr(str(self.path))

    @cached_property
    def all_columns(self) -> list[Column]:
        width = max(len(self.header), max((len(row.cells) for row in self.rows), default=0))
        fields = self.fields or map(self.field_at, range(width))
        columns = [replace(each.column, place=place) for place, each in enumerate(fields)]
        return [column for column in columns if column.cells or column.title]

    def field_at(self, place: int) -> Field:
        return Field([row.cell(place) for row in self.rows], Row(0, self.header).cell(place))

    @cached_property
    def columns(self) -> list[Column]:
        """Return the columns for detection. Keys within objects count if the others fall short."""
        in_use = [column for column in self.all_columns if not column.is_aside]
        outer = [column for column in in_use if not column.is_inner]
        if len(outer) == len(in_use):
            return outer
        inner = [column for column in in_use if column.is_inner]
        usable = [c for c in outer if not c.is_id and not c.is_nested]
        holders = {column.title.partition(".")[0] for column in inner}
        beside = [column for column in outer if column.title not in holders]
        if not any(column.is_text for column in usable):
            return beside + inner
        if len(usable) == 1:
            return beside + [column for column in inner if column.named(names.LABEL)]
        return outer

    def find(self, name: str) -> Column | None:
        """Return the column with this name, in any case, or else with this number from 1."""
        by_place = {column.place: column for column in self.all_columns}
        place = names.find_place(name, {at: column.title for at, column in by_place.items()})
        return None if place is None else by_place[place]

    def choose(self, wanted: Sequence[str]) -> list[Column]:
        """Return the columns with these names, in any case, or with these numbers from 1."""
        columns = []
        for name in wanted:
            column = self.find(name)
            if column is None:
                raise self.refusal(
                    f"has no column {name!r}. Give --columns some of: {self.titles}."
                )
            columns.append(column)
        return columns

    def option(self, columns: Sequence[Column]) -> str:
        """Return the option that names these columns, in a form that no shell needs quotes for."""
        return "--columns " + ",".join(map(self._reference, columns))

    def _reference(self, column: Column) -> str:
        for name in (column.title, str(column.place + 1), names.normal(column.title)):
            if re.fullmatch(r"\w[\w.-]*", name) and self.find(name) is column:
                return name
        return str(column.place + 1)

    @property
    def titles(self) -> str:
        return ", ".join(c.title[:40] or str(c.place + 1) for c in self.all_columns[:30])

    def cells(self, row: Row, columns: Sequence[Column]) -> tuple[str, ...]:
        if self.sheet.shifts and any(row.cells[self.width :]):
            raise self.error(
                row,
                f"{len(row.cells)} cells where {self.width} are expected. Put quotes around a "
                "cell that holds the separator.",
            )
        cells = tuple(row.cell(column.place) for column in columns)
        for column, cell in zip(columns, cells, strict=True):
            if type(cell) is Nested and cell.value is None:
                raise self.error(row, f"the list or the object in {column} is broken. Correct it.")
            if type(cell) is Nested:
                raise self.error(
                    row,
                    f"{column} holds several values, where one is needed. Keep one in each row, or "
                    "name another column with --columns.",
                )
            if len(cell) > LONGEST_TEXT:
                fault = f"{column} is over the limit of {LONGEST_TEXT:,} characters. Shorten it."
                raise self.error(row, fault)
        return cells

    def texts(self, row: Row, columns: Sequence[Column]) -> tuple[str, ...]:
        texts = self.cells(row, columns)
        if not all(texts):
            column = columns[texts.index("")]
            raise self.error(row, f"a text is missing in {column}. Fill it in, or remove the row.")
        return texts

    def skip(self, row: Row, why: str) -> None:
        self.skipped.setdefault(why, []).append(row.line)

    def number(self, row: Row) -> int:
        """Give a row's number in a spreadsheet, where a cell of several lines is still one row."""
        return bisect_right(self._first_lines, row.line)

    @cached_property
    def _first_lines(self) -> list[int]:
        return sorted(row.line for row in [*self.sheet.rows, *self.sheet.blank])

    def error(self, row: Row, fault: str) -> DataError:
        return DataError(f"{self}, {self.sheet.unit} {row.line}: {fault}")

    def refusal(self, fault: str) -> DataError:
        return DataError(f"{self} {fault}")

    def understood(self, task: str, columns: dict[str, Column], rows: int) -> Understood:
        skipped = [
            Skipped(
                why=why, count=len(lines), lines=lines[:_LINES_NAMED], is_data=why not in _NO_DATA
            )
            for why, lines in self.skipped.items()
            if lines
        ]
        return Understood(
            file=str(self.path),
            task=task,
            columns={role: str(column) for role, column in columns.items()},
            rows=rows,
            unit=self.sheet.unit,
            skipped=skipped,
            notes=self.notes,
        )

    @cached_property
    def width(self) -> int:
        return len(self.header) or min(multimode(len(row.cells) for row in self.rows))


def is_table(name: Path, encoding: str) -> bool:
    """Return whether a file has columns or labels, as against a text a line."""
    path, _ = parse_part(name)
    if ending(path) in _READERS or labelled_files(path):
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    return fasttext.is_tagged(islice(read_lines(path, encoding), _LINES_TO_GO_BY))


def read_table(name: Path, request: TableRequest) -> Table:
    """Read FILE, or FILE:KEY for one of the tables in a JSON file."""
    path, part = parse_part(name)
    sheet = read_sheet(path, replace(request, part=part))
    if part and not sheet.split:
        raise DataError(f"{str(path)!r} has no splits of its own. Give it without ':{part}'.")
    return table_of(path, sheet, request)


def read_sheet(path: Path, request: TableRequest) -> Sheet:
    if labelled_files(path):
        return read_folder(path, request)
    if ending(path) == ".zip":
        raise DataError(f"{str(path)!r} is an archive. Unpack it, and give its file or its folder.")
    if ending(path) in (".xls", ".ods"):
        raise DataError(f"{str(path)!r} is in a format that is not read. Save it as CSV or xlsx.")
    check_size(path, size=unpacked_size(path))
    try:
        return _READERS.get(ending(path), read_delimited)(path, request)
    except MemoryError:  # the readers' own checks are estimates
        raise DataError(f"{str(path)!r} is too large for the memory. Give a part of it.") from None


def table_of(path: Path, sheet: Sheet, request: TableRequest) -> Table:
    table = Table(path, sheet, sheet.names or [], sheet.rows, [*sheet.notes])
    table.skipped["blank"] = [row.line for row in sheet.blank]
    start = 0  # the last line above the data
    if sheet.names is None or (request.header and not sheet.names):
        top = find_top(sheet.rows, request)
        table.is_header_sure = top.is_sure
        table.skipped["a title"] = [row.line for row in sheet.rows[: top.at]]
        table.rows = sheet.rows[top.at :]
        if top.at and table.rows[-1].cells == [_FENCE]:
            table.skipped["a title"].append(table.rows.pop().line)
        if top.is_header:
            start, table.header = table.rows[0]
            headers = {start}
            if not request.row_for_row:  # files that were joined repeat it
                headers = {row.line for row in table.rows if row.cells == table.header}
            table.skipped["the header"] = sorted(headers)
            table.rows = [row for row in table.rows if row.line not in headers]
    if request.row_for_row:
        keep_blank_rows(table, start, sheet)
    return _reshaped(table, request) if table.rows else table


def _reshaped(table: Table, request: TableRequest) -> Table:
    """Return the table with whatever its cells nest as plain columns and rows."""
    fields = list(map(table.field_at, range(table.width)))
    lines = [row.line for row in table.rows]
    grid = Grid(
        table.path, lines, fields, request.columns, table.notes, table.skipped, table.sheet.unit
    )
    for reshape in [objects.add_inner_keys] if request.row_for_row else _SHAPES:
        reshape(grid)
        if not grid.lines:
            reasons = " or ".join(why for why in grid.skipped if why not in _NO_DATA)
            raise table.refusal(f"has no row to use: each is {reasons}. Give other data.")
    if not grid.is_changed:
        return table
    for row in table.rows:
        table.cells(row, [])  # A row with too many cells is refused.
    by_row = zip(grid.lines, *(each.cells for each in grid.fields), strict=True)
    header = [each.title for each in grid.fields]
    rows = [Row(line, cells) for line, *cells in by_row]
    return replace(table, header=header if any(header) else [], rows=rows, fields=grid.fields)


def keep_blank_rows(table: Table, start: int, top: Sheet) -> None:
    """Put back the blank rows below `start`. `top` has the file's first rows, or all.

    An empty line is no row, except among the texts of a one-column file, where it is an empty text.
    """
    is_one_column = top.names is None and all(len(row.cells) == 1 for row in top.rows)
    end = max((row.line for row in table.rows), default=0)
    is_text_file = table.sheet.unit == "line" and table.sheet.names is None
    skipped = []
    kept = []
    for row in table.sheet.blank:
        is_line_of_spaces = is_text_file and len(row.cells) < 2
        has_cells = row.cells and (is_one_column or not is_line_of_spaces)
        if row.line > start and (has_cells or (is_one_column and row.line < end)):
            kept.append(row)
        else:
            skipped.append(row.line)
    table.rows = sorted([*table.rows, *kept], key=lambda row: row.line)
    table.skipped["blank"] = skipped
