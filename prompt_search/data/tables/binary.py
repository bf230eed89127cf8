"""Parquet and xlsx files as rows of cells. Both are packed, so each is measured first."""

import io
import re
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from embedders.errors import DataError, first_line
from prompt_search.data.tables.memory import MemoryBudget, size_of
from prompt_search.data.tables.records import sheet_of, sheets_of
from prompt_search.data.tables.rows import Sheet, Sheets, TableRequest, check_size, in_batches
from prompt_search.data.tables.text import open_bytes, unpacked_size

_BATCH = 64  # rows; a text that is stored once may stand in every one of them
_CHUNK = 1 << 20
# A cell with a value, which a merely formatted one lacks: its column's letters and its row.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^<>]*?\br="([A-Z]+)(\d+)"[^<>]*(?<!/)>(?!</)')


def read_parquet(path: Path, _: TableRequest) -> Sheet:
    from pyarrow import parquet

    with _opened(path, "Parquet") as content:
        stored = parquet.ParquetFile(content)
        groups = [stored.metadata.row_group(n) for n in range(stored.num_row_groups)]
        size = sum(group.total_byte_size for group in groups)
        rows = stored.metadata.num_rows
        values = sum(g.column(n).num_values for g in groups for n in range(g.num_columns))
        check_size(path, size=size, rows=rows)
        MemoryBudget(path).spend(size=size, rows=rows, cells=values)
        budget = MemoryBudget(path)
        budget.spend(rows=rows, cells=values)
        records = []
        for batch in stored.iter_batches(_BATCH, use_threads=False):
            budget.spend(size=batch.nbytes)
            new = batch.to_pylist()
            budget.spend(size=max(0, _text_size(new) - batch.nbytes))
            records += new
    return sheet_of(path, "row", records)


def stream_parquet(path: Path, _: TableRequest) -> Sheets:
    from pyarrow import parquet

    def sheets() -> Iterator[Sheet]:
        with _explained(path, "Parquet"), open_bytes(path) as file:
            stored = parquet.ParquetFile(file, buffer_size=_CHUNK, pre_buffer=False)
            parts = stored.iter_batches(_BATCH, use_threads=False)
            records = (record for part in parts for record in part.to_pylist())
            batches = in_batches(records, lambda record: 1 + _text_size([record]))
            for sheet in sheets_of(path, "row", batches):
                sheet.schema = stored.schema_arrow
                yield sheet

    return sheets


def read_xlsx(path: Path, request: TableRequest) -> Sheet:
    """Read the sheet that the user has named, or else the one that has the most rows."""
    from python_calamine import CalamineWorkbook

    with _opened(path, "an xlsx workbook") as content:
        _check_workbook(path, zipfile.ZipFile(content))
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        titles = [title for title in book.sheet_names if request.part in (None, title)]
        listed = ", ".join(map(repr, book.sheet_names))
        if not titles:
            raise DataError(f"{str(path)!r} has no sheet {request.part!r}. Give one of: {listed}.")
        longest = max(map(book.get_sheet_by_name, titles), key=lambda each: each.height)
        rows = longest.to_python(skip_empty_area=False)
        # A cell that is merged down several rows belongs to each of them.
        for (top, column), (bottom, _right) in longest.merged_cell_ranges or []:
            for row in rows[top + 1 : bottom + 1]:
                if column < len(row):
                    row[column] = rows[top][column]
        sheet = Sheet("row").fill(rows)
        sheet.split = request.part
        if len(titles) > 1:
            note = f"Of its sheets {listed}, this is {longest.name!r}."
            sheet.notes.append(f"{note} For another, write {path}:SHEET.")
        return sheet


def _text_size(records: list[dict[str, Any]]) -> int:
    cells = (cell for record in records for cell in record.values())
    return sum(size_of(cell) for cell in cells if isinstance(cell, str))


def _check_workbook(path: Path, archive: zipfile.ZipFile) -> None:
    """Refuse a workbook that would not fit. Its library ends the process if it runs out."""
    check_size(path, size=sum(part.file_size for part in archive.infolist()))
    budget = MemoryBudget(path)
    string_size = 0.0
    for part in archive.infolist():
        if part.filename.endswith("sharedStrings.xml"):
            budget.spend(size=part.file_size // 2)
            count = sum(chunk.count(b"si>") for chunk in _chunks(archive, part)) / 2
            string_size = part.file_size / max(count, 1)
    for part in archive.infolist():
        if "worksheets/" not in part.filename or not part.filename.endswith(".xml"):
            continue
        height = width = shared = 0
        for chunk in _chunks(archive, part):
            cells = _FILLED_CELL.findall(chunk)
            shared += chunk.count(b' t="s"')
            if cells:
                height = max(height, int(cells[-1][1]))
                width = max(width, *map(_column_number, {letters for letters, _ in cells}))
        # A sheet is held as a full grid, and each cell has its own copy of a shared string.
        size = part.file_size + shared * string_size
        budget.spend(size=int(size / 2), rows=height, cells=height * width)


def _chunks(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> Iterator[bytes]:
    with archive.open(part) as file:
        yield from iter(partial(file.read, _CHUNK), b"")


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


@contextmanager
def _opened(path: Path, what: str) -> Iterator[io.BytesIO]:
    """Give all the file's bytes, which are to be read as `what`."""
    MemoryBudget(path).spend(size=unpacked_size(path))
    with _explained(path, what):
        with open_bytes(path) as file:
            content = io.BytesIO(file.read())
        yield content


@contextmanager
def _explained(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except (DataError, MemoryError):
        raise
    except Exception as error:  # each library has its own
        raise DataError(
            f"{str(path)!r} cannot be read as {what}: {first_line(error).rstrip('.')}. "
            "Save it again, or as a CSV."
        ) from error
