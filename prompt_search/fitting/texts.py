"""Choosing the texts to fit on: a corpus, or in folds the very texts that are scored."""

import logging
from collections.abc import Iterable

import numpy as np

from prompt_search.data.corpus import FEWEST_TEXTS, USUAL_TEXTS, Corpus, draw, identity
from prompt_search.settings.values import Texts
from prompt_search.tasks.finding import Splits
from prompt_search.tasks.protocol import Items, Task, all_items
from prompt_search.tasks.reading.sources import Sources
from reports.record import Selection

log = logging.getLogger("prompt_search")
FOLDS = 4


def fitting_texts(
    sources: Sources, corpus: Texts | None, splits: Splits, later_corpus: Texts | None = None
) -> Corpus | None:
    """Draw from `corpus`, else from what there is to train on, else from dev. Never from test.

    `later_corpus` is what a pipeline's later stages train on. It may be too small for a whitening.
    """
    dev, seed = splits.dev, splits.selection.seed
    own, tested = splits.texts()
    if corpus is not None:
        drawn = draw(*sources.texts(corpus), seed, test=tested, dev=own)
        drawn.require()
        return drawn
    if later_corpus is not None:
        drawn = draw(*sources.texts(later_corpus), seed, test=tested, dev=own)
        if len(drawn.texts) >= FEWEST_TEXTS:
            return drawn
    elif training := _training_texts(sources, splits):
        drawn = draw(*training, seed, test=tested, dev=own, most=USUAL_TEXTS)
        if len(drawn.texts) >= FEWEST_TEXTS:
            return drawn
    if not (crossed := cross_fitting_texts(dev, splits.selection, tested)):
        log.warning("%s has too few texts to fit a whitening. A --corpus adds one.", dev.data.name)
    return crossed


def _training_texts(sources: Sources, splits: Splits) -> tuple[str, Iterable[str]] | None:
    name = splits.dev.data.name
    if splits.train_examples:
        return name, (text for example in splits.train_examples for text in example.texts)
    split = None if splits.dev.parts else sources.training_split(name)
    return sources.texts(split) if split else None


def cross_fitting_texts(dev: Task, selection: Selection, tested: Iterable[str]) -> Corpus | None:
    texts = dev.texts(all_items(dev))
    drawn = draw(dev.data.name, texts, selection.seed, test=tested, cross_fitted=True)
    return drawn if min(map(len, fitting_sets(drawn, dev))) >= FEWEST_TEXTS else None


def fitting_sets(corpus: Corpus, task: Task) -> list[list[str]]:
    """What each fold's items are scored with a fit to. Without cross-fitting there is one fold."""
    if not corpus.about.cross_fitted:
        return [corpus.texts]
    fold_of, sets = fold_of_each(corpus, task), []
    for fold in range(FOLDS):
        own = set(map(identity, task.texts(np.flatnonzero(fold_of == fold))))
        sets.append([text for text in corpus.texts if identity(text) not in own])
    return sets


def fold_of_each(corpus: Corpus, task: Task) -> Items:
    if not corpus.about.cross_fitted:
        return np.zeros(task.data.items, np.intp)
    return task.groups % FOLDS
