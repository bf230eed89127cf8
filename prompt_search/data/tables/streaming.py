"""A table of any length, some rows at a time. Its first rows say how it is laid out."""

from collections.abc import Callable, Iterator
from pathlib import Path

from prompt_search.data.tables.binary import stream_parquet
from prompt_search.data.tables.delimited import stream_delimited
from prompt_search.data.tables.rows import Sheet, Sheets, TableRequest
from prompt_search.data.tables.structured import stream_json_lines
from prompt_search.data.tables.table import Table, keep_blank_rows, read_table, table_of
from prompt_search.data.tables.text import ending

_STREAMS: dict[str, Callable[[Path, TableRequest], Sheets | None]] = {
    ".csv": stream_delimited,
    ".tsv": stream_delimited,
    ".txt": stream_delimited,
    ".jsonl": stream_json_lines,
    ".ndjson": stream_json_lines,
    ".parquet": stream_parquet,
}


def stream_table(path: Path, request: TableRequest) -> Callable[[], Iterator[Table]]:
    """Give a way to read a file's parts, of which there is at least one.

    A format that cannot be read in parts, such as a workbook, is held whole.
    """
    stream = _STREAMS.get(ending(path)) if path.is_file() else None
    sheets = stream(path, request) if stream else None
    if sheets is None:
        whole = read_table(path, request)
        return lambda: iter([whole])

    def tables() -> Iterator[Table]:
        parts = sheets()
        first = table_of(path, next(parts, Sheet()), request)
        yield first
        for sheet in parts:
            table = Table(path, sheet, sheet.names or first.header, sheet.rows, [])
            keep_blank_rows(table, 0, first.sheet)
            yield table

    return tables
