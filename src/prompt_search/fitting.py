"""Fitting a recipe's whitening: on a corpus, or cross-fitted on the very texts that are scored."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np

from embedders.arrays import Arrays
from embedders.recipe import Recipe, digest
from prompt_search.data.corpus import FEWEST_TEXTS, Corpus, draw, identity
from prompt_search.data.held import Texts
from prompt_search.data.sources import Sources
from prompt_search.tasks.protocol import Items, Task, all_items

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger("prompt_search")

FOLDS = 4
_BASES_KEPT = 48

Embed = Callable[[Recipe, Sequence[str]], "Tensor"]


def fitting_texts(
    sources: Sources, corpus: Texts | None, dev: Task, test: Task | None, seed: int
) -> Corpus | None:
    """From `corpus`, else from the train split, else from dev itself. Never from test."""
    own, tested = dev.texts(all_items(dev)), test.texts(all_items(test)) if test else []
    split = None if dev.parts or corpus is not None else sources.training_split(dev.data.name)
    if (source := split if corpus is None else corpus) is not None:
        drawn = draw(*sources.texts(source), seed, test=tested, dev=own)
        if corpus is not None or len(drawn.texts) >= FEWEST_TEXTS:
            drawn.require()
            return drawn
    if not (crossed := cross_fitting_texts(dev, seed, tested)):
        log.warning("%s has too few texts to fit a whitening. A --corpus adds one.", dev.data.name)
    return crossed


def cross_fitting_texts(dev: Task, seed: int, tested: Iterable[str]) -> Corpus | None:
    drawn = draw(dev.data.name, dev.texts(all_items(dev)), seed, test=tested, cross_fitted=True)
    return drawn if min(map(len, fitting_sets(drawn, dev))) >= FEWEST_TEXTS else None


def fitting_sets(corpus: Corpus, task: Task) -> list[list[str]]:
    """What each fold's items are scored with a fit to. Without cross-fitting there is one fold."""
    if not corpus.about.cross_fitted:
        return [corpus.texts]
    folds = ({*map(identity, task.texts(all_items(task)[fold::FOLDS]))} for fold in range(FOLDS))
    return [[text for text in corpus.texts if identity(text) not in own] for own in folds]


class Fitter:
    def __init__(self, corpus: Corpus, task: Task, embed: Embed) -> None:
        self._embed, self._texts = embed, tuple(corpus.texts)
        self._folds = [tuple(texts) for texts in fitting_sets(corpus, task)]
        self._basis = lru_cache(_BASES_KEPT)(self._fit_basis)
        self.fingerprint = digest(self._folds)
        self.fewest_texts = min(map(len, self._folds))

    def fit(self, recipe: Recipe) -> Recipe:
        """On all the texts: the recipe to save, and to score on other data."""
        return self._fit(recipe, self._texts)

    def by_fold(self, recipe: Recipe, items: Items) -> Iterator[tuple[Items, Recipe]]:
        """Places in `items`, with a recipe that was not fitted on their texts."""
        for fold, texts in enumerate(self._folds):
            if len(places := np.flatnonzero(items % len(self._folds) == fold)):
                yield places, self._fit(recipe, texts)

    def _fit(self, recipe: Recipe, texts: tuple[str, ...]) -> Recipe:
        return recipe.with_basis(self._basis(replace(recipe, whitening=None), texts))

    def _fit_basis(self, recipe: Recipe, texts: tuple[str, ...]) -> Arrays:
        from embedders.whitening import fit_basis

        return fit_basis(self._embed(recipe, texts))
