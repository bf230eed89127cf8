"""Records, as JSON, YAML, Parquet and Python hold them, as rows of cells."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from prompt_search.data.tables.memory import MemoryBudget
from prompt_search.data.tables.rows import Sheet, as_cell, check_size

NO_RECORD = object()
"""It stands for an empty line between records."""


def sheet_of(path: Path, unit: str, records: Sequence[Any], *, keeps_values: bool = False) -> Sheet:
    """Make a sheet of records, numbered from 1. Each is an object, a list of cells or a value."""
    check_size(path, rows=len(records))
    return next(sheets_of(path, unit, [records], keeps_values=keeps_values))


def sheets_of(
    path: Path, unit: str, batches: Iterable[Sequence[Any]], *, keeps_values: bool = True
) -> Iterator[Sheet]:
    """Make a sheet of each batch of a file's records. A key keeps its column in them all."""
    keys, first_line = list[Any](), 1
    for records in batches:
        objects = [record for record in records if isinstance(record, dict)]
        keys = list(dict.fromkeys([*keys, *(key for each in objects for key in each)]))
        MemoryBudget(path).spend(rows=len(records), cells=len(records) * len(keys))
        sheet = Sheet(unit).fill((_values(record, keys) for record in records), first_line)
        if objects or not any(isinstance(record, list | tuple) for record in records):
            sheet.names = list(map(as_cell, keys))  # only a list of lists may have a header
        if keeps_values:
            numbered = enumerate(records, start=first_line)
            sheet.values = {line: list(_values(record, keys)) for line, record in numbered}
        first_line += len(records)
        yield sheet


def _values(record: Any, keys: Sequence[Any]) -> Iterable[object]:
    if record is NO_RECORD:
        return []
    if isinstance(record, dict):
        return map(record.get, keys)
    if isinstance(record, list | tuple):
        return record or [None]
    return [record]
