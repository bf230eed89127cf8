"""The labels of an ONNX export that ends in a linear classifier: their check, and their score."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from embedders.errors import ExportError
from embedders.exporting.formats import Format, LinearLabels
from prompt_search.api.card_scores import Encode, in_batches, use_of
from prompt_search.commands.source import own_splits
from prompt_search.models.model import Model
from prompt_search.predictors.encoder import Encoder
from prompt_search.predictors.labeller import Labeller, Scores
from prompt_search.runs.run import Run
from prompt_search.scoring.bootstrap import result
from prompt_search.scoring.system import System
from prompt_search.tasks.protocol import Task, all_items
from prompt_search.tasks.reading.sources import Sources
from prompt_search.tasks.vectors import EmbedRequest
from reports import wording
from reports.card import Stated
from reports.record import Score

_TEXTS = ["A man plays a guitar.", "how do I reset my PIN", "他在弹吉他。"]
_MOST_ERROR = 1e-3


def linear_labels(model: Model, format: Format) -> LinearLabels | None:
    """Give a model's classifier, if it has one that this format can end in."""
    if format == "onnx" and isinstance(model.predictor, Labeller):
        return model.predictor.as_linear(model.recipe)
    return None


class ExportedLabels:
    def __init__(self, model: Model, folder: Path) -> None:
        from embedders.exporting import graph

        assert isinstance(model.predictor, Labeller)
        self._model, self._labeller = model, model.predictor
        self._probabilities = graph.opened(folder, graph.PROBABILITIES)

    def check(self, encode: Encode) -> None:
        """Compare its probabilities with ours for its own vectors, which have their own check."""
        embedder = self._model.embedder
        encoder = Encoder(
            self._model.recipe,
            lambda _, request: encode(request.texts, request.role),
            embedder.passages,
            embedder.device,
        )
        ours = self._labeller.probabilities(self._labeller.scores(_TEXTS, encoder))
        error = np.abs(ours - self._probabilities(_TEXTS, "default").numpy()).max()
        if not error < _MOST_ERROR:
            raise ExportError(
                f"The export's probabilities differ from the model's by {error:.4f}. Nothing is "
                "written. Try float32, or use `serve`."
            )

    def scores(self, run: Run | None, further: Sequence[Task], sources: Sources) -> list[Stated]:
        """Score its labels on its run's held-out data, and on any that the user names."""
        splits = own_splits(run.record, sources) if run else None
        uses = [(use_of(run, task), task) for task in further]
        if run and splits and splits.test:
            uses.insert(0, (wording.test_name(run.record), splits.test))
        system, stated = System(self._model.recipe, self._labeller), []
        for use, task in uses:
            suited = system.answering(task) if task.gives in ("labels", "label sets") else None
            if suited:
                stated.append(Stated(use, suited.as_predicted, self._score(suited)))
        return stated

    def _score(self, task: Task) -> Score:
        items = all_items(task)
        given = in_batches(self._probabilities, EmbedRequest(task.texts(items))).numpy()
        scores = Scores(given - 0.5 + self._labeller.cut, given.max(1))  # a half is the cut
        return result(task, task.answering(items, self._labeller.decide(scores))).score
