"""JSON, JSON Lines and YAML files as rows of cells."""

import json
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from embedders.errors import DataError
from prompt_search.data.tables import parts
from prompt_search.data.tables.memory import Costs
from prompt_search.data.tables.records import NO_RECORD, sheet_of, sheets_of
from prompt_search.data.tables.rows import Sheet, Sheets, TableRequest, check_size, in_batches
from prompt_search.data.tables.shapes.examples import holds_examples
from prompt_search.data.tables.splits import choose_split
from prompt_search.data.tables.text import read_document, read_lines
from prompt_search.data.tables.tools import ShapeError

_DECODER = json.JSONDecoder(parse_int=str)
_LONGEST_NUMBER = 100  # digits
_WITH_NUMBERS = json.JSONDecoder(
    parse_int=lambda digits: int(digits) if len(digits) <= _LONGEST_NUMBER else digits
)
"""This is for rows that are written out again."""
_YAML_COSTS = Costs(byte=8, row=0, cell=1000)  # its parser keeps a node for each value
_KEYS_NAMED = 20


def read_json(path: Path, request: TableRequest) -> Sheet:
    """Read one JSON value, or one on each line, whichever ending the file's name has."""
    text = read_document(path, request.encoding)
    decoder = _WITH_NUMBERS if request.row_for_row else _DECODER
    try:
        document = decode_json(path, text, 0, decoder)
    except DataError as error:
        check_size(path, rows=text.count("\n"))
        lines = text.removesuffix("\n").split("\n")
        if isinstance(error.__cause__, json.JSONDecodeError) and _spans_lines(lines):
            raise
        records = [
            decode_json(path, line, above, decoder) if line.strip() else NO_RECORD
            for above, line in enumerate(lines)
        ]
        return sheet_of(path, "line", records, keeps_values=request.row_for_row)
    return _sheet_of_document(path, document, request)


def stream_json_lines(path: Path, request: TableRequest) -> Sheets | None:
    """Give None if the file is one JSON value after all."""
    top = list(islice(filter(str.strip, read_lines(path, request.encoding)), 2))
    if len(top) < 2 or _spans_lines(top):
        return None

    def batches() -> Iterator[list[Any]]:
        numbered = enumerate(read_lines(path, request.encoding))
        for lines in in_batches(numbered, lambda each: len(each[1])):
            yield [
                decode_json(path, line, above, _WITH_NUMBERS) if line.strip() else NO_RECORD
                for above, line in lines
            ]

    return lambda: sheets_of(path, "line", batches())


def decode_json(
    path: Path, text: str, lines_above: int = 0, decoder: json.JSONDecoder = _DECODER
) -> Any:
    try:
        return decoder.decode(text)
    except (json.JSONDecodeError, RecursionError) as error:
        line = lines_above + getattr(error, "lineno", 1)
        cause = getattr(error, "msg", "it is nested too deeply")
        fault = f"not valid JSON ({cause}). Correct it."
        raise DataError(f"{str(path)!r}, line {line}: {fault}") from error


def read_yaml(path: Path, request: TableRequest) -> Sheet:
    import yaml

    text = read_document(path, request.encoding, _YAML_COSTS)
    try:
        # This loader builds only strings, lists and dicts, so an intent `no` does not become False.
        document = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())[:200]
        raise DataError(f"{str(path)!r} is not valid YAML: {cause}. Correct it.") from error
    return _sheet_of_document(path, document, request)


def _sheet_of_document(path: Path, document: Any, request: TableRequest) -> Sheet:
    tables = parts.find_parts(document)
    splits = _splits(tables)
    key = _choose_key(path, tables, splits, request)
    try:
        converted = parts.convert(tables[key], request.columns)
    except ShapeError as error:
        raise DataError(f"{str(path)!r}: {error}.") from error
    if converted.documents and request.row_for_row:
        raise DataError(
            f"{str(path)!r} holds both queries and documents, and has no rows to give a vector "
            "each. Give a table or a list of the texts."
        )
    sheet = sheet_of(path, "row", converted.records, keeps_values=request.row_for_row)
    sheet.documents = [text for text in converted.documents if text]
    if converted.note:
        sheet.notes.append(converted.note)
    if len(tables) > 1:
        sheet.splits = list(splits)
        sheet.split = next((split for split in splits if splits[split] == key), key)
        sheet.notes.append(
            f"Of its keys {_listed(tables)}, this is {key!r}. For another, write {path}:KEY."
        )
    elif request.part:
        sheet.split = key
    return sheet


def _splits(tables: dict[str, Any]) -> dict[str, str]:
    """Return the key of each split. Where two keys name one split, the first has it."""
    splits: dict[str, str] = {}
    for key in tables:
        split = parts.split_of(key)
        if split:
            splits.setdefault(split, key)
    return splits


def _choose_key(
    path: Path, tables: dict[str, Any], splits: dict[str, str], request: TableRequest
) -> str:
    if request.part and list(tables) != [""]:
        key = splits.get(request.part, request.part)
        if key not in tables:
            raise DataError(
                f"{str(path)!r} has no rows under {request.part!r}. Give one of: {_listed(tables)}."
            )
        return key
    if request.row_for_row and splits and len(tables) > 1:
        raise DataError(
            f"{str(path)!r} has rows under each of the keys {_listed(tables)}. Name one, as in "
            f"{path}:{next(iter(splits.values()))}."
        )
    if splits:
        return splits[choose_split(request.split, splits)]
    if len(tables) == 1:
        return next(iter(tables))
    keys = [key for key in tables if holds_examples(tables[key])] or list(tables)
    return max(keys, key=lambda key: (isinstance(tables[key], list), len(tables[key])))


def _listed(tables: dict[str, Any]) -> str:
    return ", ".join(map(repr, list(tables)[:_KEYS_NAMED]))


def _spans_lines(lines: Iterable[str]) -> bool:
    """Return whether the first value goes on past its line, as in an indented file."""
    return next(filter(None, map(str.strip, lines)), "").endswith(("[", "{", ","))
