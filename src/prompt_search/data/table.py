"""The one reader of tables: any format, as a header and the rows below it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import mode, multimode

from embedders.errors import DataError
from prompt_search.data import names
from prompt_search.data.columns import Column, count_words, is_prose, number, verdict
from prompt_search.data.delimited import read_delimited
from prompt_search.data.rows import Nested, Row, Sheet, check_size
from prompt_search.data.structured import READERS
from prompt_search.data.text import DEFAULT_ENCODING, ending, unpacked_size
from reports.record import Skipped, Understood

_TITLES = 20  # the rows in which a header is looked for
_BODY = 200  # the rows that it is compared with
_LINES_NAMED = 10


@dataclass
class Table:
    path: Path
    unit: str
    header: list[str]
    """Empty if there is none."""
    rows: list[Row]
    shifts: bool
    notes: list[str]
    skipped: dict[str, list[int]] = field(default_factory=dict)

    @cached_property
    def columns(self) -> list[Column]:
        width = max(len(self.header), max((len(row.cells) for row in self.rows), default=0))
        titles = Row(0, self.header)
        columns = (_column(self.rows, place, titles.cell(place)) for place in range(width))
        return [column for column in columns if column.cells or column.title]

    def choose(self, wanted: Sequence[str]) -> list[Column]:
        """By their names, in any case, or by their numbers from 1."""

        def find(name: str) -> Column:
            found = [c for c in self.columns if c.title and c.name == names.normal(name)]
            if found := found or [c for c in self.columns if str(c.place + 1) == name]:
                return found[0]
            raise DataError(
                f"{str(self.path)!r} has no column {name!r}. Give --columns some of: {self.titles}."
            )

        return list(map(find, wanted))

    @property
    def titles(self) -> str:
        return ", ".join(c.title[:40] or str(c.place + 1) for c in self.columns[:30])

    def cells(self, row: Row, columns: Sequence[Column]) -> tuple[str, ...]:
        if self.shifts and any(row.cells[self._width :]):
            raise self.error(
                row,
                f"{len(row.cells)} cells where {self._width} are expected. Put quotes around a "
                "cell that holds the separator.",
            )
        cells = tuple(row.cell(column.place) for column in columns)
        if any(type(cell) is Nested for cell in cells):
            raise self.error(row, "a cell holds several values. Give each a row of its own.")
        return cells

    def texts(self, row: Row, columns: Sequence[Column]) -> tuple[str, ...]:
        if not all(texts := self.cells(row, columns)):
            raise self.error(row, "a text is missing. Fill it in, or remove the row.")
        return texts

    def skip(self, row: Row, why: str) -> None:
        self.skipped.setdefault(why, []).append(row.line)

    def error(self, row: Row, fault: str) -> DataError:
        return DataError(f"{str(self.path)!r}, {self.unit} {row.line}: {fault}")

    def understood(self, task: str, columns: dict[str, Column], rows: int) -> Understood:
        skipped = [
            Skipped(why=why, count=len(lines), lines=lines[:_LINES_NAMED])
            for why, lines in self.skipped.items()
            if lines
        ]
        return Understood(
            file=str(self.path),
            task=task,
            columns={role: str(column) for role, column in columns.items()},
            rows=rows,
            unit=self.unit,
            skipped=skipped,
            notes=self.notes,
        )

    @cached_property
    def _width(self) -> int:
        return len(self.header) or min(multimode(len(row.cells) for row in self.rows))


def is_table(path: Path) -> bool:
    """As against a text a line."""
    return ending(path) in (".csv", ".tsv", *READERS)


def read_table(path: Path, encoding: str = DEFAULT_ENCODING, wanted: Sequence[str] = ()) -> Table:
    """`wanted` has any columns that the user has named, which show where the header is."""
    if ending(path) in (".xls", ".ods", ".zip"):
        raise DataError(f"{str(path)!r} is in a format that is not read. Save it as CSV or xlsx.")
    check_size(path, size=unpacked_size(path))
    return table_of(path, READERS.get(ending(path), read_delimited)(path, encoding), wanted)


def table_of(path: Path, sheet: Sheet, wanted: Sequence[str] = ()) -> Table:
    rows, skipped = sheet.rows, {"blank": [*sheet.blank]}
    if (header := sheet.names) is None:
        at, has_header = _find_top(rows, wanted)
        header = rows[at].cells if has_header else []
        skipped["a title"] = [row.line for row in rows[:at]]
        skipped["the header"] = [row.line for row in rows[at:] if row.cells == header]
        rows = [row for row in rows[at:] if row.cells != header]
    notes = [sheet.note] if sheet.note else []
    return Table(path, sheet.unit, header, rows, sheet.shifts, notes, skipped)


def _find_top(rows: Sequence[Row], wanted: Sequence[str]) -> tuple[int, bool]:
    """Where the table starts, below any titles, and whether it starts with a header."""
    top, width = rows[:_TITLES], mode([row.filled for row in rows[:_BODY]] or [0])
    asked = {names.normal(name) for name in wanted if not name.isdecimal()}
    # An index has no name, so a header may start with an empty cell.
    full = next((at for at, row in enumerate(top) if row.filled + (not row.cell(0)) >= width), 0)
    for at, row in enumerate(top):
        known = sum(map(names.is_known, row.cells))
        is_named = known > 1 and (at <= full or known == row.filled)
        if is_named or (asked and asked <= set(map(names.normal, row.cells))):
            return at, True
    if rows[full:] and _is_header(rows[full], rows[full + 1 :]):
        return full, True
    # With no header below it, a row of two cells is more likely a broken one than a title.
    return next((at for at, row in enumerate(top) if row.filled >= min(2, width)), 0), False


def _is_header(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row differs from those below it as names differ from data."""
    cells = {place: cell for place, cell in enumerate(row.cells) if cell}
    if list(cells.values()) == list(map(str, range(len(cells)))):  # what pandas writes
        return True
    if any(number(cell) is not None for cell in cells.values()):
        return False
    body = [other for other in below if other.cells != row.cells]
    columns = {place: _column(body, place, "") for place in cells}
    if any(cell in columns[place].distinct for place, cell in cells.items()):
        return False
    if any(verdict(cell) is not None and columns[at].is_verdict for at, cell in cells.items()):
        return False
    if any(map(names.is_known, cells.values())):
        return True
    if any(map(is_prose, cells.values())):
        return False
    brief = all(count_words(cell) <= min(2, len(cells)) for cell in cells.values())
    return any(
        c.is_numeric or c.is_verdict or c.is_category or (brief and c.mostly(is_prose))
        for c in columns.values()
    )


def _column(rows: Sequence[Row], place: int, title: str) -> Column:
    return Column(place, title, [cell for row in rows if (cell := row.cell(place))])
