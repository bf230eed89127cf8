"""Records, as JSON, YAML, Parquet and Python hold them, as rows of cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from prompt_search.data.tables import names
from prompt_search.data.tables.converters import passages, squad, tuples, vectors
from prompt_search.data.tables.memory import MemoryBudget
from prompt_search.data.tables.rows import Sheet, TableRequest, as_cell, check_size

Record = dict[str, Any]

NO_RECORD = object()
"""It stands for an empty line between records."""

_DEEPEST = 3


def sheet_of(path: Path, unit: str, records: Sequence[Any], request: TableRequest) -> Sheet:
    """Make a sheet of records, numbered from 1. Each is an object, a list of cells or a value."""
    check_size(path, rows=len(records))
    sheet = Sheet(unit)
    lines = [n for n, record in enumerate(records, start=1) if isinstance(record, dict)]
    objects = [records[line - 1] for line in lines]
    if objects and not request.row_for_row:
        lines, objects = _converted(path, lines, objects, request, sheet.notes)
    keys = list(dict.fromkeys(key for each in objects for key in each))
    inner = list(_inner_keys(objects, (), _DEEPEST))
    height = max(len(records), len(objects))
    check_size(path, rows=height)
    MemoryBudget(path).spend(rows=height, cells=height * (len(keys) + len(inner)))

    for line, record in zip(lines, objects, strict=True):
        values = [*map(record.get, keys), *(_value_at(record, each) for each in inner)]
        sheet.add(line, list(map(as_cell, values)))
    for line, record in enumerate(records, start=1):
        if not isinstance(record, dict):
            sheet.add(line, list(map(as_cell, _values(record))))
    sheet.rows.sort(key=lambda row: row.line)

    inner_names = [".".join(map(as_cell, each)) for each in inner]
    sheet.inner = set(inner_names)
    if objects or not any(isinstance(record, list | tuple) for record in records):
        sheet.names = [*map(as_cell, keys), *inner_names]  # only a list of lists may have a header
    return sheet


def _converted(
    path: Path, lines: list[int], records: list[Record], request: TableRequest, notes: list[str]
) -> tuple[list[int], list[Record]]:
    """Turn the lists that other tools keep in a record into plain cells, or into several rows."""
    records = squad.judge_flat(records)
    lists = passages.find_lists(records)
    if lists:
        offered = {names.normal(lists.query), names.normal(lists.positive), "relevance"}
        if offered.issuperset(map(names.normal, request.columns)):
            notes.append(passages.NOTE)
            return _expanded(path, lines, records, lists, request)
    records = tuples.spread(records)
    for key in dict.fromkeys(key for record in records for key in record):
        name = names.normal(str(key))
        is_label = names.LABEL.fullmatch(name) or name in ("target", "targets", "y")
        if is_label and vectors.are_label_vectors([record.get(key) for record in records]):
            notes.append(f"A label is the place of the 1 in {key!r}, from 0.")
            records = [each | {key: vectors.labels_of(each.get(key))} for each in records]
    return lines, records


def _expanded(
    path: Path,
    lines: list[int],
    records: list[Record],
    lists: passages.PassageLists,
    request: TableRequest,
) -> tuple[list[int], list[Record]]:
    """Give each passage a row. The columns keep the file's names if the user has named them."""
    titles = ["query", "passage", "relevance"]
    if request.columns:
        titles = [lists.query, lists.positive, "relevance"]
    budget = MemoryBudget(path)
    row_lines = []
    rows = []
    for line, record in zip(lines, records, strict=True):
        for row in lists.rows(record):
            budget.spend(rows=1)
            row_lines.append(line)
            rows.append(dict(zip(titles, row, strict=True)))
    return row_lines, rows


def _values(record: Any) -> Iterable[object]:
    if record is NO_RECORD:
        return []
    if isinstance(record, list | tuple):
        return record or [None]
    return [record]


def _inner_keys(
    objects: Sequence[Record], above: tuple[str, ...], depth: int
) -> Iterator[tuple[str, ...]]:
    """Yield the path to each value that most records keep within an object."""
    counts = Counter(key for each in objects for key in each)
    for key, count in counts.items():
        if 2 * count <= len(objects):
            continue
        within = [each[key] for each in objects if isinstance(each.get(key), dict)]
        if 2 * len(within) > len(objects) and depth:
            yield from _inner_keys(within, (*above, key), depth - 1)
        elif above:
            yield (*above, key)


def _value_at(value: Any, keys: Sequence[str]) -> Any:
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value
