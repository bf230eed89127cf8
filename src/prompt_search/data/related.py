"""A table as examples to train on: texts, pairs, triplets, NLI rows or scored pairs."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from embedders.errors import DataError
from prompt_search.data import pairs
from prompt_search.data.corpus import COLUMN_NAME, read_body
from prompt_search.data.table import TABLES, Row
from prompt_search.data.text import read_lines

_SAMPLE = 1000
# Which of an example's texts a column holds, by its name. Equals go by their names: sent0, sent1.
_ANCHOR, _POSITIVE, _NEGATIVE = 0, 1, 2
_ROLES = {
    _ANCHOR: re.compile(r"anchor|query|question|premise"),
    _POSITIVE: re.compile(
        rf"pos(itive)?|answer|passage|document|hypothesis|text|sentence|{pairs.TEXT_NAME.pattern}"
    ),
    _NEGATIVE: re.compile(r"(hard[ _-]?)?neg(ative)?"),
}
_NLI_LABELS = ("entailment", "neutral", "contradiction")
_NO_LABEL = ("-", "-1")  # where the annotators did not agree


class Example(NamedTuple):
    texts: tuple[str, ...]
    score: float | None = None


def read_related(path: Path, encoding: str) -> tuple[Iterable[Example], str]:
    """The examples, and what was understood of the file. A text file is read as it is used."""
    if path.suffix.lower() not in TABLES and not _has_tabbed_header(path, encoding):
        return (Example((line,)) for line in read_lines(path, encoding)), "a text a line"
    if not (rows := read_body(path, encoding)):
        return [], "no rows"
    names = [cell.lower() for cell in rows[0].cells]
    columns = _text_columns(names, rows[1 : _SAMPLE + 1] or rows)
    if not 1 <= len(columns) <= 3:
        raise DataError(
            f"{str(path)!r} has {len(columns) or 'no'} columns of text. Give it a header that "
            "names those to train on: text; or anchor, positive and perhaps negative."
        )
    has_header = all(COLUMN_NAME.fullmatch(rows[0].cell(column)) for column in columns)
    where = f"column{'s' * (len(columns) > 1)} {', '.join(str(c + 1) for c in columns)}"
    where += f"; line {rows[0].line} is the header" * has_header
    where += f"; nothing above line {rows[0].line} is read" * (rows[0].line > 1)
    names, rows = (names, rows[1:]) if has_header else ([], rows)
    if len(columns) == 1:
        return (Example((row.cell(columns[0]),)) for row in rows), f"texts in {where}"
    others = [c for c in range(len(names or rows[0].cells)) if c not in columns]
    _refuse_verdicts(path, others, rows)
    label = next((c for c in others if _is_nli_label(c, names, rows[:_SAMPLE])), None)
    if label is None and len(columns) == 2 and any(_is_score(c, names, rows) for c in others):
        scored = pairs.read_pairs(path, encoding)
        return [Example(pair[:2], pair.score) for pair in scored.rows], scored.note
    texts = [_texts(path, row, columns, len(columns) + len(others)) for row in rows]
    if label is None:
        roles = "anchors, positives and hard negatives" if columns[2:] else "anchors and positives"
        return map(Example, texts), f"{roles} in {where}"
    examples = _from_nli(texts, [_nli_label(path, row, label) for row in rows])
    note = f"{len(rows):,} NLI rows, labelled in column {label + 1}, make {len(examples):,}"
    return examples, f"{note} examples; neutral rows and unmatched premises are left out"


def _has_tabbed_header(path: Path, encoding: str) -> bool:
    """SNLI's and MultiNLI's tables end in .txt."""
    first = "".join(islice(read_lines(path, encoding), 1))
    return sum(_role(name) is not None for name in first.lower().split("\t")) > 1


def _role(name: str) -> int | None:
    return next((role for role, pattern in _ROLES.items() if pattern.fullmatch(name)), None)


def _text_columns(names: Sequence[str], rows: Sequence[Row]) -> list[int]:
    """By name where two or more have one. Otherwise those with varied phrases in them."""
    roles = {c: role for c, name in enumerate(names) if (role := _role(name)) is not None}
    if len(roles) > 1:
        return sorted(roles, key=lambda column: (roles[column], names[column]))

    def is_text(column: int) -> bool:
        cells = [row.cell(column) for row in rows]
        worded = (cell for cell in cells if any(map(str.isalpha, cell)))
        phrases = sum(" " in cell or not cell.isascii() for cell in worded)
        return 2 * phrases > len(cells) and 5 * len(set(cells)) > len(cells)

    return [c for c in range(len(names)) if c in roles or len(names) == 1 or is_text(c)]


def _is_score(column: int, names: Sequence[str], rows: Sequence[Row]) -> bool:
    if names and pairs.SCORE_NAME.fullmatch(names[column]):
        return True
    values = [pairs.number(row.cell(column)) for row in rows[:_SAMPLE]]
    numbers = [value for value in values if value is not None]
    vouched = {"positive", "pos", "answer"}.intersection(names)
    return not vouched and 2 * len(numbers) > len(values) and not pairs.is_id(numbers)


def _is_nli_label(column: int, names: Sequence[str], rows: Sequence[Row]) -> bool:
    if "premise" in names and names[column] == "label":
        return True
    return 2 * sum(row.cell(column).lower() in _NLI_LABELS for row in rows) > len(rows)


def _nli_label(path: Path, row: Row, column: int) -> str:
    """The Hugging Face Hub's NLI sets number their labels from 0."""
    if (label := row.cell(column).lower()) in ("0", "1", "2"):
        return _NLI_LABELS[int(label)]
    if label not in (*_NLI_LABELS, *_NO_LABEL):
        raise DataError(
            f"{str(path)!r}, line {row.line}: {row.cell(column)[:40]!r} is not an NLI label. "
            f"Write {', '.join(_NLI_LABELS)}, or - for none."
        )
    return label


def _refuse_verdicts(path: Path, columns: Iterable[int], rows: Sequence[Row]) -> None:
    """Pairs that are marked as unlike must not pass for positives."""
    for column in columns:
        if {row.cell(column).lower() for row in rows} in ({"yes", "no"}, {"true", "false"}):
            raise DataError(
                f"{str(path)!r}: column {column + 1} says which pairs are alike. Write it as "
                "1 and 0, or keep only the pairs that are alike."
            )


def _texts(path: Path, row: Row, columns: Sequence[int], width: int) -> tuple[str, ...]:
    pairs.check_width(path, row, width)
    return pairs.texts_of(path, row, columns)


def _from_nli(texts: Sequence[tuple[str, ...]], labels: Sequence[str]) -> list[Example]:
    """Each entailment, with a contradiction of its premise if the file has contradictions."""
    said: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for (premise, hypothesis, *_), label in zip(texts, labels, strict=True):
        said[label][premise].append(hypothesis)
    entailed, contradicted = said["entailment"], said["contradiction"]
    if not contradicted:
        return [Example((premise, text)) for premise in entailed for text in entailed[premise]]
    return [
        Example((premise, *two))
        for premise in entailed
        for two in zip(entailed[premise], cycle(contradicted[premise]))
    ]
