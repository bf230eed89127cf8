"""Tuning a template as vectors."""

import math
import time
from dataclasses import replace
from typing import Unpack

from embedders.backends import local
from embedders.errors import SettingError
from embedders.recipe import DEFAULT_BASE
from generators.optiprompt import OptiPrompt
from prompt_search.models.load import Loadable
from prompt_search.runs.run import Run
from prompt_search.settings.budget import Budget
from prompt_search.settings.values import Texts
from prompt_search.training.choices import clearly_different
from prompt_search.training.options import Options, check_options

_TEMPLATES = 3  # of a run's, to start from
_DISCRETE = 5  # of a run's, to show beside the prompts


def optiprompt(
    model: Loadable = DEFAULT_BASE,
    corpus: Texts | None = None,
    *,
    freeze_lm: bool = True,
    deep: bool | None = None,
    extra_vectors: int | None = None,
    lm_learning_rate: float | None = None,
    max_candidates: int | None = None,
    **options: Unpack[Options],
) -> Run:
    """Tune the template of `model`, or of whatever `load` opens, as vectors.

    Optuna searches whichever of `deep`, `extra_vectors`, `learning_rate` and `temperature` are not
    given, and a run's best templates. The other arguments are those of `train`.
    """
    started = time.perf_counter()
    check_options(options)
    Budget(max_candidates)
    if (extra_vectors or 0) < 0:
        raise SettingError(f"--extra-vectors {extra_vectors} must not be negative.")
    if lm_learning_rate is not None and (freeze_lm or not 0 < lm_learning_rate < math.inf):
        raise SettingError("--lm-learning-rate must be more than 0, and needs --no-freeze-lm.")

    from prompt_search.runs.study.study import quiet_optuna
    from prompt_search.training.launch import Launch, Prepared
    from prompt_search.training.plan import Prompting
    from prompt_search.training.tuning import PromptSearch

    rate, template = options.get("learning_rate"), options.get("template")
    options["learning_rate"] = lm_learning_rate
    options["head"] = bool(options.get("head"))
    if not options.get("second_template"):
        options["views"] = options.get("views") or "dropout"

    def prepare(launch: Launch) -> Prepared:
        start = launch.load()
        embedder = local(start.embedder, "Training")
        plan, source = launch.plan(start, corpus), launch.source
        recipe = replace(plan.method.recipe, prompt=None)
        if extra_vectors == 0 and not embedder.tokenizer.tunable(recipe):
            raise SettingError(f"{recipe.template!r} has no token to tune. Add --extra-vectors.")
        free = source and not template and recipe.readout == "mask" and not recipe.masks
        rivals = clearly_different(recipe.template, source.templates if source and free else [])
        templates = list(dict.fromkeys([recipe.template, *rivals]))[:_TEMPLATES]
        generator = OptiPrompt(templates, rate, extra_vectors, options.get("temperature"), deep)
        same_dev = source and source.record.dev.fingerprint == plan.dev.data.fingerprint
        searched = source and same_dev and not source.record.training
        discrete = source.record.entries[:_DISCRETE] if source and searched else []
        prompting = Prompting(generator, max_candidates, discrete)
        method = replace(plan.method, recipe=recipe, frozen=freeze_lm)
        with quiet_optuna():
            search = PromptSearch(embedder, prompting)
        return replace(plan, method=method, prompting=prompting), search

    return Launch(model, options, started).run(prepare)
