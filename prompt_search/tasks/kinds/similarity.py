"""Scored pairs, judged by the rank correlation of their cosines with their scores."""

import numpy as np

from prompt_search.data.layout.scores import find_scored_columns
from prompt_search.tasks.kinds.entry import TaskKind
from prompt_search.tasks.kinds.pairs import PairTask, centred_ranks, pair_identity, read_scored
from prompt_search.tasks.protocol import Floats, Items, Outputs, describe
from reports.record import Data, Metric

_METRIC = Metric(name="Spearman", unit="pairs")


class SimilarityTask(PairTask):
    def _describe(self) -> Data:
        return describe(self._labelled, "spearman", _METRIC, len(self.pairs), self.pairs)

    def metric(self, items: Items, outputs: Outputs, weights: Floats) -> Floats:
        x, y = centred_ranks(outputs, weights), centred_ranks(self.labels[items], weights)
        xy, xx, yy = (np.einsum("ri,ri,ri->r", weights, a, b) for a, b in [(x, y), (x, x), (y, y)])
        scale = np.sqrt(xx * yy)
        scores: Floats = 100 * np.divide(xy, scale, out=np.zeros_like(xy), where=scale > 1e-9)
        return scores


KIND = TaskKind(
    columns=("sentence1", "sentence2", "score"),
    find_columns=find_scored_columns,
    read=read_scored,
    task=SimilarityTask,
    identity=pair_identity,
    teaches=False,
)
