"""What racing, the bootstrap, a held-out part and the report need of a task."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence, Sized
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from embedders.errors import DataError
from embedders.recipe import digest
from prompt_search.data.copies import Groups, find_groups, wording_of
from prompt_search.data.labelled import Labelled, TrainingExample
from prompt_search.tasks.vectors import Embed, EmbedRequest, Vectors
from reports import wording
from reports.record import Answer, Data, Metric, Place

if TYPE_CHECKING:
    from torch import Tensor

Items = NDArray[np.intp]
"""Items are positions in a task."""
Outputs = NDArray[np.float32]
"""Outputs have one number for each of some items."""
Floats = NDArray[np.float64]

_FEWEST_ITEMS = 3


class Case(NamedTuple):
    """What became of one item."""

    is_right: bool
    texts: list[str]
    wanted: str
    found: str
    kind: str
    """This names the kind of error that it is, if it is one."""
    badness: float = 0
    """The errors of a kind are listed by this, the highest first."""
    lacks_answer: bool = False
    """If true, its output does not tell what the system answered."""


class Task(ABC):
    """A task is labelled data with its metric. Racing and the bootstrap need nothing else."""

    data: Data
    family = "pairs"
    """The bundled instructions of this group suit it."""
    gives: Answer | None = None
    """A model that is saved for it gives these, beside its vectors."""
    _labelled: Labelled
    first_rung = 32
    """This is the fewest items on which it is worth comparing two candidates."""
    items_at_once = 20_000
    """Scoring no more together bounds the vectors in memory."""
    has_linear_outputs = False
    """If true, mixing two similarities mixes their outputs in the same way."""
    what_is_right = ""
    """This sentence says when `cases` counts an item as right."""

    @abstractmethod
    def texts(self, items: Items) -> list[str]:
        """Return the items' own texts, without those of any pool."""

    @abstractmethod
    def outputs(self, items: Items, embed: Embed) -> Outputs:
        """Return one number for each item. It is NaN if a vector is zero or not finite."""

    @abstractmethod
    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        """Return the score ×100 for each row of `weights`, which says how often each item counts.

        It is 0 where the metric is undefined.
        """

    @abstractmethod
    def identities(self) -> list[str]:
        """Return a key for each item. Equal keys are one pair or query, and are never parted."""

    @abstractmethod
    def subset(self, items: Items, hiding: Items | None = None) -> Self:
        """Return the task of only these items.

        `hiding` has items that are held out, whose labels must not show in a pool.
        """

    def examples(self, items: Items) -> Iterable[TrainingExample]:
        """Return the training examples that these items make."""
        return []

    def alike(self, items: Items) -> list[tuple[str, str]]:
        """Return pairs of texts that should be close together, of those that these items need."""
        return []

    def cases(self, outputs: Outputs, threshold: float | None = None) -> list[Case]:
        """Judge each item, given the outputs of all. Without this, a report shows no errors.

        `threshold` is the similarity from which a saved system calls a pair a duplicate.
        """
        return []

    def found_instead(self, items: Items, embed: Embed) -> list[str]:
        """Give the best-ranked wrong document of each of some queries."""
        raise NotImplementedError

    def places(self) -> list[Place]:
        """Say where each item stands in the user's file. One that is repeated has several rows."""
        numbers = defaultdict(list)
        for row, number in zip(*self._labelled.origins, strict=True):
            numbers[self._item_of(row)].append(number)
        about = self._labelled.understood
        file = about.file if about else self._labelled.name
        keys = map(self._item_of, self._item_rows())
        return [Place(file=file, rows=sorted(set(numbers[key]))) for key in keys]

    def _item_rows(self) -> Sequence[Any]:
        """Give a row of each item."""
        return self._labelled.rows

    def _item_of(self, row: Any) -> Hashable:
        """Give a key that the rows of one item share."""
        return tuple(row)

    def known_labels(self) -> tuple[list[str], list[list[str]]]:
        """Give the texts that a predictor may learn from, and each one's labels."""
        return [], []

    def answering(self, items: Items, label_sets: Sequence[Sequence[str]]) -> Outputs:
        """Give the outputs of answering some labelled texts with these labels."""
        raise NotImplementedError

    def matches(self) -> NDArray[np.bool_]:
        """Mark the items that are duplicates, if the items are pairs with a yes or a no."""
        raise NotImplementedError

    @property
    def as_predicted(self) -> Data:
        """Describe it as a test of `predict`, where that is another metric than its own."""
        return self.data

    def requests(self, items: Items) -> list[EmbedRequest]:
        """Return all that `outputs` will ask to have embedded."""
        return [EmbedRequest(self.texts(items))]

    def searched_texts(self) -> list[str]:
        """Give the texts in which a word's rarity is counted: the pool's, or else its own."""
        pool = [text for request in self.requests(np.arange(0)) for text in request.texts]
        return pool or self.texts(all_items(self))

    def wordings(self) -> list[str]:
        """Give each item's words, by which its near copies are found."""
        return list(map(wording_of, self.texts(all_items(self))))

    @property
    def is_public(self) -> bool:
        """Return whether this is a public data set, which is used as it is, as in papers."""
        return self._labelled.understood is None

    @cached_property
    def groups(self) -> Groups:
        """Number the items. Copies and near copies share a number, and count as one item."""
        if self.is_public:
            return all_items(self)
        identities = self.identities()
        wordings = dict(sorted(zip(identities, self.wordings(), strict=True)))
        return find_groups([wordings[identity] for identity in identities])

    def design_effect(self, items: Items, outputs: Outputs) -> float:
        """Say how many times larger the score's variance is than independent items would give."""
        return 1.0

    def label_sets(self) -> list[list[str]]:
        """Give each item's labels, if the items are labelled texts."""
        return []

    def classes(self) -> dict[str, frozenset[str]]:
        """Give the classes of the texts of `examples`, if it is known which texts do not match."""
        labelled = zip(self.texts(all_items(self)), self.label_sets(), strict=False)
        return {text: frozenset(labels) for text, labels in labelled}

    def groups_to_fit(self) -> Groups:
        """Number the items, so that those which give each other's labels away share a fold."""
        return self.groups

    def folds_to_fit(self, count: int) -> Items:
        """Give each item's fold, for cross-fitting."""
        return self.groups_to_fit() % count

    def counting_copies(self) -> Self:
        """Note in `data` how many items are copies."""
        copies = self.data.items - len(np.unique(self.groups))
        self.data = self.data.model_copy(update={"copies": copies})
        return self

    def without_copies_to_find(self) -> Self:
        """Give the task in which no item can find its own near copy in the pool."""
        return self

    def strata(self) -> list[str]:
        """Return each item's stratum. A held-out part gets its share of every stratum."""
        return [""] * self.data.items

    def shuffled(self, rng: np.random.Generator) -> Items:
        """Return all the items, in the order in which a race is to see them."""
        return rng.permutation(self.data.items)

    def for_racing(self, seed: int) -> Self:
        """Return the task to race on, which has a smaller pool if this one's is large."""
        return self

    def against(self, known: "Task") -> Self:
        """Return this task as a test of what was chosen on `known`, whose pool it then meets."""
        return self

    def for_classifier(self, labels: Sequence[str]) -> "Task":
        """Return this task as a test of a classifier, if its items are labelled texts."""
        return self

    def for_predictor(self, labels: Sequence[str]) -> Self | None:
        """Return it with its labels spelled as a predictor's, or None if it has none of those."""
        return self

    def is_varied(self, outputs: Outputs) -> bool:
        """Return False for outputs that vary too little to have a score."""
        return True

    def comparable(self, outputs: Outputs) -> Outputs:
        """Put all items' outputs in a form to mix with another recipe's, with the same score."""
        return outputs

    @property
    def parts(self) -> Sequence[tuple["Task", slice]]:
        """Return the task and the items of each data set, if this is made of several."""
        return []

    @property
    def has_documents(self) -> bool:
        return any(request.role == "document" for request in self.requests(np.arange(0)))

    def shared(self, other: "Task") -> NDArray[np.bool_]:
        """Mark the items that `other` has too."""
        if self.is_public or other.is_public:
            ours, theirs = self.identities(), set(other.identities())
        else:
            ours, theirs = self.wordings(), set(other.wordings())
        return np.array([item in theirs for item in ours])

    def noting(self, note: str, **changes: Any) -> Self:
        """Add a note to `data`, which counts as a caveat unless `changes` say otherwise."""
        note = f"{self.data.note} {note}".strip()
        changes = {"note": note, "has_caveat": bool(note)} | changes
        self.data = self.data.model_copy(update=changes)
        return self


