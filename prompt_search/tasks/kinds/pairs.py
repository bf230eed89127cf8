"""Pairs, judged by how their cosines rank them: against scores, or against yes and no."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from embedders.errors import DataError
from prompt_search.data.copies import wording_of
from prompt_search.data.corpus import identity
from prompt_search.data.labelled import Labelled, TrainingExample
from prompt_search.data.layout.roles import Columns
from prompt_search.data.layout.scores import read_scores
from prompt_search.data.tables.table import Table
from prompt_search.tasks.protocol import Case, Floats, Items, Outputs, Task, cosines
from prompt_search.tasks.vectors import Embed, EmbedRequest
from reports.record import Data

_NEAR = 25  # percentiles


class PairTask(Task):
    has_linear_outputs = True
    what_is_right = "A pair is right when its cosine ranks it within 25 percentiles of its label."

    def __init__(self, labelled: Labelled) -> None:
        self._labelled, self.pairs = labelled, labelled.rows
        self.labels = np.array([pair.score for pair in self.pairs])
        self.data = self._describe()
        if not np.isfinite(self.labels).all():
            raise DataError(f"{labelled.name!r} has a score that is not a number. Remove its row.")
        if np.ptp(self.labels) == 0:
            raise DataError(
                f"Every pair in {labelled.name!r} has the score {self.labels[0]:g}, so there is no "
                "ranking to match. Give pairs with different scores."
            )

    @abstractmethod
    def _describe(self) -> Data: ...

    def texts(self, items: Items) -> list[str]:
        return [text for item in items for text in self.pairs[item][:2]]

    def outputs(self, items: Items, embed: Embed) -> Outputs:
        vectors = embed(EmbedRequest(self.texts(items)))
        return cosines(vectors[0::2], vectors[1::2])

    def cases(self, outputs: Outputs, threshold: float | None = None) -> list[Case]:
        ranks = _percentiles(self.labels).tolist(), _percentiles(outputs).tolist()
        cases = []
        for pair, output, wanted, given in zip(self.pairs, outputs, *ranks, strict=True):
            cases.append(
                Case(
                    is_right=abs(wanted - given) <= _NEAR,
                    texts=list(pair[:2]),
                    wanted=f"{pair.score:g}, above {wanted:.0f}% of the pairs",
                    found=f"{output:.3f}, above {given:.0f}% of the pairs",
                    kind="rated too alike" if given > wanted else "rated too different",
                    badness=abs(wanted - given),
                )
            )
        return cases

    def identities(self) -> list[str]:
        return list(map(pair_identity, self.pairs))

    def wordings(self) -> list[str]:
        return [pair_wording(pair[:2]) for pair in self.pairs]

    def subset(self, items: Items, hiding: Items | None = None) -> Self:
        return type(self)(replace(self._labelled, rows=[self.pairs[item] for item in items]))

    def examples(self, items: Items) -> Iterable[TrainingExample]:
        return (TrainingExample(self.pairs[item][:2], self.pairs[item].score) for item in items)

    def alike(self, items: Items) -> list[tuple[str, str]]:
        """Return the pairs whose labels are in the top fifth of the labels' range."""
        labels = self.labels[items]
        return [self.pairs[item][:2] for item in items[labels >= labels.max() - np.ptp(labels) / 5]]

    def is_varied(self, outputs: Outputs) -> bool:
        return bool(np.ptp(outputs) > 0)

    def comparable(self, outputs: Outputs) -> Outputs:
        """Return percentiles, since each recipe's cosines have a scale of their own."""
        return _percentiles(outputs).astype(np.float32)


def read_scored(labelled: Labelled, table: Table, columns: Columns) -> Labelled:
    is_verdict = labelled.task == "duplicates"
    origins = read_scores(table, columns, is_verdict=is_verdict)
    return replace(labelled, rows=origins.rows, origins=origins)


def pair_identity(pair: Sequence[Any]) -> str:
    """Return a key for a pair, which is the same in either order and in any case."""
    return " ".join(sorted(map(identity, pair[:2])))


def pair_wording(texts: Iterable[str]) -> str:
    """Give the words of an item's texts, the same in either order."""
    return " ".join(sorted(map(wording_of, texts)))


def centred_ranks(values: NDArray[np.floating], weights: Floats) -> Floats:
    """Return centred mid-ranks, [rows, items], as if item i were there `weights[row, i]` times.

    One sort serves every row, which makes a bootstrap several times quicker than ranking afresh.
    """
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    up_to = weights[:, np.argsort(values)].cumsum(1)[:, sizes.cumsum() - 1]  # [rows, distinct]
    middles: Floats = up_to - (np.diff(up_to, prepend=0) + up_to[:, -1:]) / 2
    return middles[:, group]


def _percentiles(values: NDArray[np.floating]) -> Floats:
    ranks: Floats = centred_ranks(values, np.ones((1, len(values))))[0]
    return 100 * (ranks / len(values) + 0.5)
