"""Dev as a training looks at it: all of it, or a fixed sample where that is costly."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from embedders.errors import ScoreError
from embedders.memory import Memory
from embedders.recipe import Recipe
from embedders.training.history import Look
from prompt_search.scoring import Scorer
from prompt_search.tasks.bootstrap import interval, resampled
from prompt_search.tasks.protocol import Need, Task, all_items

_MOST_ITEMS, _ITEMS_IF_COSTLY = 2500, 500
_COSTLY = 1e11  # tokens × layers × width²: about 15 s on two cores


def count_items(scorer: Scorer, recipe: Recipe, dev: Task) -> int:
    """By the work and not by the clock, so that the same command keeps the same checkpoint."""
    embedder = scorer.embedder
    tokens = embedder.count_tokens(recipe, dev.texts(all_items(dev)[:_MOST_ITEMS]))
    costly = embedder.device.type == "cpu" and tokens * embedder.depth * embedder.width**2 > _COSTLY
    return min(dev.data.items, _ITEMS_IF_COSTLY if costly else _MOST_ITEMS)


class Monitor:
    def __init__(self, scorer: Scorer, dev: Task, count: int) -> None:
        self._scorer, self._dev = scorer, dev
        self.items = dev.shuffled(np.random.default_rng(0))[:count]  # the same for every seed
        self.needs = dev.needs(self.items)

    def look(self, recipe: Recipe, step: int) -> Look:
        """No vector is kept from one look to the next: the weights may have changed."""
        dev, memory, seen = self._dev, Memory(), dict[str, Tensor]()

        def embed(need: Need) -> Tensor:
            compute = partial(self._scorer.vectors, recipe, role=need.role)
            vectors = memory.recall(need.role, need.texts, compute)
            seen.update(zip(need.texts, normalize(vectors.cpu()), strict=True))
            return vectors

        outputs = dev.outputs(self.items, embed)
        if not (np.isfinite(outputs).all() and dev.is_varied(outputs)):
            raise ScoreError(
                f"{recipe.base!r} gives vectors that are all alike, or not finite, on "
                f"{dev.data.name!r}. Check the model's weights, and that the texts differ."
            )
        score = interval(resampled(dev, self.items, outputs), len(outputs))
        return Look(step, score.score, score.low, score.high, *self._geometry(seen))

    def _geometry(self, units: Mapping[str, Tensor]) -> tuple[float, float]:
        """Alignment and uniformity (Wang and Isola 2020)."""
        gaps = [(units[a] - units[b]).square().sum() for a, b in self._dev.alike(self.items)]
        own = torch.stack([units[text] for text in self._dev.texts(self.items)])
        distances = (2 - 2 * own @ own.T)[~torch.eye(len(own), dtype=torch.bool)]
        return float(sum(gaps) / max(len(gaps), 1)), float((-2 * distances).exp().mean().log())
