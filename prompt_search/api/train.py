"""Training a model's weights."""

import time
from typing import Unpack

from embedders.recipe import DEFAULT_BASE
from prompt_search.models.load import Loadable
from prompt_search.runs.run import Run
from prompt_search.settings.values import Texts
from prompt_search.training.options import Options, check_options


def train(
    model: Loadable = DEFAULT_BASE,
    corpus: Texts | None = None,
    *,
    seeds: int = 1,
    **options: Unpack[Options],
) -> Run:
    """Train a copy of `model`, or of whatever `load` opens, on `corpus`. The run goes to `out`.

    A run lends its runner-up as the second template, and its data. Calling again with the same
    `out` resumes. The other arguments are the command line's options.
    """
    started = time.perf_counter()
    check_options(options, seeds)

    from prompt_search.training.driver import train_seeds
    from prompt_search.training.launch import Launch, Prepared

    def prepare(launch: Launch) -> Prepared:
        return launch.plan(launch.load(), corpus).repeated(seeds), train_seeds

    return Launch(model, options, started).run(prepare)
