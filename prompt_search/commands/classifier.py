"""What `finetune` starts from: a labelled file in three parts, and a first classifier."""

import logging
from dataclasses import replace

import numpy as np

from embedders.arrays import Arrays
from embedders.errors import DataError, SettingError
from embedders.recipe import Recipe
from embedders.training.examples import Examples
from prompt_search.models.model import Model
from prompt_search.predictors.regression import Regression
from prompt_search.settings.values import FEWEST_TO_DIVIDE
from prompt_search.steps.training.method import for_new_weights
from prompt_search.tasks import division
from prompt_search.tasks.classifying import ClassifierTask, by_label, check_classes
from prompt_search.tasks.finding import Splits, content_of, divided
from prompt_search.tasks.reading.sources import Sources, is_name
from prompt_search.tasks.reading.training_set import TrainingSet, clean
from reports import wording
from reports.record import Selection

log = logging.getLogger("prompt_search")

_PROBED_TEXTS = 2000


def classifier_data(sources: Sources, selection: Selection) -> tuple[Splits, TrainingSet]:
    """Divide the file, and give its parts for the labels that are left to train on."""
    splits = _divide(sources, selection)
    dev, test = splits.dev, splits.test
    corpus = clean(dev.data.name, splits.train_examples or [], *splits.texts())
    labels = sorted(set(corpus.examples.labels or ()))
    if len(labels) < 2:
        raise DataError(f"{dev.data.name!r} leaves one class to train on. Give more examples.")
    test = test.for_classifier(labels) if test else None
    return replace(splits, dev=dev.for_classifier(labels), test=test), corpus


def with_classifier(model: Model, examples: Examples) -> Recipe:
    """Start from a logistic regression, as a random layer's first steps would harm the vectors."""
    recipe = replace(for_new_weights(model.recipe.side("default")), unit=False)
    groups = by_label(zip(examples.columns[0], examples.labels or (), strict=True))
    labels, each = sorted(groups), max(2, _PROBED_TEXTS // len(groups))
    rows = [(text, number) for number, label in enumerate(labels) for text in groups[label][:each]]
    log.info("Fitting the classifier to start from, on %s texts.", f"{len(rows):,}")
    vectors = model.embedder.embed(recipe, [text for text, _ in rows]).cpu().numpy()
    weight, bias = Regression(vectors).fit(np.array([number for _, number in rows]), cost=1)
    return replace(recipe, classifier=Arrays.of(weight=weight, bias=bias), labels=tuple(labels))


def _divide(sources: Sources, selection: Selection) -> Splits:
    data, tests = selection.data, selection.test_data
    if len(data) != 1 or tests[1:] or is_name(data[0]):
        raise SettingError("`finetune` needs one --data: a table of texts and their labels.")
    sources = sources.reading("classification", selection.columns)
    labelled, tested = sources.dev_and_test(data[0], tests[0] if tests else None)
    if labelled.task != "classification":
        raise DataError(f"{labelled.name!r} is for {labelled.task}. Give texts and their labels.")
    check_classes(labelled.name, [label for _, label in labelled.rows])
    whole = ClassifierTask(labelled).counting_copies()
    if not division.can_divide([whole], near_copies=selection.near_copies):
        distinct = whole.data.items - whole.data.copies
        raise DataError(
            f"{labelled.name!r} has {distinct} distinct texts, too few to train and test "
            f"on. Give at least {FEWEST_TO_DIVIDE}, and ten or more of each class."
        )
    if whole.data.copies:
        log.warning("%s", wording.copies(whole.data))
    if selection.dev_share == 1:
        selection = selection.model_copy(update={"dev_share": division.DEV_OF_A_CLASSIFIER})
    selection = selection.model_copy(update={"content": content_of([labelled])})
    return divided(whole, ClassifierTask(tested) if tested else None, selection)