def describe(
    labelled: Labelled, metric: str, about: Metric, items: int, content: object, pool: Sized = ()
) -> Data:
    """Describe a task's data. `content` is all that the outputs depend on."""
    data = Data(
        name=labelled.name,
        source=labelled.source,
        metric=metric,
        about_metric=about,
        is_own=labelled.understood is not None,
        items=items,
        fingerprint=digest(content),
        pool=len(pool),
    )
    if items < _FEWEST_ITEMS:
        raise DataError(
            f"{data.name!r} has too few {wording.unit(data)} to score: {items}. "
            f"Give at least {_FEWEST_ITEMS}, and hundreds to tell templates apart."
        )
    return data


def all_items(task: Task) -> Items:
    return np.arange(task.data.items)


def only(task: Task, items: Items) -> Task:
    """Give the task of some items, in whose pool the others' labels do not show."""
    return task.subset(items, np.setdiff1d(all_items(task), items))


def mean(values: NDArray[np.generic], weights: Floats) -> Floats:
    """Return the weighted mean ×100, for each row of `weights`."""
    scores: Floats = 100 * (weights @ values.astype(float)) / np.maximum(weights.sum(1), 1)
    return scores


def cosines(one: "Tensor | Vectors", other: "Tensor | Vectors") -> Outputs:
    """Return each row's cosine."""
    return Vectors.of(one).beside(Vectors.of(other))
