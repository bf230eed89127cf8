"""Fine-tuning a model as a classifier."""

import time
from typing import Unpack, cast

from embedders.recipe import DEFAULT_BASE
from prompt_search.models.load import Loadable
from prompt_search.runs.run import Run
from prompt_search.settings.values import Named
from prompt_search.training.options import Options, SharedOptions, check_options


def finetune(
    model: Loadable = DEFAULT_BASE,
    data: Named = None,
    *,
    seeds: int = 1,
    **options: Unpack[SharedOptions],
) -> Run:
    """Train a copy of `model`, with a classifier on its vector, on `data`: texts and their labels.

    `load(run).predict(texts)` then gives labels. The other arguments are those of `train`.
    """
    started = time.perf_counter()
    check_options(options, seeds, SharedOptions)

    from prompt_search.training.classifying import plan_classifier
    from prompt_search.training.driver import train_seeds
    from prompt_search.training.launch import Launch, Prepared

    def prepare(launch: Launch) -> Prepared:
        return plan_classifier(launch).repeated(seeds), train_seeds

    return Launch(model, cast(Options, {**options, "data": data}), started).run(prepare)
