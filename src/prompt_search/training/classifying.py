"""The plan of `finetune`: a labelled file in three parts, and a classifier to start from."""

import logging
from dataclasses import replace

import numpy as np

from embedders.arrays import Arrays
from embedders.errors import DataError, SettingError
from embedders.recipe import Recipe
from embedders.training.examples import Examples
from embedders.training.method import LABELLED_TOKENS, Method
from prompt_search.data.sources import Sources, is_name
from prompt_search.data.training import clean
from prompt_search.model import Model
from prompt_search.probing import fit_linear
from prompt_search.tasks import division
from prompt_search.tasks.classifying import ClassifierTask, by_label, check_classes
from prompt_search.tasks.finding import Tasks
from prompt_search.tasks.protocol import all_items
from prompt_search.training.choices import for_new_weights
from prompt_search.training.launch import Launch
from prompt_search.training.plan import Plan
from reports.record import Selection

log = logging.getLogger("prompt_search")

_DEV = 0.2  # of what is not held out
_PROBED_TEXTS = 2000


def plan_classifier(launch: Launch) -> Plan:
    tasks = _divide(launch.sources, launch.selection())
    dev, test = tasks.dev, tasks.test
    scored = (task.texts(all_items(task)) if task else [] for task in (dev, test))
    found = clean(dev.data.name, tasks.spare or [], *scored)
    labels = sorted(set(found.examples.labels or ()))
    if len(labels) < 2:
        raise DataError(f"{dev.data.name!r} leaves one class to train on. Give more examples.")
    dev, test = dev.for_classifier(labels), test.for_classifier(labels) if test else None
    given = launch.load()
    start = replace(
        given, recipe=replace(for_new_weights(given.recipe.side("default")), unit=False)
    )
    start = replace(start, recipe=_with_probe(start, found.examples, labels))
    method = Method(
        start.recipe, sentence_tokens=launch.options.get("sentence_tokens") or LABELLED_TOKENS
    )
    return launch.assemble(start, method, found, replace(tasks, dev=dev, test=test))


def _divide(sources: Sources, selection: Selection) -> Tasks:
    data, tests = selection.data, selection.test_data
    if len(data) != 1 or tests[1:] or is_name(data[0]):
        raise SettingError("`finetune` needs one --data: a table of texts and their labels.")
    sources = sources.reading("classification", selection.columns)
    labelled, tested = sources.dev_and_test(data[0], tests[0] if tests else None)
    if labelled.task != "classification":
        raise DataError(f"{labelled.name!r} is for {labelled.task}. Give texts and their labels.")
    check_classes(labelled.name, [label for _, label in labelled.rows])
    whole = ClassifierTask(labelled)
    if whole.data.items < division.FEWEST_TO_DIVIDE:
        raise DataError(
            f"{labelled.name!r} has {whole.data.items} distinct texts, too few to train and test "
            f"on. Give at least {division.FEWEST_TO_DIVIDE}, and ten or more of each class."
        )
    holdout = division.HOLDOUT if selection.holdout is None else selection.holdout
    sample = division.SAMPLE if selection.sample is None else selection.sample
    dev, held, spare = division.divide(
        whole, selection.seed, 0 if tested else holdout, sample, _DEV
    )
    test = ClassifierTask(tested) if tested else held
    return Tasks(selection, dev, test, [], whole.examples(spare))


def _with_probe(model: Model, examples: Examples, labels: list[str]) -> Recipe:
    """A logistic regression on the frozen vectors: a random layer's first steps would harm them."""
    groups = by_label(zip(examples.columns[0], examples.labels or (), strict=True))
    each = max(2, _PROBED_TEXTS // len(labels))
    rows = [(text, number) for number, label in enumerate(labels) for text in groups[label][:each]]
    log.info("Fitting the classifier to start from, on %s texts.", f"{len(rows):,}")
    vectors = model.embedder.embed(model.recipe, [text for text, _ in rows]).cpu().numpy()
    weight, bias = fit_linear(vectors, np.array([number for _, number in rows]))
    classifier = Arrays.of(weight=weight, bias=bias)
    return replace(model.recipe, classifier=classifier, labels=tuple(labels))
