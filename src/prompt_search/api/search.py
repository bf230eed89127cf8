"""Searching for a template."""

import logging
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any

from embedders.errors import PromptSearchError, SettingError
from embedders.precision import Precision
from embedders.recipe import DEFAULT_BASE, DEFAULT_MAX_LENGTH, Recipe, check_choice
from embedders.template import check_template
from generators.protocol import Generator
from prompt_search.api.run import Run
from prompt_search.cache import Cache
from prompt_search.data.corpus import FEWEST_TEXTS, Corpus, draw
from prompt_search.data.sources import Sources
from prompt_search.data.text import DEFAULT_ENCODING
from prompt_search.fitting import fitting_sets
from prompt_search.plugins import find_generator
from prompt_search.scoring import Scorer
from prompt_search.searching.budget import Budget, parse_duration
from prompt_search.searching.clock import Clock
from prompt_search.searching.folder import STUDY, claim, default, discard
from prompt_search.tasks.protocol import all_items
from prompt_search.tasks.similarity import SimilarityTask
from reports.record import Status

log = logging.getLogger("prompt_search")


def search(
    base: str | Path = DEFAULT_BASE,
    data: str | Path | None = None,
    generator: str | Generator = "greedy",
    *,
    template: str | None = None,
    test_data: str | Path | None = None,
    data_dir: str | Path | None = None,
    encoding: str = DEFAULT_ENCODING,
    out: str | Path | None = None,
    max_candidates: int | None = None,
    time_limit: str | float | None = None,
    exhaustive: bool = False,
    max_length: int = DEFAULT_MAX_LENGTH,
    device: str = "auto",
    precision: Precision = "auto",
    seed: int = 0,
    cache: bool = True,
    readout_search: bool = True,
    corpus: str | Path | None = None,
    progress: Callable[[Status], None] | None = None,
) -> Run:
    """Find the best template for `base` on `data`, and write the run to `out`.

    `template` is your present one: a baseline, and where `greedy` and `evolve` start. Calling
    again with the same `out` resumes. The other arguments are the command line's options.
    """
    started = time.perf_counter()
    budget = Budget(max_candidates, parse_duration(time_limit), exhaustive)
    recipe = Recipe(str(base), max_length=max_length)
    proposer = find_generator(generator)
    store = Cache(enabled=cache)
    check_choice("precision", precision, Precision)
    if template is not None:
        check_template(template)
    if seed < 0:
        raise SettingError(f"The seed {seed} must not be negative.")
    if corpus and not readout_search:
        raise SettingError("--corpus is for the read-out search, which is turned off. Drop one.")
    sources = Sources(data_dir, encoding)
    dev_pairs, test_pairs = sources.dev_and_test(data, test_data)
    dev, test = SimilarityTask(dev_pairs), SimilarityTask(test_pairs) if test_pairs else None
    drawn = _fitting_texts(sources, corpus, dev, test, seed) if readout_search else None

    # The same command finds the same folder again, however long it is given.
    settings: list[Any] = [recipe.to_json(), template, test and test.data.fingerprint, seed]
    settings += [max_candidates, exhaustive]
    settings += [drawn.texts] if corpus and drawn else []
    folder = Path(out).expanduser() if out else _default_folder(proposer, recipe, dev, settings)
    with claim(folder):
        log.info("Searching on %s (%s), in %s.", dev.data.name, dev.data.source, folder)
        from embedders.embedder import Embedder
        from prompt_search.searching.driver import drive
        from prompt_search.searching.plan import Plan
        from prompt_search.searching.study import WORDS, Study, quiet_optuna

        embedder = Embedder(recipe.base, device=device)
        plan = Plan(
            folder=folder,
            generator=proposer,
            recipe=embedder.pin(recipe),
            template=template,
            dev=dev,
            test=test,
            seed=seed,
            budget=budget,
            device=str(embedder.device),
            precision=embedder.racing_precision()
            if precision == "auto" and not exhaustive
            else embedder.resolve(precision),
            readout_search=readout_search,
            corpus=drawn,
        )
        for line in plan.references:  # refuses what this model cannot take, before a run exists
            embedder.key(line.recipe)
        scorer = Scorer(embedder, store)
        if drawn:
            scorer.fit_on(drawn, dev)
        if budget.seconds:
            scorer.find_pace(plan.recipe, dev)
        clock = Clock(started, budget.seconds, scorer.seconds_for)
        with quiet_optuna(), closing(Study(folder / STUDY, plan.identity, dev.data.items)) as study:
            try:
                return Run(drive(plan, scorer, study, clock, progress))
            except PromptSearchError:
                if not study.outcomes(WORDS):
                    study.close()
                    discard(folder)
                raise


def _fitting_texts(
    sources: Sources,
    corpus: str | Path | None,
    dev: SimilarityTask,
    test: SimilarityTask | None,
    seed: int,
) -> Corpus | None:
    """From `corpus`, else from the train split, else from dev itself. Never from test."""
    own, tested = dev.texts(all_items(dev)), test.texts(all_items(test)) if test else []
    if source := corpus or sources.training_split(dev.data.name):
        drawn = draw(*sources.texts(source), seed, test=tested, dev=own)
        if corpus or len(drawn.texts) >= FEWEST_TEXTS:
            drawn.require()
            return drawn
    drawn = draw(dev.data.name, own, seed, test=tested, cross_fitted=True)
    if min(map(len, fitting_sets(drawn, dev))) >= FEWEST_TEXTS:
        return drawn
    log.warning("%s has too few texts to fit a whitening. A --corpus adds one.", dev.data.name)
    return None


def _default_folder(
    generator: Generator, recipe: Recipe, dev: SimilarityTask, settings: list[Any]
) -> Path:
    words = [getattr(generator, name, None) for name in ("words", "templates")]
    words += filter(None, [getattr(generator, "report_settings", None)])
    settings = [dev.data.fingerprint, repr(words), settings]
    return default(generator.name, recipe.base, dev.data.name, settings)
