"""Texts with any number of labels, judged by the F1 between theirs and the nearest neighbour's."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from prompt_search.data.labelled import Labelled, TrainingExample
from prompt_search.data.layout.labels import find_labelled_columns, label_reader
from prompt_search.data.layout.roles import Columns
from prompt_search.data.tables.rows import Nested
from prompt_search.data.tables.table import Table
from prompt_search.tasks import pools
from prompt_search.tasks.kinds.classification import NeighbourTask, pairs_within
from prompt_search.tasks.kinds.entry import TaskKind
from prompt_search.tasks.protocol import Floats, Items, Outputs, Task, all_items, mean
from reports.record import Metric

_BETWEEN = " · "  # A row holds its labels as one string, so that equal sets make one class.
_NONE = "no label"
_METRIC = Metric(
    name="nearest-neighbour F1",
    unit="texts",
    columns=("A text, and its nearest neighbour", "Its labels", "The neighbour's"),
    counts_cases=True,
)


class MultilabelTask(NeighbourTask):
    """Two texts that both have no label match."""

    _metric = "neighbour_f1", _METRIC

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        found = zip(items, outputs.astype(int), strict=True)
        scores = [_f1(self._rows[item][1], self._pool[place][1]) for item, place in found]
        return mean(np.array(scores), weights)

    def label_sets(self) -> list[list[str]]:
        return [labels.split(_BETWEEN) for _, labels in self._rows]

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


def _f1(ours: str, theirs: str) -> float:
    one, other = set(ours.split(_BETWEEN)), set(theirs.split(_BETWEEN))
    return 2 * len(one & other) / (len(one) + len(other))


def _read(labelled: Labelled, table: Table, columns: Columns) -> Labelled:
    rows, labels_in = [], label_reader(columns[1])
    for row in table.rows:
        cell = row.cell(columns[1].place)
        is_listed = isinstance(cell, Nested) and cell.members
        text, *_ = table.cells(row, columns[:1] if is_listed else columns)
        if text:
            rows.append((text, _BETWEEN.join(sorted(labels_in(cell) - {""})) or _NONE))
        else:
            table.skip(row, "no text")
    unlabelled = sum(labels == _NONE for _, labels in rows)
    if unlabelled:
        table.notes.append(f"Texts with no label, which match each other: {unlabelled:,}.")
    return replace(labelled, rows=rows)


KIND = TaskKind(
    columns=("text", "labels"), find_columns=find_labelled_columns, read=_read, task=MultilabelTask
)
