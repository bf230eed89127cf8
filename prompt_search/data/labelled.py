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


@dataclass(frozen=True)
class Labelled:
    name: str
    source: str
    """Where the rows came from, and whose labels they are."""
    rows: Sequence[Any]
    """A `Pair` for similarity and duplicates, and for a query, its answer and how relevant that
    is. Else an anchor, a positive and a negative; or a text and its label."""
    task: TaskName = "similarity"
    documents: Sequence[str] = ()
    """What a query is to be searched for in, beyond the rows' own answers."""
    understood: Understood | None = None
    negatives: Sequence[Pair] = ()
    """Queries with the documents that were judged not to answer them."""
    own_documents: Mapping[str, str] = field(default_factory=dict)
    """For a query that is itself among the documents, that document, which it may not find."""
    splits: Sequence[str] = ()
    """All that its file or folder has, if that has splits of its own."""
    warnings: Sequence[str] = ()


class TrainingExample(NamedTuple):
    texts: tuple[str, ...]
    score: float | None = None
    label: str | None = None
