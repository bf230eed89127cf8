"""Labelled data, as every reader gives it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from prompt_search.settings.values import TaskName
from reports.record import Understood

NOT_RELEVANT = "judged not relevant"
POOL_NOTE = "What is not relevant stays among the documents to search in."


class Pair(NamedTuple):
    first: str
    second: str
    score: float


class Origins(NamedTuple):
    """All the rows that were read, and the number that a spreadsheet shows beside each."""

    rows: Sequence[Any] = ()
    numbers: Sequence[int] = ()


@dataclass(frozen=True)
class Labelled:
    name: str
    source: str
    """This says where the rows came from, and whose labels they are."""
    rows: Sequence[Any]
    """The form of a row depends on the task.

    It is a `Pair` for similarity and duplicates, and for a query, its answer and how relevant that
    is. Otherwise it is an anchor, a positive and a negative; or a text and its label.
    """
    task: TaskName = "similarity"
    documents: Sequence[str] = ()
    """A query is searched for in these, as well as in the rows' own answers."""
    understood: Understood | None = None
    negatives: Sequence[Pair] = ()
    """These pair a query with a document that was judged not to answer it."""
    own_documents: Mapping[str, str] = field(default_factory=dict)
    """This maps a query that is also a document to that document, which it may not find."""
    splits: Sequence[str] = ()
    """These are all the splits of the file or folder, if it has its own."""
    warnings: Sequence[str] = ()
    origins: Origins = field(default=Origins(), compare=False, repr=False)
    """This stays whole when `rows` is cut down to a part of the file."""


class TrainingExample(NamedTuple):
    texts: tuple[str, ...]
    score: float | None = None
    label: str | None = None
