"""Labelled texts, judged by how often they get their label: by default, the nearest text's."""

import copy
from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from embedders.errors import DataError
from embedders.recipe import digest
from prompt_search.data.copies import numbered
from prompt_search.data.corpus import identity
from prompt_search.data.labelled import Labelled, Origins, TrainingExample
from prompt_search.data.layout.labels import (
    conflict_warning,
    find_labelled_columns,
    first_listed,
    respelled,
    usual_spellings,
)
from prompt_search.data.layout.roles import Columns
from prompt_search.data.tables.table import Table
from prompt_search.settings.values import NO_LABEL
from prompt_search.tasks import pools
from prompt_search.tasks.classifying import (
    MISCLASSIFIED,
    ClassifierTask,
    LabelledTexts,
    Row,
    by_label,
    check_known,
)
from prompt_search.tasks.kinds.entry import TaskKind, filled_rows
from prompt_search.tasks.protocol import Case, Floats, Items, Outputs, Task, describe, mean
from prompt_search.tasks.vectors import Embed, EmbedRequest
from reports.record import Data, Metric

_PARTNERS = 4  # of its own label, that a text is paired with in training
_METRIC = Metric(
    name="nearest-neighbour accuracy",
    unit="texts",
    columns=("Text", "Its label", "It was given"),
    counts_cases=True,
)


class _Numbers(NamedTuple):
    """A number for each of a task's own texts, and for each of its pool's."""

    own: Items
    pool: Items


