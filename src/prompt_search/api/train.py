"""Training a model's weights."""

import logging
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from embedders.errors import RunError, SettingError
from embedders.model import Model
from embedders.precision import Precision
from embedders.recipe import DEFAULT_BASE, Readout, check_choice
from embedders.training.method import Schedule
from prompt_search.api.load import load
from prompt_search.api.run import Run, open_run
from prompt_search.cache import Cache
from prompt_search.data.sources import Sources
from prompt_search.data.text import DEFAULT_ENCODING
from prompt_search.data.training import find_training_set
from prompt_search.scoring import Scorer
from prompt_search.searching import folder
from prompt_search.searching.budget import parse_duration
from prompt_search.searching.clock import Clock
from prompt_search.tasks.protocol import all_items
from prompt_search.tasks.similarity import SimilarityTask
from prompt_search.training.choices import Choices, check_choices, choose_method
from reports import wording
from reports.record import Status

if TYPE_CHECKING:
    from embedders.training.team import Team
    from prompt_search.searching.study import Study
    from prompt_search.training.plan import Plan

log = logging.getLogger("prompt_search")


def train(
    model: Model | Run | str | Path = DEFAULT_BASE,
    corpus: str | Path | Iterable[str] | None = None,
    *,
    template: str | None = None,
    readout: Readout | None = None,
    unlabelled: bool = False,
    data: str | Path | None = None,
    test_data: str | Path | None = None,
    data_dir: str | Path | None = None,
    encoding: str = DEFAULT_ENCODING,
    out: str | Path | None = None,
    time_limit: str | float | None = None,
    max_length: int | None = None,
    device: str = "auto",
    precision: Precision = "auto",
    seed: int = 0,
    seeds: int = 1,
    cache: bool = True,
    progress: Callable[[Status], None] | None = None,
    **choices: Unpack[Choices],
) -> Run:
    """Train a copy of `model`, or of whatever `load` opens, on `corpus`. The run goes to `out`.

    A run lends its runner-up as the second template, and its data. Calling again with the same
    `out` resumes. The other arguments are the command line's options.
    """
    started, limit = time.perf_counter(), parse_duration(time_limit)
    check_choices(choices)
    check_choice("precision", precision, Precision)
    if seed < 0 or seeds < 1:
        raise SettingError(f"--seed {seed} must be at least 0, and --seeds {seeds} at least 1.")

    from embedders.training.learner import training_precision
    from embedders.training.team import Team
    from prompt_search.searching.study import Study, quiet_optuna
    from prompt_search.training.driver import Driver
    from prompt_search.training.plan import Plan

    team = Team(device)
    if team.rank:
        if (record := team.follow()) is None:
            raise RunError("The first process has stopped, and its message says why.")
        return Run(record)
    with team.leading() as results:
        source, sources = _source_run(model), Sources(data_dir, encoding)
        dev, test = _tasks(sources, data, test_data, source)
        own, tested = (task.texts(all_items(task)) if task else [] for task in (dev, test))
        found = find_training_set(
            sources, corpus, dev.data.name, unlabelled=unlabelled, dev=own, test=tested
        )
        given = model.model if isinstance(model, Run) else model
        start = load(
            given, template=template, readout=readout, max_length=max_length, device=team.device
        )
        rivals = source.templates if source else []
        plan = Plan(
            folder=Path(),
            start=start.recipe,
            method=choose_method(
                start.embedder, start.recipe, found.examples.kind, choices, rivals
            ),
            corpus=found,
            dev=dev,
            test=test,
            seeds=range(seed, seed + seeds),
            time_limit=limit,
            precision=training_precision(precision, team.device),
            held_tokens=choices.get("held_tokens"),
        )
        # The same command finds the same folder again, however long it is given.
        asked = [choices.get(n) for n in ("batch_size", "learning_rate", "epochs", "max_steps")]
        named = folder.default("train", start.recipe.base, found.about.name, [plan.identity, asked])
        plan = replace(plan, folder=Path(out).expanduser() if out else named)
        scorer = Scorer(start.embedder, Cache(enabled=cache))
        del start  # the scorer lets these weights go when training begins
        with (
            folder.claim(plan.folder),
            quiet_optuna(),
            closing(Study(plan.folder / folder.STUDY, plan.identity, dev.data.items)) as study,
        ):
            schedule = _schedule(study, plan, choices, team)
            log.info(
                "%s Training %s steps at batch %s, with dev on %s, in %s.",
                *(wording.corpus(found.about), f"{schedule.steps:,}", schedule.batch_size),
                *(dev.data.name, plan.folder),
            )
            if partner := plan.method.partner:
                log.info("The first template:  %s", plan.start.template)
                log.info("The second template: %s", partner)
            clock = Clock(started, limit, scorer.seconds_for)
            results.append(Driver(plan, schedule, team, scorer, study, clock, progress).drive())
    return Run(results[0])


def _source_run(model: Model | Run | str | Path) -> Run | None:
    """The run that `model` is, or is the winner of."""
    if isinstance(model, Model | Run):
        return model if isinstance(model, Run) else None
    path = Path(model).expanduser()
    path = path.parent if path.name == folder.MODEL else path
    return open_run(path) if (path / folder.RECORD).is_file() else None


def _tasks(
    sources: Sources, data: str | Path | None, test_data: str | Path | None, source: Run | None
) -> tuple[SimilarityTask, SimilarityTask | None]:
    if data is None and source:
        dev, test = source.record.dev, source.record.test
        data, test_data = dev.name, test_data or (test.name if test else None)
        log.info("The data is that of %s. --data names other.", source.path)
    dev_pairs, test_pairs = sources.dev_and_test(data, test_data)
    return SimilarityTask(dev_pairs), SimilarityTask(test_pairs) if test_pairs else None


def _schedule(study: "Study", plan: "Plan", choices: Choices, team: "Team") -> Schedule:
    """A resumed run keeps the batch and the rate that it began with, whatever its new budget."""
    size, rate = choices.get("batch_size"), choices.get("learning_rate")
    budget = choices.get("epochs"), choices.get("max_steps")
    examples, hurried = plan.corpus.examples, bool(plan.time_limit) and team.device == "cpu"
    fresh = Schedule.for_examples(examples, size, rate, *budget, hurried=hurried)
    if size and size > fresh.batch_size:
        log.warning("The corpus is smaller than a batch of %d, so all of it is one batch.", size)
    size = study.settle("--batch-size", size and fresh.batch_size, fresh.batch_size)
    rate = study.settle("--learning-rate", rate, fresh.learning_rate)
    if size < team.size:
        raise SettingError(f"A batch of {size} cannot be shared by {team.size} processes.")
    return Schedule.for_examples(examples, size, rate, *budget)
