"""What racing, the bootstrap, a held-out part and the report need of a task."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence, Sized
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from embedders.errors import DataError
from embedders.recipe import Role, digest
from prompt_search.data.copies import Groups, find_groups, wording_of
from prompt_search.data.labelled import Labelled, TrainingExample
from reports import wording
from reports.record import Data, Metric, Mistake

if TYPE_CHECKING:
    from torch import Tensor

Items = NDArray[np.intp]
"""Positions in a task."""
Outputs = NDArray[np.float32]
"""One number for each of some items."""
Floats = NDArray[np.float64]

_FEWEST_ITEMS = 3


class Need(NamedTuple):
    """Texts that are to be embedded."""

    texts: Sequence[str]
    role: Role = "default"
    block: int | None = None
    """Of a pool, whose vectors are kept because other items will meet them too."""
    classified: bool = False
    """Whether the logits of the recipe's classifier are wanted, and not the vectors."""


class Embed(Protocol):
    def __call__(self, need: Need, /) -> "Tensor": ...


class Judge(Protocol):
    """The part of a task that the bootstrap needs."""

    @property
    def groups(self) -> Groups: ...

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats: ...

    def design_effect(self, items: Items, outputs: Outputs) -> float: ...


class Task(ABC):
    """Labelled data with its metric. Racing and the bootstrap need nothing else."""

    data: Data
    family = "pairs"
    """The bundled instructions of this group suit it."""
    _labelled: Labelled
    first_rung = 32
    """The fewest items on which it is worth comparing two candidates."""

    @abstractmethod
    def texts(self, items: Items) -> list[str]:
        """The items' own, without any pool's."""

    @abstractmethod
    def outputs(self, items: Items, embed: Embed) -> Outputs:
        """One number an item. It is NaN if a vector is zero or not finite."""

    @abstractmethod
    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        """The score ×100 for each row of `weights`, which says how often each item counts.

        It is 0 where the metric is undefined.
        """

    @abstractmethod
    def mistakes(self, outputs: Outputs, count: int) -> list[Mistake]:
        """The worst cases, given the outputs of all items."""

    @abstractmethod
    def identities(self) -> list[str]:
        """For each item. Equal ones are the same pair or query, and are never parted."""

    @abstractmethod
    def subset(self, items: Items, hiding: Items | None = None) -> Self:
        """`hiding` has items that are held out, whose labels must not show in a pool."""

    @abstractmethod
    def examples(self, items: Items) -> Iterable[TrainingExample]:
        """What these items teach a model in training."""

    @abstractmethod
    def alike(self, items: Items) -> list[tuple[str, str]]:
        """Texts that should be close together, of those that these items need."""

    def needs(self, items: Items) -> list[Need]:
        """All that `outputs` will ask for."""
        return [Need(self.texts(items))]

    def wordings(self) -> list[str]:
        """Give each item's words, by which its near copies are found."""
        return list(map(wording_of, self.texts(all_items(self))))

    @property
    def is_named(self) -> bool:
        """Whether this is a public data set, which is used as it is to compare with papers."""
        return self._labelled.understood is None

    @cached_property
    def groups(self) -> Groups:
        """A number for each item. Copies and near copies share one, and count as one item."""
        if self.is_named:
            return all_items(self)
        identities = self.identities()
        wordings = dict(sorted(zip(identities, self.wordings(), strict=True)))
        return find_groups([wordings[identity] for identity in identities])

    def design_effect(self, items: Items, outputs: Outputs) -> float:
        """Say how many times larger the score's variance is than independent items would give."""
        return 1.0

    def counting_copies(self) -> Self:
        """Note in `data` how many items are copies."""
        copies = self.data.items - len(np.unique(self.groups))
        self.data = self.data.model_copy(update={"copies": copies})
        return self

    def without_copies_to_find(self) -> Self:
        """Give the task in which no item can find its own near copy in the pool."""
        return self

    def strata(self) -> list[str]:
        """For each item. A held-out part gets its share of each kind."""
        return [""] * self.data.items

    def shuffled(self, rng: np.random.Generator) -> Items:
        """All the items, in the order in which a race is to see them."""
        return rng.permutation(self.data.items)

    def for_racing(self, seed: int) -> Self:
        """With a smaller pool, if it has a large one."""
        return self

    def against(self, known: "Task") -> Self:
        """As a test of what was chosen on `known`, whose pool it then meets."""
        return self

    def for_classifier(self, labels: Sequence[str]) -> "Task":
        """As a test of a classifier with these labels, if its items are labelled texts."""
        return self

    def is_varied(self, outputs: Outputs) -> bool:
        """False for outputs that have no score."""
        return True

    def comparable(self, outputs: Outputs) -> Outputs:
        """All items' outputs with their score unchanged, in a form to mix with another recipe's."""
        return outputs

    @property
    def parts(self) -> Sequence[tuple["Task", slice]]:
        """Of several data sets, each one's task and its items."""
        return []

    @property
    def has_documents(self) -> bool:
        return any(need.role == "document" for need in self.needs(np.arange(0)))

    def shared(self, other: "Task") -> NDArray[np.bool_]:
        """Which of these items `other` has too."""
        if self.is_named or other.is_named:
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


def mean(values: NDArray[np.generic], weights: Floats) -> Floats:
    """×100, for each row of `weights`."""
    scores: Floats = 100 * (weights @ values.astype(float)) / np.maximum(weights.sum(1), 1)
    return scores


def units(vectors: "Tensor") -> "Tensor":
    """A zero vector gives NaN, where torch's `normalize` would hide it."""
    scaled: Tensor = vectors / vectors.norm(dim=1, keepdim=True)
    return scaled


def cosines(one: "Tensor", other: "Tensor") -> Outputs:
    """Row by row, in the form that gives equal texts exactly 1: rounding must not rank them."""
    values: Outputs = (1 - (units(one) - units(other)).square().sum(1) / 2).cpu().numpy()
    return values
