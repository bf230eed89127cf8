"""Labelled texts, judged by how often a recipe's own classifier gives their label."""

import logging
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Self, cast

import numpy as np

from embedders.errors import DataError
from prompt_search.data.corpus import identity
from prompt_search.data.labelled import Labelled, TrainingExample
from prompt_search.data.layout.labels import BETWEEN
from prompt_search.data.tables.names import label_key
from prompt_search.tasks.protocol import Case, Floats, Items, Outputs, Task, describe, mean
from prompt_search.tasks.vectors import Embed, EmbedRequest
from reports.record import Answer, Metric

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger("prompt_search")

Row = tuple[str, str]
"""A row is a text and its label."""

MISCLASSIFIED = "misclassified"
_NAMED = 5
_METRIC = Metric(
    name="accuracy",
    unit="texts",
    columns=("Text", "Its label", "The classifier's"),
    counts_cases=True,
)


class LabelledTexts(Task):
    family = "classification"
    gives: Answer = "labels"

    def __init__(self, labelled: Labelled) -> None:
        self._labelled, self._rows = labelled, distinct_rows(labelled.rows)

    def texts(self, items: Items) -> list[str]:
        return [self._rows[item][0] for item in items]

    def identities(self) -> list[str]:
        return [identity(text) for text, _ in self._rows]

    def strata(self) -> list[str]:
        return [label for _, label in self._rows]

    def folds_to_fit(self, count: int) -> Items:
        """Deal each label's texts out in turn, so that no order of the file empties a class."""
        _, firsts = np.unique(self.groups, return_index=True)
        order = np.argsort(np.array(self.strata())[firsts], kind="stable")
        folds: Items = np.argsort(order)[self.groups] % count
        return folds

    def _item_rows(self) -> Sequence[Row]:
        return self._rows

    def _item_of(self, row: Row) -> Hashable:
        """A test file's labels may have been spelled anew since they were read."""
        text, label = row
        return identity(text), frozenset(map(label_key, label.split(BETWEEN)))


class ClassifierTask(LabelledTexts):
    what_is_right = "A text is right when the classifier gives its label."

    def __init__(self, labelled: Labelled, labels: Sequence[str] = ()) -> None:
        """`labels` are the classifier's, in order. A text with another label is always wrong."""
        super().__init__(labelled)
        self._labels = labels
        self.data = describe(
            labelled, "label_accuracy", _METRIC, len(self._rows), [self._rows, list(labels)]
        )
        numbers = {label: number for number, label in enumerate(labels)}
        self._wanted = np.array([numbers.get(label, -1) for _, label in self._rows])

    def for_classifier(self, labels: Sequence[str]) -> Task:
        check_known(self.data.name, [label for _, label in self._rows], labels)
        kept = self.data.model_dump(include={"note", "name", "split", "has_caveat"})
        return type(self)(self._labelled, labels).noting(**kept)

    def requests(self, items: Items) -> list[EmbedRequest]:
        return [EmbedRequest(self.texts(items), classified=True)]

    def outputs(self, items: Items, embed: Embed) -> Outputs:
        """Return the number of the label that the classifier gives to each text."""
        logits = cast("Tensor", embed(*self.requests(items))).cpu().numpy()
        return np.where(np.isfinite(logits).all(1), logits.argmax(1), np.nan).astype(np.float32)

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        return mean(self._wanted[items] == outputs, weights)

    def cases(self, outputs: Outputs, threshold: float | None = None) -> list[Case]:
        cases = []
        for (text, label), number in zip(self._rows, outputs.astype(int), strict=True):
            is_known = number >= 0
            given = self._labels[number] if is_known else "another label"
            case = Case(label == given, [text], label, given, MISCLASSIFIED)
            cases.append(case._replace(lacks_answer=not is_known))
        return cases

    def subset(self, items: Items, hiding: Items | None = None) -> Self:
        return type(self)(
            replace(self._labelled, rows=[self._rows[i] for i in items]), self._labels
        )

    def examples(self, items: Items) -> Iterable[TrainingExample]:
        return (TrainingExample(self._rows[item][:1], label=self._rows[item][1]) for item in items)

    def alike(self, items: Items) -> list[tuple[str, str]]:
        groups = by_label(self._rows[item] for item in items).values()
        return [(texts[0], other) for texts in groups for other in texts[1:]]

    def known_labels(self) -> tuple[list[str], list[list[str]]]:
        return [text for text, _ in self._rows], [[label] for _, label in self._rows]

    def answering(self, items: Items, label_sets: Sequence[Sequence[str]]) -> Outputs:
        """A label that the classifier lacks gets a number that no text has."""
        numbers = {label: number for number, label in enumerate(self._labels)}
        return np.array([numbers.get(label, -2) for [label] in label_sets], np.float32)


def distinct_rows(rows: Iterable[Row]) -> list[Row]:
    distinct: dict[Row, Row] = {}
    for text, label in rows:
        distinct.setdefault((identity(text), label), (text, label))
    return list(distinct.values())


def by_label(rows: Iterable[Row]) -> dict[str, list[str]]:
    texts: dict[str, list[str]] = {}
    for text, label in rows:
        texts.setdefault(label, []).append(text)
    return texts


def check_classes(name: str, labels: Sequence[str]) -> None:
    """Refuse training labels with too few classes or examples, and warn of a class of one."""
    sizes = Counter(labels)
    if len(sizes) == 1:
        raise DataError(
            f"{name!r} has a single class: every text has the label {labels[0]!r}. A classifier "
            "needs texts of two labels or more."
        )
    if sum(size >= 3 for size in sizes.values()) < 2:
        fewest = min(sizes, key=sizes.__getitem__, default="")
        raise DataError(
            f"{name!r} has too few examples of each class: {fewest!r} has {sizes[fewest]}. Give at "
            "least two labels three examples each, and dozens if you can."
        )
    lonely = [label for label, size in sizes.items() if size == 1]
    if lonely:
        log.warning(
            "%s has only one example of the class %s. It cannot be both learnt from and tested: "
            "add more, or merge it with another class.",
            name,
            _some(lonely),
        )


def check_known(name: str, labels: Sequence[str], known: Iterable[str]) -> None:
    """Warn of test labels that are not `known` to the classifier, and refuse if none is."""
    seen = set(known)
    unseen = [label for label in labels if label not in seen]
    if len(unseen) == len(labels):
        raise DataError(
            f"No label of {name!r} was seen in training: it has {_some(unseen)}, where the "
            f"classifier has {_some(sorted(seen))}. Spell them alike, or check --columns."
        )
    if unseen:
        log.warning(
            "%s has labels that were never seen in training: %s. Their texts count as wrong: %d.",
            name,
            _some(unseen),
            len(unseen),
        )


def _some(labels: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(labels))
    listed = ", ".join(repr(label[:40]) for label in distinct[:_NAMED])
    if len(distinct) > _NAMED:
        return f"{listed} and {len(distinct) - _NAMED:,} more"
    return listed
