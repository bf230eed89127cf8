"""Pairs with a yes or a no, judged by the average precision of their cosines."""

import numpy as np
from numpy.typing import NDArray

from prompt_search.data.layout.scores import find_scored_columns
from prompt_search.tasks.kinds.entry import TaskKind
from prompt_search.tasks.kinds.pairs import PairTask, pair_identity, read_scored
from prompt_search.tasks.protocol import Case, Floats, Items, Outputs, describe
from reports.record import Data, Metric

_METRIC = Metric(name="average precision", unit="pairs")
_WORDS = ("different", "a duplicate")


class DuplicatesTask(PairTask):
    gives = "matches"
    first_rung = 64
    what_is_right = "A pair is right when it falls on its own side of the threshold for duplicates."

    def _describe(self) -> Data:
        content = ["duplicates", self.pairs]
        return describe(self._labelled, "average_precision", _METRIC, len(self.pairs), content)

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        """Return the average precision. Tied cosines count as one threshold."""
        order, ends = np.argsort(-outputs), np.unique(-outputs, return_counts=True)[1].cumsum() - 1
        seen, found = (
            w[:, order].cumsum(1)[:, ends] for w in (weights, weights * self.labels[items])
        )
        precisions = np.diff(found, prepend=0) * found / np.maximum(seen, 1)  # [rows, thresholds]
        scores: Floats = 100 * precisions.sum(1) / np.maximum(found[:, -1], 1)
        return scores

    def cases(self, outputs: Outputs, threshold: float | None = None) -> list[Case]:
        """Without a threshold, as many pairs count as duplicates as there are."""
        if threshold is None:
            threshold = float(np.sort(outputs)[-int(self.labels.sum())])
        cases = []
        for pair, output in zip(self.pairs, outputs.tolist(), strict=True):
            is_duplicate, said = bool(pair.score), output >= threshold
            cases.append(
                Case(
                    is_right=is_duplicate == said,
                    texts=list(pair[:2]),
                    wanted=_WORDS[is_duplicate],
                    found=f"{_WORDS[said]}, at {output:.3f}",
                    kind="a missed duplicate" if is_duplicate else "a false duplicate",
                    badness=abs(output - threshold),
                )
            )
        return cases

    def matches(self) -> NDArray[np.bool_]:
        return np.asarray(self.labels > 0)

    def strata(self) -> list[str]:
        return list(map(str, self.labels))


KIND = TaskKind(
    columns=("sentence1", "sentence2", "is_duplicate"),
    find_columns=find_scored_columns,
    read=read_scored,
    task=DuplicatesTask,
    identity=pair_identity,
)
