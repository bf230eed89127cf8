"""The table of fits, and their cross-fitting on the task that a search scores."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from embedders.backends import Embedders
from embedders.errors import DataError, ScoreError
from embedders.precision import EXACT
from embedders.recipe import Recipe, digest
from prompt_search.data.corpus import Corpus
from prompt_search.fitting.discriminants import DiscriminantFit
from prompt_search.fitting.protocol import Fit, FitData, Vectoriser
from prompt_search.fitting.rare_words import RareWordsFit
from prompt_search.fitting.texts import FOLDS, fitting_sets, fold_of_each
from prompt_search.fitting.whitening import WhiteningFit
from prompt_search.tasks import division
from prompt_search.tasks.protocol import Items, Task, only

FITS: dict[str, Callable[[Vectoriser, Embedders], Fit]] = {
    "rare words": RareWordsFit,
    "whitening": WhiteningFit,
    "discriminants": DiscriminantFit,
}
"""A recipe's `pending_fits` are names in this table."""


class Fitter:
    """Fits what a recipe still lacks, on a corpus and on one task.

    If there is a `train` task apart from that one, labels are learned from it, without folds.
    """

    def __init__(
        self,
        corpus: Corpus | None,
        task: Task | None,
        embed: Vectoriser,
        embedders: Embedders,
        train: Task | None = None,
    ) -> None:
        self._corpus, self._task, self._train = corpus, task, train
        self._fits = {name: make(embed, embedders) for name, make in FITS.items()}
        self._texts = [tuple(corpus.texts) if corpus else ()]
        if corpus and task:
            self._texts = [tuple(texts) for texts in fitting_sets(corpus, task)]
        self._precision = corpus.precision if corpus else EXACT
        self.fingerprint = digest([self._texts, train.data.fingerprint] if train else self._texts)
        if self._precision != EXACT:
            self.fingerprint = digest([self.fingerprint, self._precision])
        self.fewest_texts = min(map(len, self._texts))
        self._parts: dict[bytes, Task] = {}

    def fit(self, recipe: Recipe) -> Recipe:
        """Fit on all the data, which gives the recipe to save and to score on other data."""
        texts = self._corpus.texts if self._corpus else ()
        return self._fit(recipe, FitData(tuple(texts), self._task))

    def by_fold(self, recipe: Recipe, items: Items) -> Iterator[tuple[Items, Recipe]]:
        """Yield some places in `items`, each time with a recipe that was not fitted on them."""
        assert self._task
        uses_labels = any(self._fits[name].uses_labels for name in recipe.pending_fits)
        corpus = self._corpus if recipe.whitening else None
        if not (corpus or uses_labels):
            yield np.arange(len(items)), self.fit(recipe)
            return
        if uses_labels and self._train:
            yield np.arange(len(items)), self._fit(recipe, FitData(self._texts[0], self._train))
            return
        if corpus and (corpus.about.cross_fitted or not uses_labels):
            fold_of = fold_of_each(corpus, self._task)
        else:
            fold_of = self._task.folds_to_fit(FOLDS)
        for fold in np.unique(fold_of[items]):
            data = FitData(self._texts[fold % len(self._texts)])
            if uses_labels:
                data = data._replace(task=self._without(fold_of == fold))
            yield np.flatnonzero(fold_of[items] == fold), self._fit(recipe, data)

    def to_learn_from(self, items: Items, uses_labels: bool) -> Iterator[tuple[Items, Task]]:
        """Yield some places in `items`, each time with the task to fit their predictor to."""
        assert self._task
        if not uses_labels:
            yield np.arange(len(items)), self._task
            return
        train = self._train
        # A fold's pool has train's labels too, beside those of the other folds.
        if train and (not self._task.data.pool or train.data.items >= division.ENOUGH_TO_FIT):
            yield np.arange(len(items)), train
            return
        fold_of = self._task.folds_to_fit(FOLDS)
        for fold in np.unique(fold_of[items]):
            yield np.flatnonzero(fold_of[items] == fold), self._without(fold_of == fold)

    def _without(self, is_held: NDArray[np.bool_]) -> Task:
        """Give the same object for a fold each time, since fits keep their work by it."""
        assert self._task
        key = is_held.tobytes()
        if key not in self._parts:
            try:
                self._parts[key] = only(self._task, np.flatnonzero(~is_held))
            except DataError as error:
                message = "Without one of its folds, dev has too little to fit on."
                raise ScoreError(message) from error
        return self._parts[key]

    def _fit(self, recipe: Recipe, data: FitData) -> Recipe:
        data = data._replace(precision=self._precision)
        for name in recipe.pending_fits:
            recipe = self._fits[name].fit(recipe, data)
        return recipe
