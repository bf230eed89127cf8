"""Dev as a training looks at it: all of it, or a fixed sample where that is costly."""

import numpy as np

from embedders.errors import ScoreError
from embedders.recipe import Recipe
from embedders.training.history import Look
from prompt_search.scoring import Scorer
from prompt_search.tasks.bootstrap import interval, resampled
from prompt_search.tasks.protocol import all_items
from prompt_search.tasks.similarity import SimilarityTask

_MOST_ITEMS, _ITEMS_IF_COSTLY = 2500, 500
_COSTLY = 1e11  # tokens × layers × width²: about 15 s on two cores


def count_items(scorer: Scorer, recipe: Recipe, dev: SimilarityTask) -> int:
    """By the work and not by the clock, so that the same command keeps the same checkpoint."""
    embedder = scorer.embedder
    tokens = embedder.count_tokens(recipe, dev.texts(all_items(dev)[:_MOST_ITEMS]))
    costly = embedder.device.type == "cpu" and tokens * embedder.depth * embedder.width**2 > _COSTLY
    return min(dev.data.items, _ITEMS_IF_COSTLY if costly else _MOST_ITEMS)


class Monitor:
    def __init__(self, scorer: Scorer, dev: SimilarityTask, count: int) -> None:
        self._scorer, self._dev = scorer, dev
        self.items = dev.shuffled(np.random.default_rng(0))[:count]  # the same for every seed
        self.texts = dev.texts(self.items)

    def look(self, recipe: Recipe, step: int) -> Look:
        vectors = self._scorer.vectors(recipe, self.texts)
        outputs = self._dev.outputs(self.items, vectors)
        if not np.isfinite(outputs).all() or np.ptp(outputs) == 0:
            raise ScoreError(
                f"{recipe.base!r} gives vectors that are all alike, or not finite, on "
                f"{self._dev.data.name!r}. Check the model's weights, and that the texts differ."
            )
        score = interval(resampled(self._dev, self.items, outputs), len(outputs))
        geometry = self._dev.geometry(self.items, vectors)
        return Look(step, score.score, score.low, score.high, *geometry)
