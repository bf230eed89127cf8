"""Scored pairs, and how they are found in a user's table."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from embedders.errors import DataError
from prompt_search.data.table import Row, read_table
from prompt_search.data.text import DEFAULT_ENCODING

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.IGNORECASE)
SCORE_NAME = re.compile(r".*(score|similarity|relatedness).*|label|gold|rating|sim")
TEXT_NAME = re.compile(r"(sentence|sent|text|question|s|q)[ _-]?[012ab]")
_SAMPLE = 1000
_SHAPE = "Each row needs two texts and a score, separated by commas, semicolons or tabs."


class Pair(NamedTuple):
    first: str
    second: str
    score: float


@dataclass(frozen=True)
class Pairs:
    name: str
    source: str
    """Where the pairs came from, and whose labels they are."""
    rows: list[Pair]
    note: str = ""
    """What was understood of a user's file."""


def read_pairs(path: Path, encoding: str = DEFAULT_ENCODING) -> Pairs:
    """Read a CSV or TSV. A row is read, reported as a title or a header, or an error."""
    table = read_table(path, encoding, columns=3)
    above, header, rows = _split_header(table.rows)
    if not any(map(_has_pair, rows)):
        raise DataError(f"{str(path)!r} holds no scored pairs. {_SHAPE}")
    columns = _find_columns(path, header, rows[:_SAMPLE])
    if table.delimiter != "\t":
        _check_widths(path, header, rows)
    pairs = [_pair(path, row, *columns) for row in rows]
    return Pairs(str(path), "your file", pairs, _describe(len(pairs), columns, header, above))


def _split_header(rows: list[Row]) -> tuple[list[Row], Row | None, list[Row]]:
    """Title rows, the header if there is one, and the rest."""
    at = next((at for at, row in enumerate(rows) if row.filled >= 3), None)
    if at is not None and _is_header(rows[at]):
        return rows[:at], rows[at], rows[at + 1 :]
    # With no header below it, a row of two cells is more likely a broken pair than a title.
    at = next((at for at, row in enumerate(rows) if row.filled >= 2), len(rows))
    return rows[:at], None, rows[at:]


def number(cell: str) -> float | None:
    if _NUMBER.fullmatch(cell) and math.isfinite(value := float(cell.replace(",", "."))):
        return value
    return None


def _has_pair(row: Row) -> bool:
    return row.filled >= 3 and any(number(cell) is not None for cell in row.cells)


def _is_header(row: Row) -> bool:
    """Names, and not two sentences whose score is broken."""
    if row.cells == [str(column) for column in range(len(row.cells))]:  # what pandas writes
        return True
    prose = [cell for cell in row.cells if len(cell.split()) > 3 or cell.endswith(tuple(".?!。"))]
    named = any(SCORE_NAME.fullmatch(cell.lower()) for cell in row.cells if cell not in prose)
    return not _has_pair(row) and (named or not prose)


def _is_text_name(cell: str) -> bool:
    return bool(TEXT_NAME.fullmatch(cell.lower()))


def _find_columns(path: Path, header: Row | None, rows: Sequence[Row]) -> tuple[int, int, int]:
    """The two text columns and the score's: by name where there are names, else by content."""
    names = [cell.lower() for cell in header.cells] if header else []
    width = max(len(row.cells) for row in rows)
    cells = [[row.cell(column) for row in rows] for column in range(width)]
    texts = [column for column, name in enumerate(names) if _is_text_name(name)]
    numbers = {
        column: [value for cell in cells[column] if (value := number(cell)) is not None]
        for column in range(width)
    }
    numeric = [column for column in numbers if 2 * len(numbers[column]) >= len(rows)]
    if len(texts) != 2:
        words = [column for column in range(width) if column not in numeric and any(cells[column])]
        texts = sorted(sorted(words, key=lambda column: -sum(map(len, cells[column])))[:2])
    # A column that is named as the score stays the score, so that its bad cells are reported.
    named = [c for c, name in enumerate(names) if SCORE_NAME.fullmatch(name) and c not in texts]
    scores = [column for column in numeric if column not in texts]
    if named:
        exact = [column for column in named if names[column] == "score"]
        scores = exact or [column for column in named if column in scores] or named[:1]
    elif len(scores) + len(texts) < sum(map(any, cells)) or len(scores) > 1:
        scores = [column for column in scores if not is_id(numbers[column])]
    if len(texts) != 2 or not scores:
        raise DataError(
            f"{str(path)!r} has no column that is plainly the score, or lacks two of text. "
            "Give it the header sentence1,sentence2,score."
        )
    if len(scores) > 1:
        raise DataError(
            f"{str(path)!r}: columns {' and '.join(str(column + 1) for column in scores)} could "
            "each be the score. Give it a header row that names only one of them `score`."
        )
    return texts[0], texts[1], scores[0]


def is_id(values: Sequence[float]) -> bool:
    """Whether a column looks like row numbers, ids or years: whole, and distinct or large."""
    distinct = len(set(values)) > 0.8 * len(values)
    return all(value.is_integer() for value in values) and (distinct or max(values) > 100)


def _check_widths(path: Path, header: Row | None, rows: Sequence[Row]) -> None:
    """A delimiter in an unquoted text would shift the cells that follow it."""
    width = len(header.cells) if header else min(len(row.cells) for row in rows if _has_pair(row))
    for row in rows:
        check_width(path, row, width)


def check_width(path: Path, row: Row, width: int) -> None:
    if any(row.cells[width:]):
        raise DataError(
            f"{str(path)!r}, line {row.line}: {len(row.cells)} cells where {width} are "
            "expected. Put quotes around a cell that holds the separator."
        )


def texts_of(path: Path, row: Row, columns: Sequence[int]) -> tuple[str, ...]:
    if not all(texts := tuple(map(row.cell, columns))):
        raise DataError(
            f"{str(path)!r}, line {row.line}: a text is missing. Fill it in, or remove the row."
        )
    return texts


def _pair(path: Path, row: Row, first: int, second: int, score: int) -> Pair:
    one, other = texts_of(path, row, (first, second))
    where = f"{str(path)!r}, line {row.line}"
    if (value := number(row.cell(score))) is None:
        raise DataError(
            f"{where}: the score {row.cell(score)[:40]!r} is not a number. "
            "Correct it, or remove the row."
        )
    return Pair(one, other, value)


def _describe(count: int, columns: Sequence[int], header: Row | None, titles: list[Row]) -> str:
    first, second, score = (column + 1 for column in columns)
    note = f"{count:,} pairs; texts in columns {first} and {second}, scores in column {score}"
    if header:
        note += f"; line {header.line} is the header"
    if titles:
        note += f"; skipped as titles: line {', '.join(str(row.line) for row in titles)}"
    return note
