"""JSON, JSON Lines, Parquet and xlsx files as rows of cells."""

import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from embedders.errors import DataError, first_line
from prompt_search.data.rows import Sheet, as_cell, check_size
from prompt_search.data.text import open_bytes, open_text


def read_json(path: Path, encoding: str) -> Sheet:
    """One JSON value, or one on each line: each goes by either ending."""
    with open_text(path, encoding) as file:
        text = file.read()
    try:
        value = _DECODER.decode(text)
    except (json.JSONDecodeError, RecursionError) as error:
        lines = text.removesuffix("\n").split("\n")
        if isinstance(error, json.JSONDecodeError) and _spans_lines(lines):
            raise _not_json(path, error.lineno, error) from error
        check_size(path, rows=len(lines))
        return sheet_of("line", [_json_line(path, *each) for each in enumerate(lines, start=1)])
    records = _records(value)
    check_size(path, rows=len(records))
    return sheet_of("row", records)


def read_parquet(path: Path, _: str) -> Sheet:
    from pyarrow import parquet

    with open_bytes(path) as file, _reading(path, "Parquet"):
        stored = parquet.ParquetFile(io.BytesIO(file.read()))
        groups = map(stored.metadata.row_group, range(stored.num_row_groups))
        size = sum(group.total_byte_size for group in groups)
        check_size(path, size=size, rows=stored.metadata.num_rows)
        table = stored.read()
        rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
        return Sheet("row", names=table.column_names).fill(rows)


def read_xlsx(path: Path, _: str) -> Sheet:
    """The sheet with the most rows."""
    from python_calamine import CalamineWorkbook

    with open_bytes(path) as file, _reading(path, "an xlsx workbook"):
        content = io.BytesIO(file.read())
        check_size(path, size=sum(part.file_size for part in zipfile.ZipFile(content).infolist()))
        content.seek(0)
        book = CalamineWorkbook.from_filelike(content)
        sheet = max(map(book.get_sheet_by_name, book.sheet_names), key=lambda each: each.height)
        note = f"Of {len(book.sheet_names)} sheets, only the longest is read: {sheet.name!r}."
        rows = sheet.to_python(skip_empty_area=False)
        return Sheet("row", note=note * (len(book.sheet_names) > 1)).fill(rows)


READERS: dict[str, Callable[[Path, str], Sheet]] = {
    ".json": read_json,
    ".jsonl": read_json,
    ".ndjson": read_json,
    ".parquet": read_parquet,
    ".xlsx": read_xlsx,
}
_DECODER = json.JSONDecoder(parse_int=str)


def _spans_lines(lines: Iterable[str]) -> bool:
    """Whether the first value goes on past its line, as in an indented file."""
    return next(filter(None, map(str.strip, lines)), "").endswith(("[", "{", ","))


def _json_line(path: Path, number: int, line: str) -> Any:
    try:
        return _DECODER.decode(line) if line.strip() else None
    except (json.JSONDecodeError, RecursionError) as error:
        raise _not_json(path, number, error) from error


def _not_json(path: Path, line: int, error: Exception) -> DataError:
    cause = getattr(error, "msg", "it is nested too deeply")
    return DataError(f"{str(path)!r}, line {line}: not valid JSON ({cause}). Correct it.")


def _records(value: Any) -> list[Any]:
    """From a list of rows, the same under a key, or pandas' layouts by column and by index."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value]
    if isinstance(value.get("columns"), list) and isinstance(value.get("data"), list):
        return [value["columns"], *value["data"]]
    parts = list(value.values())
    tables = [part for part in parts if isinstance(part, list) and part and _is_row(part[0])]
    if tables:
        return max(tables, key=len)
    if parts and all(isinstance(part, dict) for part in parts) and all(map(str.isdecimal, value)):
        return parts
    if parts and all(map(_is_row, parts)):
        columns = [part if isinstance(part, dict) else dict(enumerate(part)) for part in parts]
        index = dict.fromkeys(at for column in columns for at in column)
        return [dict(zip(value, (c.get(at) for c in columns), strict=True)) for at in index]
    return [value]


def _is_row(value: object) -> bool:
    return isinstance(value, list | dict)


def sheet_of(unit: str, records: list[Any]) -> Sheet:
    names = list(dict.fromkeys(key for each in records if isinstance(each, dict) for key in each))

    def values(record: Any) -> Iterable[object]:
        if isinstance(record, dict):
            return map(record.get, names)
        return record if isinstance(record, list | tuple) else [record]

    return Sheet(unit, names=list(map(as_cell, names)) or None).fill(map(values, records))


@contextmanager
def _reading(path: Path, what: str) -> Iterator[None]:
    try:
        yield
    except DataError:
        raise
    except Exception as error:  # each library has its own
        raise DataError(
            f"{str(path)!r} cannot be read as {what}: {first_line(error).rstrip('.')}. "
            "Save it again, or as a CSV."
        ) from error
