"""The files that `embed` writes. Each takes a batch at a time, and appears once it is whole."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from embedders.files import writing
from prompt_search.data.streams import TextFile, TextRow, columns_of
from prompt_search.data.tables.rows import in_batches
from prompt_search.data.writing import Field, Vector, beside, writing_table
from prompt_search.models.model import Vectors
from prompt_search.outputs import array_header
from prompt_search.predictors.bm25 import BM25


class Passage(NamedTuple):
    row: int
    """This counts the file's rows from 0."""
    passage: int
    text: str
    source: TextRow


class Batch(NamedTuple):
    first_row: int
    rows: Sequence[TextRow]
    divided: Sequence[Sequence[str]]
    """This has each row's passages, or its whole text alone."""
    vectors: Vectors
    cut_texts: int

    @property
    def passages(self) -> list[Passage]:
        """Say what each vector is of."""
        return [
            Passage(self.first_row + at, number, text, self.rows[at])
            for at, texts in enumerate(self.divided)
            for number, text in enumerate(texts)
        ]


Write = Callable[[Batch], None]
Writer = AbstractContextManager[Write]


def as_array(path: Path, dimensions: int) -> Writer:
    return _npy(path, "<f4", [dimensions], lambda batch: batch.vectors)


def as_rows(path: Path) -> Writer:
    return _npy(path, "<i8", [], lambda batch: [each.row for each in batch.passages])


@contextmanager
def _npy(
    path: Path, kind: str, shape: Sequence[int], values: Callable[[Batch], Any]
) -> Iterator[Write]:
    count = 0

    def write(batch: Batch) -> None:
        nonlocal count
        out.write(np.asarray(values(batch), kind).tobytes())
        count += len(batch.vectors)

    with writing(path) as scratch, scratch.open("wb") as out:
        out.write(array_header(kind, count, *shape))
        yield write
        out.seek(0)
        out.write(array_header(kind, count, *shape))


@contextmanager
def as_parquet(
    path: Path, file: TextFile, places: Sequence[int], dimensions: int, *, in_passages: bool
) -> Iterator[Write]:
    """Write each vector beside some of its row's own columns."""
    added = [Field("embedding", Vector(dimensions))]
    if in_passages:
        added = [Field("row", int), Field("passage", int), Field("passage_text"), *added]

    def write(batch: Batch) -> None:
        *about, rows = zip(*batch.passages, strict=True)
        add_rows([*columns_of(rows, places), *(about if in_passages else []), batch.vectors])

    with writing_table(path, beside([file.fields[at] for at in places], added)) as add_rows:
        yield write


@contextmanager
def as_listing(path: Path, keywords: BM25 | None, names_files: bool) -> Iterator[Write]:
    """Write a line for each vector. The lines wait on disk until each word's rarity is known."""

    def write(batch: Batch) -> None:
        for row, passage, text, source in batch.passages:
            line = {"row": row, "passage": passage, "text": text}
            if names_files:
                line["file"] = source.values[0]
            print(json.dumps(line), file=waiting)

    def lines() -> Iterator[list[dict[str, Any]]]:
        waiting.seek(0)
        return (list(map(json.loads, some)) for some in in_batches(waiting, len))

    with (
        writing(path) as scratch,
        TemporaryFile("w+", encoding="utf-8", dir=scratch.parent) as waiting,
    ):
        yield write
        weigh = keywords.weighing(map(_texts, lines())) if keywords else None
        with scratch.open("w", encoding="utf-8") as out:
            for some in lines():
                for line, sparse in zip(some, weigh(_texts(some)) if weigh else [], strict=False):
                    line["keywords"] = sparse
                out.writelines(f"{json.dumps(line)}\n" for line in some)


def _texts(lines: Sequence[dict[str, Any]]) -> list[str]:
    return [line["text"] for line in lines]
