"""Several tasks as one, judged by the mean of their scores."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Self

import numpy as np

from embedders.recipe import digest
from prompt_search.data.copies import Groups, numbered
from prompt_search.data.labelled import TrainingExample
from prompt_search.tasks.protocol import Case, Floats, Items, Outputs, Task
from prompt_search.tasks.vectors import Embed, EmbedRequest
from reports.record import Data, Metric, Place


def as_one(tasks: Sequence[Task]) -> Task:
    return MixedTask(tasks) if len(tasks) > 1 else tasks[0]


class MixedTask(Task):
    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks, each = tasks, [task.data for task in tasks]
        self._spans = [slice(*s) for s in pairwise([0, *accumulate(data.items for data in each)])]
        self.first_rung = len(tasks) * max(task.first_rung for task in tasks)
        self.what_is_right = " ".join(dict.fromkeys(task.what_is_right for task in tasks))
        self.data = Data(
            name=" + ".join(data.name for data in each),
            source="; ".join(dict.fromkeys(data.source for data in each)),
            metric="mean",
            about_metric=Metric(name="the mean of each data set's own metric", unit="items"),
            items=self._spans[-1].stop,
            fingerprint=digest([data.fingerprint for data in each]),
            parts=each,
            is_own=each[0].is_own,
            copies=sum(data.copies for data in each),
        )

    @property
    def parts(self) -> Sequence[tuple[Task, slice]]:
        return list(zip(self._tasks, self._spans, strict=True))

    def shuffled(self, rng: np.random.Generator) -> Items:
        """Order the items so that the parts take turns, since each counts equally in the mean."""
        orders = [span.start + task.shuffled(rng) for task, span in self.parts]
        turns = np.concatenate([np.arange(len(order)) for order in orders])
        return np.concatenate(orders)[turns.argsort(kind="stable")]

    def texts(self, items: Items) -> list[str]:
        return [text for task, _, own in self._split(items) for text in task.texts(own)]

    def requests(self, items: Items) -> list[EmbedRequest]:
        return [request for task, _, own in self._split(items) for request in task.requests(own)]

    def outputs(self, items: Items, embed: Embed) -> Outputs:
        outputs = np.empty(len(items), np.float32)
        for task, places, own in self._with_items(items):
            outputs[places] = task.outputs(own, embed)
        return outputs

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        parts = self._with_items(items)
        scores = [task.metric(own, outputs[at], weights[:, at]) for task, at, own in parts]
        return np.asarray(np.mean(scores, 0))

    def cases(self, outputs: Outputs, threshold: float | None = None) -> list[Case]:
        return [case for task, span in self.parts for case in task.cases(outputs[span])]

    def found_instead(self, items: Items, embed: Embed) -> list[str]:
        texts = np.empty(len(items), object)
        for task, places, own in self._with_items(items):
            texts[places] = task.found_instead(own, embed)
        return list(texts)

    def places(self) -> list[Place]:
        return [place for task in self._tasks for place in task.places()]

    def identities(self) -> list[str]:
        return [identity for task in self._tasks for identity in task.identities()]

    def wordings(self) -> list[str]:
        return [wording for task in self._tasks for wording in task.wordings()]

    @property
    def is_public(self) -> bool:
        return all(task.is_public for task in self._tasks)

    @cached_property
    def groups(self) -> Groups:
        return numbered([span.start + group for task, span in self.parts for group in task.groups])

    def design_effect(self, items: Items, outputs: Outputs) -> float:
        parts = self._with_items(items)
        return float(np.mean([task.design_effect(own, outputs[at]) for task, at, own in parts]))

    def without_copies_to_find(self) -> Self:
        return self._of([task.without_copies_to_find() for task in self._tasks])

    def strata(self) -> list[str]:
        return [f"{n} {kind}" for n, task in enumerate(self._tasks) for kind in task.strata()]

    def subset(self, items: Items, hiding: Items | None = None) -> Self:
        if hiding is None:
            hiding = items[:0]
        parts = zip(self._split(items), self._split(hiding), strict=True)
        return type(self)([task.subset(own, hidden) for (task, _, own), (_, _, hidden) in parts])

    def for_racing(self, seed: int) -> Self:
        return self._of([task.for_racing(seed) for task in self._tasks])

    def examples(self, items: Items) -> Iterable[TrainingExample]:
        """Give only the items' texts, since the parts' kinds of example differ."""
        return (TrainingExample((text,)) for text in self.texts(items))

    def alike(self, items: Items) -> list[tuple[str, str]]:
        return [two for task, _, own in self._with_items(items) for two in task.alike(own)]

    def is_varied(self, outputs: Outputs) -> bool:
        return bool(np.ptp(outputs) > 0)

    def comparable(self, outputs: Outputs) -> Outputs:
        return np.concatenate([task.comparable(outputs[span]) for task, span in self.parts])

    def _of(self, tasks: list[Task]) -> Self:
        return self if tasks == list(self._tasks) else type(self)(tasks)

    def _with_items(self, items: Items) -> Iterator[tuple[Task, Items, Items]]:
        return ((task, places, own) for task, places, own in self._split(items) if len(own))

    def _split(self, items: Items) -> Iterator[tuple[Task, Items, Items]]:
        """Yield each part, the places of its items among these, and its own numbers for them."""
        for task, span in self.parts:
            places = np.flatnonzero((span.start <= items) & (items < span.stop))
            yield task, places, items[places] - span.start
