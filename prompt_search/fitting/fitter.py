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
from prompt_search.settings.values import Texts
from prompt_search.tasks.finding import Tasks
from prompt_search.tasks.protocol import Items, Task, all_items
from prompt_search.tasks.reading.sources import Sources
from reports.record import Selection

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger("prompt_search")

FOLDS = 4
_BASES_KEPT = 48

Embed = Callable[[Recipe, Sequence[str]], "Tensor"]


def fitting_texts(sources: Sources, corpus: Texts | None, tasks: Tasks) -> Corpus | None:
    """From `corpus`, else from what there is to train on, else from dev itself. Never from test."""
    dev, test, seed = tasks.dev, tasks.test, tasks.selection.seed
    own, tested = dev.texts(all_items(dev)), test.texts(all_items(test)) if test else []
    if corpus is not None:
        drawn = draw(*sources.texts(corpus), seed, test=tested, dev=own)
        drawn.require()
        return drawn
    if training := _training_texts(sources, tasks):
        drawn = draw(*training, seed, test=tested, dev=own)
        if len(drawn.texts) >= FEWEST_TEXTS:
            return drawn
    if not (crossed := cross_fitting_texts(dev, tasks.selection, tested)):
        log.warning("%s has too few texts to fit a whitening. A --corpus adds one.", dev.data.name)
    return crossed


def _training_texts(sources: Sources, tasks: Tasks) -> tuple[str, Iterable[str]] | None:
    name = tasks.dev.data.name
    if tasks.spare:
        return name, (text for example in tasks.spare for text in example.texts)
    split = None if tasks.dev.parts else sources.training_split(name)
    return sources.texts(split) if split else None


def cross_fitting_texts(dev: Task, selection: Selection, tested: Iterable[str]) -> Corpus | None:
    texts = dev.texts(all_items(dev))
    drawn = draw(dev.data.name, texts, selection.seed, test=tested, cross_fitted=True)
    drawn = replace(drawn, near_copies=selection.near_copies)
    return drawn if min(map(len, fitting_sets(drawn, dev))) >= FEWEST_TEXTS else None


def fitting_sets(corpus: Corpus, task: Task) -> list[list[str]]:
    """What each fold's items are scored with a fit to. Without cross-fitting there is one fold."""
    if not corpus.about.cross_fitted:
        return [corpus.texts]
    fold_of, sets = _fold_of_each(corpus, task), []
    for fold in range(FOLDS):
        own = set(map(identity, task.texts(np.flatnonzero(fold_of == fold))))
        sets.append([text for text in corpus.texts if identity(text) not in own])
    return sets


def _fold_of_each(corpus: Corpus, task: Task) -> Items:
    if not corpus.about.cross_fitted:
        return np.zeros(task.data.items, np.intp)
    return (task.groups if corpus.near_copies else all_items(task)) % FOLDS


class Fitter:
    def __init__(self, corpus: Corpus, task: Task, embed: Embed) -> None:
        self._embed, self._texts = embed, tuple(corpus.texts)
        self._folds = [tuple(texts) for texts in fitting_sets(corpus, task)]
        self._fold_of = _fold_of_each(corpus, task)
        self._basis = lru_cache(_BASES_KEPT)(self._fit_basis)
        self.fingerprint = digest(self._folds)
        self.fewest_texts = min(map(len, self._folds))

    def fit(self, recipe: Recipe) -> Recipe:
        """On all the texts: the recipe to save, and to score on other data."""
        return self._fit(recipe, self._texts)

    def by_fold(self, recipe: Recipe, items: Items) -> Iterator[tuple[Items, Recipe]]:
        """Places in `items`, with a recipe that was not fitted on their texts."""
        for fold, texts in enumerate(self._folds):
            if len(places := np.flatnonzero(self._fold_of[items] == fold)):
                yield places, self._fit(recipe, texts)

    def _fit(self, recipe: Recipe, texts: tuple[str, ...]) -> Recipe:
        return recipe.with_basis(self._basis(replace(recipe, whitening=None), texts))

    def _fit_basis(self, recipe: Recipe, texts: tuple[str, ...]) -> Arrays:
        from embedders.whitening import fit_basis

        return fit_basis(self._embed(recipe, texts))
