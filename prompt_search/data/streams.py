"""A file's rows for `embed` and `predict`: each one's texts, with its own values beside them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from embedders.errors import DataError
from prompt_search.data.documents import read_documents
from prompt_search.data.layout.roles import find_texts
from prompt_search.data.tables.columns import Column
from prompt_search.data.tables.names import find_place
from prompt_search.data.tables.rows import Row, TableRequest, in_batches
from prompt_search.data.tables.shapes.objects import inner_cell
from prompt_search.data.tables.streaming import stream_table
from prompt_search.data.tables.table import Table, is_table
from prompt_search.data.tables.text import read_lines
from prompt_search.data.texts import tell_columns
from prompt_search.data.writing import Field, field_of, type_of

_MOST_CHOICES = 8


class TextRow(NamedTuple):
    texts: tuple[str, ...]
    values: Sequence[object]
    """These are its cells as the file holds them. A short row has fewer than there are fields."""

    @property
    def has_texts(self) -> bool:
        return all(map(str.strip, self.texts))


@dataclass(frozen=True)
class TextFile:
    """A file that has been read through once, so that any fault shows before the long work."""

    path: Path
    fields: Sequence[Field]
    text_places: Sequence[int]
    count: int
    empty: int
    """So many of the rows lack a text."""
    _rows: Callable[[], Iterator[TextRow]]

    def batches(self) -> Iterator[list[TextRow]]:
        """Read the file again, some rows at a time."""
        done = 0
        for rows in in_batches(self._rows(), lambda row: 1 + sum(map(len, row.texts))):
            done += len(rows)
            yield rows
        if done != self.count:
            raise DataError(f"{str(self.path)!r} changed while it was read. Run the command again.")

    def places_of(self, wanted: Sequence[str]) -> list[int]:
        """Give the places of the columns with these names or numbers."""
        titles, places = dict(enumerate(field.name for field in self.fields)), []
        for name in wanted:
            place = find_place(name, titles)
            if place is None:
                raise DataError(
                    f"{str(self.path)!r} has no column {name!r}. Give --keep some of: "
                    f"{', '.join(titles.values())}."
                )
            places.append(place)
        return places


def columns_of(rows: Sequence[TextRow], places: Sequence[int]) -> list[list[object]]:
    """Give some rows' own values, column by column."""
    return [[row.values[at] if at < len(row.values) else None for row in rows] for at in places]


def open_texts(path: Path, request: TableRequest, count: int = 1) -> TextFile:
    """Open a table, a text a line, or a folder of documents. Each row has `count` texts."""
    if path.exists() and not (path.is_file() or path.is_dir()):
        raise DataError(f"{str(path)!r} is not a plain file. Give a table, or a text a line.")
    if not path.is_dir() and (request.columns or is_table(path, request.encoding)):
        return _of_a_table(path, request, count)
    if count > 1:
        raise DataError(f"{str(path)!r} has no pairs. Give a table with two columns of texts.")
    if path.is_dir():
        documents = read_documents(path, request.encoding).items()
        rows = [TextRow((text,), (name, text)) for name, text in documents]
        return _surveyed(path, lambda: iter(rows), ["file", "text"], [1])

    def lines() -> Iterator[TextRow]:
        below = islice(read_lines(path, request.encoding), 1 if request.header else 0, None)
        return (TextRow((line,), (line,)) for line in below)

    return _surveyed(path, lines, ["text"], [0])


def _of_a_table(path: Path, request: TableRequest, count: int) -> TextFile:
    tables = stream_table(path, request)
    first = next(tables())
    columns = _text_columns(first, request.columns, count) if first.rows else []
    names = list(first.header) if first.sheet.names is None else []

    def rows() -> Iterator[TextRow]:
        for table in tables():
            if table.sheet.names:  # a later record may bring a new key
                names[:] = table.sheet.names
            for row in table.rows:
                values = table.sheet.values.get(row.line, row.cells)
                yield TextRow(_texts(table, row, columns), values)

    places = [column.place for column in columns if not column.is_inner]
    file = _surveyed(path, rows, names, places, first.sheet.schema)
    tell_columns(first, columns, file.count)
    return file


def _texts(table: Table, row: Row, columns: Sequence[Column]) -> tuple[str, ...]:
    if not any(column.is_inner for column in columns):
        return table.cells(row, columns) or ("",)
    # Only the first rows have had their objects' keys made into columns.
    holder = dict(zip(table.header, row.cells, strict=False))
    cells = [inner_cell(holder, column.title) for column in columns]
    spread = Row(row.line, [""] * (1 + max(column.place for column in columns)))
    for column, cell in zip(columns, cells, strict=True):
        spread.cells[column.place] = cell
    return table.cells(spread, columns)


def _surveyed(
    path: Path,
    rows: Callable[[], Iterator[TextRow]],
    names: Sequence[str],
    text_places: Sequence[int],
    schema: Any = None,
) -> TextFile:
    """Count a file's rows, and find its columns' types. Reading may add to `names`."""
    count, empty, types = 0, 0, set[tuple[int, type]]()
    for row in rows():
        count += 1
        empty += not row.has_texts
        types.update((at, type_of(value)) for at, value in enumerate(row.values) if value != "")
    if count == empty:
        raise DataError(f"{str(path)!r} is empty. Give a table, or a file with a text a line.")
    width = max(len(names), 1 + max(at for at, _ in types))
    fields = []
    for place in range(width):
        name = names[place] if place < len(names) else _unnamed(place, text_places)
        own = {kind for at, kind in types if at == place}
        fields.append(Field(name, schema.types[place]) if schema else field_of(name, own))
    return TextFile(path, fields, text_places, count, empty, rows)


def _unnamed(place: int, text_places: Sequence[int]) -> str:
    return "text" if list(text_places) == [place] else f"column_{place + 1}"


def _text_columns(table: Table, wanted: Sequence[str], count: int) -> list[Column]:
    if not table.all_columns:
        return []
    columns = table.choose(wanted) if wanted else _likely_texts(table)
    listed = ", ".join(map(str, columns))
    if count == 1 and len(columns) != 1:
        raise table.refusal(
            f"has {len(columns)} columns that could be the text: {listed}. "
            f"Give one of: {_choices(table, columns)}."
        )
    if len(columns) != count:
        raise table.refusal(
            f"needs two columns of texts, for a model of pairs, and has: {listed}. "
            f"Give --columns two of: {table.titles}."
        )
    if not table.is_header_sure:  # A mistake here would shift every result by one row.
        first = table.sheet.rows[0].cell(columns[0].place)
        raise table.refusal(
            f"starts with {first[:40]!r}, which may be a header or a text. Give --header or "
            "--no-header."
        )
    return columns


def _likely_texts(table: Table) -> list[Column]:
    if table.sheet.may_be_prose and not (table.header and table.is_header_sure):
        raise table.refusal(
            "has a comma or a semicolon in each line, which may part its columns or belong to its "
            "texts. For a text a line, end the file's name in .txt. Otherwise give one of: "
            f"{_choices(table, table.columns)}."
        )
    return find_texts(table.columns) or table.columns


def _choices(table: Table, columns: Sequence[Column]) -> str:
    usable = [column for column in columns if not column.is_nested] or columns
    return "; ".join(f"{table.option([c])} ({c})" for c in usable[:_MOST_CHOICES])
