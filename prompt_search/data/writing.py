"""Writing a table some rows at a time, in the format that its name ends in."""

import csv
import json
import logging
import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from embedders.files import writing
from prompt_search.data.tables.rows import Nested, mended
from prompt_search.outputs import PARQUET_MARK

log = logging.getLogger("prompt_search")

ENDINGS = (".csv", ".tsv", ".jsonl", ".parquet")
# A cell such as -5, +44 20 or @anna calls nothing, and so stays as it is.
_FORMULA = re.compile(r"\s*(=|[-+@].*(\w\(|\|.*!))", re.DOTALL)

Write = Callable[[Sequence[Any]], None]
"""This takes some rows, as a sequence of values for each column."""


class Field(NamedTuple):
    name: str
    type: Any = str
    """This is str, int, float, bool, a list of strings, `Vector`, or a type of Arrow's."""


class Vector(NamedTuple):
    dimensions: int


def type_of(value: object) -> type:
    """A whole number that 64 bits cannot hold counts as text."""
    if isinstance(value, int) and abs(value) >= 2**63:
        return str
    return type(value)


def field_of(name: str, types: Collection[type]) -> Field:
    """Give a column the one type that holds its values. Any mixture is text."""
    used = set(types) - {type(None)}
    if used == {int, float}:
        return Field(name, float)
    return Field(name, used.pop() if used in ({int}, {float}, {bool}) else str)


def beside(own: Sequence[Field], added: Sequence[Field]) -> list[Field]:
    """Number any name that is taken already, so that no column hides another."""
    fields, taken = [], set[str]()
    for name, kind in [*own, *added]:
        free, number = name, 1
        while free in taken:
            number += 1
            free = f"{name}_{number}"
        taken.add(free)
        fields.append(Field(free, kind))
    return fields


@contextmanager
def writing_table(path: Path, fields: Sequence[Field]) -> Iterator[Write]:
    """Give the function that adds rows. The file appears only once it is whole."""
    writer = {".jsonl": _json_lines, ".parquet": _parquet}.get(path.suffix.lower(), _delimited)
    with writing(path) as scratch, writer(scratch, fields, path) as write:
        yield write


@contextmanager
def _delimited(scratch: Path, fields: Sequence[Field], path: Path) -> Iterator[Write]:
    formulas = 0

    def inert(value: object) -> str | None:
        nonlocal formulas
        text = _as_text(value)
        if text and _FORMULA.match(text):
            formulas += 1
            return f"'{text}"
        return text

    with scratch.open("w", encoding="utf-8", newline="") as file:
        out = csv.writer(file, delimiter="\t" if path.suffix.lower() == ".tsv" else ",")
        out.writerow(inert(field.name) for field in fields)
        yield lambda columns: out.writerows(map(inert, row) for row in zip(*columns, strict=True))
    if formulas:
        log.warning(
            "Cells that a spreadsheet would run as a formula, and so begin with an apostrophe "
            "now: %d. A .jsonl or .parquet output has them as they were.",
            formulas,
        )


@contextmanager
def _json_lines(scratch: Path, fields: Sequence[Field], path: Path) -> Iterator[Write]:
    names = [field.name for field in fields]

    def write(columns: Sequence[Any]) -> None:
        for row in zip(*columns, strict=True):
            print(_as_json(dict(zip(names, map(_plain, row), strict=True))), file=file)

    with scratch.open("w", encoding="utf-8", newline="") as file:
        yield write


@contextmanager
def _parquet(scratch: Path, fields: Sequence[Field], path: Path) -> Iterator[Write]:
    import pyarrow
    from pyarrow import parquet

    types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64()}
    types |= {bool: pyarrow.bool_(), list: pyarrow.list_(pyarrow.string())}

    def array(field: Field, values: Any) -> Any:
        if isinstance(field.type, Vector):
            flat = pyarrow.array(np.ravel(values), pyarrow.float32())
            return pyarrow.FixedSizeListArray.from_arrays(flat, field.type.dimensions)
        if field.type is str:
            values = list(map(_as_text, values))
        elif field.type in (int, float, bool):
            values = [None if value in (None, "") else field.type(value) for value in values]
        return pyarrow.array(values, types.get(field.type, field.type))

    columns = [(field.name, array(field, []).type) for field in fields]
    schema = pyarrow.schema(columns, PARQUET_MARK)
    with parquet.ParquetWriter(scratch, schema, use_dictionary=False) as out:
        yield lambda own: out.write_table(
            pyarrow.table(list(map(array, fields, own)), schema=schema)
        )


def _plain(value: object) -> object:
    if isinstance(value, Nested):
        return value.value
    if isinstance(value, float) and math.isnan(value):
        return None
    return value


def _as_text(value: object) -> str | None:
    value = _plain(value)
    if value is None:
        return None
    return _as_json(value) if isinstance(value, list | dict) else mended(str(value))


def _as_json(value: object) -> str:
    return mended(json.dumps(value, ensure_ascii=False, default=str))
