"""A table as examples to train on: texts, pairs, triplets, NLI rows or scored pairs."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from embedders.errors import DataError
from prompt_search.data import names
from prompt_search.data.columns import NLI_LABELS, Column, find_texts
from prompt_search.data.labelled import labelled_from
from prompt_search.data.layout import ROLES, measure_of
from prompt_search.data.rows import Row
from prompt_search.data.table import Table, is_table, read_table
from prompt_search.data.text import read_lines
from reports.record import Understood

_NO_LABEL = ("-", "-1")  # where the annotators did not agree


class Example(NamedTuple):
    texts: tuple[str, ...]
    score: float | None = None
    label: str | None = None


def read_related(path: Path, encoding: str) -> tuple[Iterable[Example], Understood | None]:
    """The examples, and what was understood of a table. A text file is read as it is used."""
    if not is_table(path) and not _has_tabbed_header(path, encoding):
        return (Example((line,)) for line in read_lines(path, encoding)), None
    return related_from(read_table(path, encoding))


def related_from(table: Table) -> tuple[Iterable[Example], Understood | None]:
    if not table.rows:
        return [], None
    if not 1 <= len(columns := find_texts(table.columns)) <= 3:
        raise DataError(
            f"{str(table.path)!r} has {len(columns) or 'no'} columns of text. Give it a header "
            "that names those to train on: text; or anchor, positive and perhaps negative."
        )
    if len(columns) == 1:
        texts = [Example(table.cells(row, columns)) for row in table.rows]
        return texts, table.understood("texts", {"text": columns[0]}, len(texts))
    label = next((c for c in table.columns if _is_nli_label(c, columns)), None)
    if label is None and len(columns) == 2 and (task := measure_of(table)):
        scored = labelled_from(table, task)
        return [Example(pair[:2], pair.score) for pair in scored.rows], scored.understood
    rows = [table.texts(row, columns) for row in table.rows]
    roles = dict(zip(ROLES["triplets"], columns, strict=False))
    if label is None:
        kind = "triplets" if columns[2:] else "pairs"
        return map(Example, rows), table.understood(kind, roles, len(rows))
    examples = _from_nli(rows, [_nli_label(table, row, label) for row in table.rows])
    table.notes.append(
        f"They make {len(examples):,} examples: neutral rows and unmatched premises are left out."
    )
    return examples, table.understood("NLI", roles | {"label": label}, len(rows))


def _has_tabbed_header(path: Path, encoding: str) -> bool:
    """SNLI's and MultiNLI's tables end in .txt."""
    first = "".join(islice(read_lines(path, encoding), 1))
    return sum(map(names.is_known, first.split("\t"))) > 1


def _is_nli_label(column: Column, texts: Sequence[Column]) -> bool:
    return column.is_nli or (column.name == "label" and texts[0].name == "premise")


def _nli_label(table: Table, row: Row, column: Column) -> str:
    """The Hugging Face Hub's NLI sets number their labels from 0."""
    if (label := row.cell(column.place).lower()) in ("0", "1", "2"):
        return NLI_LABELS[int(label)]
    if label not in (*NLI_LABELS, *_NO_LABEL):
        raise table.error(
            row,
            f"{label[:40]!r} is not an NLI label. Write {', '.join(NLI_LABELS)}, or - for none.",
        )
    return label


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
