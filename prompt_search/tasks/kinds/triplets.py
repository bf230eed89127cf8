"""Triplets, judged by how often the anchor is nearer to its positive than to its negative."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Self

from prompt_search.data.copies import wording_of
from prompt_search.data.corpus import identity
from prompt_search.data.labelled import Labelled, Origins, TrainingExample
from prompt_search.data.layout.roles import Columns, find_texts
from prompt_search.data.tables.table import Table
from prompt_search.tasks.kinds.entry import TaskKind
from prompt_search.tasks.protocol import Case, Floats, Items, Outputs, Task, cosines, describe, mean
from prompt_search.tasks.vectors import Embed, EmbedRequest
from reports.record import Metric

_METRIC = Metric(
    name="accuracy",
    unit="triplets",
    columns=("Anchor", "Its positive", "The negative, which is nearer"),
)


class TripletTask(Task):
    first_rung = 64
    has_linear_outputs = True
    what_is_right = "A triplet is right when its anchor is nearer to the positive."

    def __init__(self, labelled: Labelled) -> None:
        self._labelled, self._rows = labelled, labelled.rows
        self.data = describe(labelled, "accuracy", _METRIC, len(self._rows), self._rows)

    def texts(self, items: Items) -> list[str]:
        return [text for item in items for text in self._rows[item]]

    def outputs(self, items: Items, embed: Embed) -> Outputs:
        """Return by how much the positive's cosine exceeds the negative's."""
        vectors = embed(EmbedRequest(self.texts(items)))
        return cosines(vectors[0::3], vectors[1::3]) - cosines(vectors[0::3], vectors[2::3])

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        return mean(outputs > 0, weights)

    def cases(self, outputs: Outputs, threshold: float | None = None) -> list[Case]:
        cases = []
        for (anchor, positive, negative), margin in zip(self._rows, outputs.tolist(), strict=True):
            nearer = positive if margin > 0 else negative
            cases.append(Case(margin > 0, [anchor], positive, nearer, "a nearer negative", -margin))
        return cases

    def identities(self) -> list[str]:
        return [identity(row[0]) for row in self._rows]

    def wordings(self) -> list[str]:
        return [wording_of(row[0]) for row in self._rows]

    def subset(self, items: Items, hiding: Items | None = None) -> Self:
        return type(self)(replace(self._labelled, rows=[self._rows[item] for item in items]))

    def examples(self, items: Items) -> Iterable[TrainingExample]:
        return (TrainingExample(self._rows[item]) for item in items)

    def alike(self, items: Items) -> list[tuple[str, str]]:
        return [self._rows[item][:2] for item in items]

    def is_varied(self, outputs: Outputs) -> bool:
        return bool(outputs.any())


def _read(labelled: Labelled, table: Table, columns: Columns) -> Labelled:
    rows = [table.texts(row, columns) for row in table.rows]
    return replace(labelled, rows=rows, origins=Origins(rows, list(map(table.number, table.rows))))


KIND = TaskKind(
    columns=("anchor", "positive", "negative"),
    find_columns=lambda table: find_texts(table.columns),
    read=_read,
    task=TripletTask,
)
