"""The steps that fit a recipe to the user's data. The weights stay as they are.

Their candidates share their vectors, so each costs little more than its fit.
"""

from dataclasses import dataclass, replace

import numpy as np

from embedders.backends import local
from embedders.memory import can_keep
from embedders.protocol import Embedder
from embedders.recipe import LOCAL, LinearMap, RareWords, Recipe
from prompt_search.improving.context import RunContext
from prompt_search.improving.improve import Step
from prompt_search.scoring.system import System
from prompt_search.tasks.protocol import Task, all_items

STRENGTHS = (3.0, 0.5)
SHARES = (0.25, 0.5)  # of rare words
FEWEST_TO_FIT = 40
_FEWEST_DIMENSIONS = 32


class Passages(Step):
    """Scores a document past the length limit as its best passage."""

    title = "Trying passages"

    def estimate(self, best: System, run: RunContext) -> float:
        return 0

    def propose(self, best: System, run: RunContext) -> list[System]:
        recipe, embedder = _unwhitened(best), run.embedder(best.recipe)
        for request in run.dev.requests(np.arange(0)):
            if request.role == "document":
                divided = embedder.passages(recipe, request.texts, request.role)
                if any(len(passages) > 1 for passages in divided):
                    return [System.of(replace(recipe, passages=True))]
        return []


@dataclass(frozen=True)
class Maps(Step):
    """Fits a linear map of the vectors."""

    title = "Fitting a linear map"

    queries_only: bool = False

    def estimate(self, best: System, run: RunContext) -> float:
        task = run.train_and_dev
        if task is None or not _can_fit(run):
            return 0
        return run.evaluator.tokens_of(best.recipe.untransformed(), task.requests(all_items(task)))

    def fits(self, best: System, run: RunContext) -> float:
        return len(STRENGTHS) if _can_fit(run) else 0

    def propose(self, best: System, run: RunContext) -> list[System]:
        if not _can_fit(run):
            return []
        recipe = _unwhitened(best)
        run.embedder(recipe).forget_all_but(recipe)  # the fits need the room
        if not self.queries_only:
            run.keep_passes(recipe, map_layers(run.embedder(recipe), recipe, run.dev))
            # A map's bias does the work of denoising, which leaves an empty text no direction.
            recipe = replace(recipe, denoising="none")
        return self._mapped(recipe)

    def _mapped(self, recipe: Recipe) -> list[System]:
        maps = [LinearMap("discriminants", s, queries_only=self.queries_only) for s in STRENGTHS]
        return [System.of(replace(recipe, linear_map=each)) for each in maps]


class MapsOverLayers(Maps):
    """Fits a linear map of three layers, side by side."""

    title = "Fitting a linear map of several layers"

    def estimate(self, best: System, run: RunContext) -> float:
        return 0  # it rereads the passes of `Maps`

    def propose(self, best: System, run: RunContext) -> list[System]:
        recipe = best.recipe
        layers = map_layers(run.embedder(recipe), recipe, run.dev)
        if not (layers and _can_fit(run)):
            return []
        return self._mapped(replace(recipe.unrefined(), layers=layers, passages=recipe.passages))


class WithRareWords(Step):
    """Joins a vector of the text's rare words."""

    title = "Adding rare words"

    def estimate(self, best: System, run: RunContext) -> float:
        return 0

    def fits(self, best: System, run: RunContext) -> float:
        return len(SHARES) if best.recipe.backend == LOCAL and _can_fit(run) else 0

    def propose(self, best: System, run: RunContext) -> list[System]:
        if best.recipe.backend != LOCAL or not _can_fit(run):
            return []
        recipe = _unwhitened(best)
        return [System.of(replace(recipe, rare_words=RareWords(share))) for share in SHARES]


class Shrink(Step):
    """Halves a map's dimensions. A model that is otherwise left alone keeps its own."""

    title = "Trying fewer dimensions"

    def estimate(self, best: System, run: RunContext) -> float:
        return 0

    def fits(self, best: System, run: RunContext) -> float:
        return 0.5 if _can_fit(run) else 0  # it goes on only while it gains

    def propose(self, best: System, run: RunContext) -> list[System]:
        recipe, linear_map = _unwhitened(best), best.recipe.linear_map
        if linear_map is None or linear_map.fit != "discriminants":
            return []
        width = linear_map.dimensions or run.embedder(recipe).width_of(recipe.untransformed())
        if width // 2 < _FEWEST_DIMENSIONS:
            return []
        halved = replace(linear_map, dimensions=width // 2, arrays=None)
        return [System.of(replace(recipe, linear_map=halved))]


def map_layers(embedder: Embedder, recipe: Recipe, dev: Task) -> tuple[int, ...]:
    """Give the layers that a map may join, if their states can be kept."""
    if recipe.backend != LOCAL or recipe.truncate_dim:
        return ()
    embedder = local(embedder, "A map over several layers")
    texts = dev.data.pool + dev.data.items
    if not can_keep(4 * embedder.width * texts):  # three layers, and the plain vectors
        return ()
    depth = embedder.depth
    if recipe.readout == "mean":
        return tuple(sorted({0, depth // 2, depth}))
    # At a single position, the embeddings are the same for every text.
    return tuple(sorted({depth // 2, 3 * depth // 4, depth} - {0}))


def _can_fit(run: RunContext) -> bool:
    """Say whether there are enough labels, all of one kind, to fit to."""
    task = run.train_and_dev
    return not run.dev.parts and task is not None and task.data.items >= FEWEST_TO_FIT


def _unwhitened(best: System) -> Recipe:
    """What is fitted to the user's data takes a whitening's place."""
    return replace(best.recipe.unfitted(), whitening=None)
