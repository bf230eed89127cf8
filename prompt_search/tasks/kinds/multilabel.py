"""Texts with any number of labels, judged by the F1 between theirs and those that they get."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from prompt_search.data.labelled import Labelled, Origins, TrainingExample
from prompt_search.data.layout.labels import (
    BETWEEN,
    find_labelled_columns,
    has_row_for_each_label,
    label_reader,
    usual_spellings,
)
from prompt_search.data.layout.roles import Columns
from prompt_search.data.tables.rows import Nested
from prompt_search.data.tables.table import Table
from prompt_search.settings.values import NO_LABEL
from prompt_search.tasks import pools
from prompt_search.tasks.kinds.classification import NeighbourTask, f1, pairs_within
from prompt_search.tasks.kinds.entry import TaskKind
from prompt_search.tasks.protocol import Floats, Items, Task, all_items
from reports.record import Metric

_METRIC = Metric(
    name="nearest-neighbour F1",
    unit="texts",
    columns=("Text", "Its labels", "It was given"),
    counts_cases=True,
)


class MultilabelTask(NeighbourTask):
    """Two texts that both have no label match."""

    gives = "label sets"
    _metric = "neighbour_f1", _METRIC
    _predicted = "predict_f1", "F1"

    def examples(self, items: Items) -> Iterable[TrainingExample]:
        """Pair the texts of each single label, since few texts have just the same ones."""
        texts, label_sets = self.texts(all_items(self)), self.label_sets()
        return pairs_within((texts[item], label) for item in items for label in label_sets[item])

    def strata(self) -> list[str]:
        """Most sets of labels are rare, and a text that is alone in a stratum is not held out."""
        return Task.strata(self)

    def for_classifier(self, labels: Sequence[str]) -> Task:
        return self

    def for_racing(self, seed: int) -> Self:
        """Keep a sample of the texts, and a sample of a large pool."""
        if len(self._pool) <= pools.RACING_QUERIES:
            return self
        rng = np.random.default_rng(seed)
        items, places = (rng.permutation(len(rows)) for rows in (self._rows, self._pool))
        return self._with(np.sort(items[: pools.RACING_POOL]), np.sort(places[: pools.RACING_POOL]))

    def _count_lonely(self) -> int:
        return 0  # a text that shares only some of its labels still scores

    def _parted(self, label: str) -> list[str]:
        return label.split(BETWEEN)

    def _agreements(self, items: Items, places: Items) -> Floats:
        ours = (self._parted(self._rows[item][1]) for item in items)
        theirs = (self._parted(self._pool[place][1]) for place in places)
        return np.array(list(map(f1, ours, theirs)))


def _read(labelled: Labelled, table: Table, columns: Columns) -> Labelled:
    found, numbers, labels_in = [], [], label_reader(columns[1])
    for row in table.rows:
        cell = row.cell(columns[1].place)
        is_listed = isinstance(cell, Nested) and cell.members
        text, *_ = table.cells(row, columns[:1] if is_listed else columns)
        if text:
            found.append((text, list(filter(None, labels_in(cell)))))
            numbers.append(table.number(row))
        else:
            table.skip(row, "no text")
    texts = [text for text, _ in found]
    is_joined = has_row_for_each_label(table, *columns)
    if is_joined:
        table.notes.append("The rows of one text are joined, and it has the labels of them all.")
        joined: dict[str, list[str]] = {}
        for text, labels in found:
            joined.setdefault(text, []).extend(labels)
        found = list(joined.items())
    usual = usual_spellings((label for _, labels in found for label in labels), table.notes)
    rows = []
    for text, labels in found:
        rows.append((text, BETWEEN.join(sorted({usual[label] for label in labels})) or NO_LABEL))
    unlabelled = sum(labels == NO_LABEL for _, labels in rows)
    if unlabelled:
        table.notes.append(f"Texts with no label, which match each other: {unlabelled:,}.")
    as_read = rows
    if is_joined:
        labels_of = dict(rows)
        as_read = [(text, labels_of[text]) for text in texts]
    return replace(labelled, rows=rows, origins=Origins(as_read, numbers))


KIND = TaskKind(
    columns=("text", "labels"), find_columns=find_labelled_columns, read=_read, task=MultilabelTask
)