class NeighbourTask(LabelledTexts):
    first_rung = pools.FIRST_RUNG
    what_is_right = "A text is right when it is labelled just as it is in your file."
    _metric = "neighbour_accuracy", _METRIC
    _predicted = "predict_accuracy", "accuracy"

    def __init__(self, labelled: Labelled, pool: Sequence[Row] | None = None) -> None:
        """Without a `pool`, each text is searched for among the others."""
        super().__init__(labelled)
        self._pool = self._rows if pool is None else pool
        self._blocks = pools.blocks([text for text, _ in self._pool], "default")
        content = self._rows, self._pool
        self.data = describe(labelled, *self._metric, len(self._rows), content, self._pool)
        self._labels = _numbered([row[1] for row in self._rows], [row[1] for row in self._pool])
        self._twins = _numbered(self.identities(), [identity(row[0]) for row in self._pool])
        if len(set(self._labels.pool)) < 2:
            raise DataError(
                f"Every text in {labelled.name!r} has the label {self._pool[0][1]!r}, so any "
                "neighbour is right. Give texts of two labels or more."
            )
        lonely = self._count_lonely()
        if lonely == len(self._rows):
            raise DataError(
                f"No text in {labelled.name!r} has another with its label to be near to. Check "
                "the columns, or give --task retrieval for queries and their answers."
            )
        counts = {
            "Repeated rows, which count once": len(labelled.rows) - len(self._rows),
            "Texts with no other of their label to find, which count as wrong": lonely,
        }
        self.noting(" ".join(f"{what}: {count:,}." for what, count in counts.items() if count))

    def requests(self, items: Items) -> list[EmbedRequest]:
        own = EmbedRequest(self.texts(items), block=0)  # they may be in the pool too
        return [own, *self._blocks]

    def outputs(self, items: Items, embed: Embed) -> Outputs:
        """Return the place in the pool of each text's nearest neighbour."""
        own, *pool = self.requests(items)
        twins = self._twins.own[items], self._twins.pool
        found = pools.nearest(embed(own), map(embed, pool), 1, twins)
        if found is None:
            return np.full(len(items), np.nan, np.float32)
        return found.places[:, 0].astype(np.float32)

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        is_in_pool = outputs >= 0
        values = -1 - outputs
        values[is_in_pool] = self._agreements(items[is_in_pool], outputs[is_in_pool].astype(int))
        return mean(values, weights)

    def label_sets(self) -> list[list[str]]:
        return [self._parted(label) for _, label in self._rows]

    def known_labels(self) -> tuple[list[str], list[list[str]]]:
        return [text for text, _ in self._pool], [self._parted(label) for _, label in self._pool]

    def answering(self, items: Items, label_sets: Sequence[Sequence[str]]) -> Outputs:
        """Give the place of a pool's text with just those labels, or else -1 less their F1."""
        places = {frozenset(self._parted(label)): at for at, (_, label) in enumerate(self._pool)}
        outputs = []
        for item, given in zip(items, map(frozenset, label_sets), strict=True):
            wanted = self._parted(self._rows[item][1])
            outputs.append(places.get(given, -1 - f1(wanted, given)))
        return np.array(outputs, np.float32)

    @property
    def as_predicted(self) -> Data:
        metric, name = self._predicted
        about = self.data.about_metric.model_copy(update={"name": name})
        return self.data.model_copy(update={"metric": metric, "about_metric": about})

    def design_effect(self, items: Items, outputs: Outputs) -> float:
        """Count the texts that are each other's nearest, which are right or wrong together."""
        own = self._twins.own[items].tolist()
        found = np.where(outputs < 0, -1, self._twins.pool[outputs.astype(int)]).tolist()
        links = set(zip(own, found, strict=True))
        # Copies are resampled together already, so a link within a group adds nothing.
        group_of = dict(zip(own, self.groups[items].tolist(), strict=True))
        mutual = [(a, b) for a, b in links if (b, a) in links and group_of[a] != group_of[b]]
        return 1 + len(mutual) / len(links)

    def without_copies_to_find(self) -> Self:
        """Hide each text's near copies from it. The task must be a whole file, its own pool."""
        if np.array_equal(self.groups, self._twins.own):
            return self
        apart = copy.copy(self)
        apart._twins = _Numbers(self.groups, self.groups)
        fingerprint = digest([self.data.fingerprint, self.groups.tolist()])
        name = f"{self.data.name}, without near copies to find"
        apart.data = self.data.model_copy(update={"fingerprint": fingerprint, "name": name})
        return apart

    def cases(self, outputs: Outputs, threshold: float | None = None) -> list[Case]:
        cases = []
        for item, output in enumerate(outputs.tolist()):
            (text, label), given = self._rows[item], self._given(item, output)
            case = Case(label == given, [text], label, given, MISCLASSIFIED)
            cases.append(case._replace(lacks_answer=output < 0 and not case.is_right))
        return cases

    def subset(self, items: Items, hiding: Items | None = None) -> Self:
        hidden = np.isin(self._twins.pool, [] if hiding is None else self._twins.own[hiding])
        return self._with(items, np.flatnonzero(~hidden))

    def against(self, known: Task) -> Self:
        if not isinstance(known, NeighbourTask):
            return self
        rows = respelled(self._labelled.rows, known._pool)
        return type(self)(replace(self._labelled, rows=rows), known._pool)

    def for_classifier(self, labels: Sequence[str]) -> Task:
        return ClassifierTask(self._labelled).noting("", name=self.data.name).for_classifier(labels)

    def for_predictor(self, labels: Sequence[str]) -> Self | None:
        rows = respelled(self._labelled.rows, [("", label) for label in labels])
        own = [each for _, label in rows for each in self._parted(label)]
        if set(labels).isdisjoint(own):
            return None
        check_known(self.data.name, own, [*labels, NO_LABEL])
        if rows == list(self._labelled.rows):
            return self
        return type(self)(replace(self._labelled, rows=rows))

    def for_racing(self, seed: int) -> Self:
        """Keep a few texts of each label, and those of other labels spelled like a query."""
        if len(self._pool) < pools.WORTH_RACING:
            return self
        rng = np.random.default_rng(seed)
        ours, theirs = self._labels
        order = rng.permutation(len(self._pool))
        seen = Counter[int]()
        turns = []
        for label in theirs[order]:
            turns.append(seen[label])
            seen[label] += 1
        # Labels take turns, two texts at a time, so that a query in the pool has another to find.
        order = order[np.lexsort((theirs[order], np.array(turns) // 2))]
        kept, unused = np.split(order, [pools.RACING_POOL - pools.HARD_NEGATIVES])
        asked = rng.permutation(np.flatnonzero(np.isin(ours, theirs[kept])))[: pools.RACING_QUERIES]
        hard = pools.hard_negatives(
            self.texts(asked),
            [text for text, _ in self._pool],
            rng.permutation(unused),
            lambda query, place: ours[asked[query]] != theirs[place],
            pools.HARD_NEGATIVES,
        )
        return self._with(np.sort(asked), np.sort([*kept, *hard]))

    def examples(self, items: Items) -> Iterable[TrainingExample]:
        return pairs_within(self._rows[item] for item in items)

    def alike(self, items: Items) -> list[tuple[str, str]]:
        pool, rows = by_label(self._pool), (self._rows[item] for item in items)
        return [(text, other) for text, label in rows for other in pool[label][:2] if other != text]

    def _parted(self, label: str) -> list[str]:
        """Give the single labels that a row's label stands for."""
        return [label]

    def _agreements(self, items: Items, places: Items) -> Floats:
        """Say how far each item's labels are those of a text in the pool, from 0 to 1."""
        return np.asarray(self._labels.own[items] == self._labels.pool[places], float)

    def _given(self, item: int, output: float) -> str:
        if output >= 0:
            return self._pool[int(output)][1]
        if output == -2:
            return self._rows[item][1]
        return "another label" if output == -1 else f"other labels, with an F1 of {-1 - output:.2f}"

    def _with(self, items: Items, places: Items) -> Self:
        rows = [self._rows[item] for item in items]
        return type(self)(replace(self._labelled, rows=rows), [self._pool[at] for at in places])

    def _count_lonely(self) -> int:
        sizes = Counter(self._labels.pool.tolist())
        own = set(zip(self._twins.pool.tolist(), self._labels.pool.tolist(), strict=True))
        rows = zip(self._twins.own.tolist(), self._labels.own.tolist(), strict=True)
        return sum(sizes[label] == ((twin, label) in own) for twin, label in rows)


def f1(wanted: Collection[str], given: Collection[str]) -> float:
    return 2 * len(set(wanted).intersection(given)) / (len(wanted) + len(given))


def pairs_within(rows: Iterable[Row]) -> Iterable[TrainingExample]:
    """Pair each text with the next few of its label."""
    for texts in by_label(rows).values():
        for shift in range(1, min(len(texts), _PARTNERS + 1)):
            yield from map(TrainingExample, zip(texts, texts[shift:] + texts[:shift], strict=True))


def _numbered(ours: Sequence[str], theirs: Sequence[str]) -> _Numbers:
    """Number two lists together, so that equal values get equal numbers."""
    numbers = numbered([*ours, *theirs])
    return _Numbers(numbers[: len(ours)], numbers[len(ours) :])


def _read(labelled: Labelled, table: Table, columns: Columns) -> Labelled:
    column = columns[1]
    several = first_listed(column)
    for row in table.rows:
        if row.cell(column.place) == several:
            raise table.error(
                row,
                f"{column} holds several labels, and a text may have only one. Keep one label in "
                "each row, or give --task multilabel.",
            )
    rows, numbers = [], []
    for row, text, label in filled_rows(table, columns, KIND.columns):
        rows.append((text, label))
        numbers.append(table.number(row))
    usual = usual_spellings((label for _, label in rows), table.notes)
    rows = [(text, usual[label]) for text, label in rows]
    warning = conflict_warning(rows, column)
    warnings = [warning] if warning else []
    return replace(labelled, rows=rows, warnings=warnings, origins=Origins(rows, numbers))


KIND = TaskKind(
    columns=("text", "label"), find_columns=find_labelled_columns, read=_read, task=NeighbourTask
)
