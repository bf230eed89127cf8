"""From a recipe and a task to per-item outputs: the one path of every search and evaluation."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from embedders.errors import ScoreError
from embedders.precision import EXACT, Precision
from embedders.recipe import Recipe, digest
from prompt_search.cache import Cache
from prompt_search.data.corpus import Corpus
from prompt_search.fitting import Fitter
from prompt_search.tasks.protocol import Items, Outputs, Task, all_items

if TYPE_CHECKING:
    from torch import Tensor

    from embedders.embedder import Embedder

_STORED = np.dtype([("item", "<u4"), ("output", "<f4")])
_ITEMS_AT_ONCE = 20_000  # bounds the vectors in memory


class Scorer:
    def __init__(self, embedder: "Embedder", cache: Cache) -> None:
        self.embedder = embedder
        self.tokens_done = 0
        self.on_batch: Callable[[], None] = lambda: None
        self.fitter: Fitter | None = None
        self._cache = cache
        self._paces: dict[Precision, tuple[int, float]] = {}  # tokens, and the seconds they took

    def fit_on(self, corpus: Corpus, task: Task) -> None:
        """Fit what a recipe still lacks, whenever it is scored on `task`."""
        self.fitter = Fitter(corpus, task, self.vectors)

    def seconds_for(self, tokens: float, precision: Precision = EXACT) -> float:
        """How long these many tokens take, going by another precision if this one is untried."""
        done, seconds = self._paces.get(precision) or next(iter(self._paces.values()), (1, 0.0))
        return tokens * seconds / done

    def find_pace(self, recipe: Recipe, task: Task) -> None:
        """Time a few items in float32, so that there is an estimate before anything is scored."""
        self._embed(recipe, task, all_items(task)[:: max(1, task.data.items // 16)], EXACT)

    def tokens_for(self, recipe: Recipe, task: Task, precision: Precision = EXACT) -> int:
        """The work that is left to score `recipe` on all of `task`."""
        known = self._recall(self._key(recipe, task, precision), task)
        return self.embedder.count_tokens(recipe, task.texts(np.flatnonzero(np.isnan(known))))

    def outputs(
        self, recipe: Recipe, task: Task, items: Items | None = None, precision: Precision = EXACT
    ) -> Outputs:
        """The outputs of `items`, or of all. Only those that the cache lacks are computed."""
        items = all_items(task) if items is None else items
        key = self._key(recipe, task, precision)
        known = self._recall(key, task)
        missing = items[np.isnan(known[items])]
        for start in range(0, len(missing), _ITEMS_AT_ONCE):
            part = missing[start : start + _ITEMS_AT_ONCE]
            known[part] = self._compute(recipe, task, part, precision)
            self._remember(key, known)
        return known[items]

    def vectors(
        self, recipe: Recipe, texts: Sequence[str], precision: Precision = EXACT
    ) -> "Tensor":
        """Timed and counted, and never cached."""
        mark, before = time.perf_counter(), self.tokens_done

        def count(tokens: int) -> None:
            nonlocal mark
            self.tokens_done += tokens
            done, seconds = self._paces.get(precision, (0, 0.0))
            self._paces[precision] = done + tokens, seconds + time.perf_counter() - mark
            self.on_batch()
            mark = time.perf_counter()

        vectors = self.embedder.embed(recipe, texts, precision=precision, on_tokens=count)
        if self.tokens_done > before:
            vectors[-1].cpu()  # a GPU's time is spent here, in the wait for its results
            count(0)
        return vectors

    def _embed(self, recipe: Recipe, task: Task, items: Items, precision: Precision) -> Outputs:
        if not (recipe.needs_fitting and self.fitter):
            return task.outputs(items, self.vectors(recipe, task.texts(items), precision))
        outputs = np.empty(len(items), np.float32)
        for places, fitted in self.fitter.by_fold(recipe, items):
            outputs[places] = self._embed(fitted, task, items[places], precision)
        return outputs

    def _compute(self, recipe: Recipe, task: Task, items: Items, precision: Precision) -> Outputs:
        outputs = self._embed(recipe, task, items, precision)
        if not np.isfinite(outputs).all():
            raise ScoreError(
                f"The template {recipe.template!r} gives vectors that are zero or not finite in "
                f"{precision}. Check the model's weights, or use another --precision."
            )
        return outputs

    def _key(self, recipe: Recipe, task: Task, precision: Precision) -> str:
        data = task.data
        fit = [self.fitter.fingerprint] if recipe.needs_fitting and self.fitter else []
        return digest([self.embedder.key(recipe), data.metric, data.fingerprint, precision, *fit])

    def _recall(self, key: str, task: Task) -> Outputs:
        """An output for each item, NaN where the cache has none."""
        stored = np.frombuffer(self._cache.get(key) or b"", _STORED)
        known = np.full(task.data.items, np.nan, np.float32)
        known[stored["item"]] = stored["output"]
        return known

    def _remember(self, key: str, known: Outputs) -> None:
        items = np.flatnonzero(~np.isnan(known))
        self._cache.put(key, np.rec.fromarrays([items, known[items]], dtype=_STORED).tobytes())


def check_varied(outputs: Outputs, recipe: Recipe, task: Task) -> None:
    if np.ptp(outputs) == 0:
        raise ScoreError(
            f"The template {recipe.template!r} gives every pair of {task.data.name!r} the same "
            "similarity, so it has no score. Check that the texts differ and that the model "
            "can read them."
        )
