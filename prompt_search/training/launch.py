"""From a user's arguments to a training under way: its processes, data, plan and folder."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import cast

from embedders.backends import Embedders, local
from embedders.errors import RunError, SettingError
from embedders.recipe import Readout
from embedders.training.learner import training_precision
from embedders.training.method import Method, Schedule
from embedders.training.team import Team
from prompt_search.hushing import hushed
from prompt_search.models.load import Loadable, as_released, load, run_of
from prompt_search.models.model import Model
from prompt_search.runs import folder
from prompt_search.runs.clock import Clock
from prompt_search.runs.run import Run
from prompt_search.runs.study.study import Study, quiet_optuna
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.scorer import Scorer
from prompt_search.settings.budget import parse_duration
from prompt_search.settings.values import DEFAULT_ENCODING, Texts
from prompt_search.tasks.finding import (
    FileOptions,
    Tasks,
    as_in_format_4,
    find_tasks,
    select,
    selection_of,
)
from prompt_search.tasks.protocol import all_items
from prompt_search.tasks.reading.sources import Sources
from prompt_search.tasks.reading.training_set import TrainingSet, find_training_set
from prompt_search.tasks.sides import for_task
from prompt_search.training.choices import choose_method
from prompt_search.training.driver import Driver
from prompt_search.training.options import Options
from prompt_search.training.plan import Plan
from prompt_search.training.source import check_unseen, select_after, whitened_on
from reports import wording
from reports.record import Record, Selection

log = logging.getLogger("prompt_search")

Prepared = tuple[Plan, Callable[[Driver], bool]]
"""A plan, and the work that carries it out."""


class Launch:
    def __init__(self, model: Loadable, options: Options, started: float) -> None:
        self._model, self.options, self._started = model, options, started
        self._team = Team(options.get("device", "auto"), options.get("trust_remote_code", False))
        self._in_format_4 = False

    def run(self, prepare: Callable[["Launch"], Prepared]) -> Run:
        """Of several processes, the first one prepares and trains, and all get its result."""
        if self._team.rank:
            if (record := self._team.follow()) is None:
                raise RunError("The first process has stopped, and its message says why.")
            return Run(record)
        with self._team.leading() as results:
            results.append(self._drive(*self._with_its_folder(prepare)))
        return Run(results[0])

    def _with_its_folder(self, prepare: Callable[["Launch"], Prepared]) -> Prepared:
        plan, work = prepare(self)
        if out := self.options.get("out"):
            return replace(plan, folder=Path(out).expanduser()), work
        path = self._default_folder(plan)
        if older := folder.older_runs(path):
            self._in_format_4 = True
            with hushed():
                begun, its_work = prepare(self)
            if (its_path := self._default_folder(begun)) in older:
                return replace(begun, folder=its_path), its_work
        return replace(plan, folder=path), work

    @cached_property
    def source(self) -> Run | None:
        return run_of(self._model)

    @cached_property
    def sources(self) -> Sources:
        return Sources(self.options.get("data_dir"), self.options.get("encoding", DEFAULT_ENCODING))

    def load(self) -> Model:
        options, model, device = self.options, self._model, self._team.device
        template, trusted = options.get("template"), options.get("trust_remote_code", False)
        readout = options.get("readout") or self._earlier_readout()
        earlier = folder.earlier_record(options.get("out"))
        began_in_format_4 = earlier is not None and not selection_of(earlier).near_copies
        if (self._in_format_4 or began_in_format_4) and not readout:
            model = as_released(model, template, device, trusted)
        return load(
            model,
            template=template,
            readout=readout,
            max_length=options.get("max_length"),
            device=device,
            trust_remote_code=trusted,
        )

    def plan(self, start: Model, corpus: Texts | None) -> Plan:
        """For contrastive training."""
        tasks = find_tasks(self.sources, self.selection(), training=corpus is None)
        dev, test = tasks.dev, tasks.test
        own, tested = (task.texts(all_items(task)) if task else [] for task in (dev, test))
        found = find_training_set(
            self.sources,
            corpus,
            dev.data.name,
            unlabelled=self.options.get("unlabelled", False),
            dev=own,
            test=tested,
            spare=tasks.spare,
            near_copies=tasks.selection.near_copies and not dev.is_named,
        )
        if found.about.is_own and tasks.selection.is_default:
            log.warning("%s", wording.not_your_data(dev.data))
        recipe, rivals = start.recipe.as_embedder(), self.source.templates if self.source else []
        if recipe.readout != "mask" and not recipe.prompt:
            recipe = for_task(recipe, dev)
        method = choose_method(
            local(start.embedder, "Training"), recipe, found.examples.kind, self.options, rivals
        )
        return self.assemble(replace(start, recipe=recipe), method, found, tasks)

    def assemble(self, start: Model, method: Method, corpus: TrainingSet, tasks: Tasks) -> Plan:
        """Its folder is not chosen yet."""
        options, seed = self.options, self.options.get("seed", 0)
        fitted_on = None
        if self.source:
            check_unseen(self.source.record, tasks)
            fitted_on = whitened_on(self.source.record, start.recipe, tasks)
        embedders = Embedders(self._team.device, options.get("trust_remote_code", False))
        self._scorer = Scorer(
            embedders.add(start.embedder, start.recipe), Cache(enabled=options.get("cache", True))
        )
        return Plan(
            folder=Path(),
            start=start.recipe,
            method=method,
            corpus=corpus,
            selection=tasks.selection,
            dev=tasks.dev,
            test=tasks.test,
            seeds=range(seed, seed + 1),
            time_limit=parse_duration(options.get("time_limit")),
            precision=training_precision(options.get("precision", "auto"), self._team.device),
            held_tokens=options.get("held_tokens"),
            whitened_on=fitted_on,
        )

    def _drive(self, plan: Plan, work: Callable[[Driver], bool]) -> Record:
        about = plan.corpus.about
        with (
            folder.claim(plan.folder),
            quiet_optuna(),
            Study.in_file(plan.folder / folder.STUDY, plan.identity, plan.dev.data.items) as study,
        ):
            schedule = self._schedule(plan, study)
            log.info(
                "%s Training %s steps at batch %s, with dev on %s, in %s.",
                *(wording.corpus(about), f"{schedule.steps:,}", schedule.batch_size),
                *(plan.dev.data.name, plan.folder),
            )
            if partner := plan.method.partner:
                log.info("The first template:  %s", plan.start.template)
                log.info("The second template: %s", partner)
            clock = Clock(self._started, plan.time_limit, self._scorer.seconds_for)
            show = self.options.get("progress")
            return Driver(plan, schedule, self._team, self._scorer, study, clock, show).drive(work)

    def _default_folder(self, plan: Plan) -> Path:
        """The same command finds the same folder again, however long it is given."""
        names = ("batch_size", "learning_rate", "epochs", "max_steps")
        settings = [plan.identity, [self.options.get(name) for name in names]]
        settings += [repr(plan.prompting.generator)] if plan.prompting else []
        return folder.default(plan.command, plan.start.base, plan.corpus.about.name, settings)

    def selection(self) -> Selection:
        """Data that is not given is that of the run which it starts from, divided as it was."""
        options, earlier = self.options, folder.earlier_record(self.options.get("out"))
        data, test_data = map(self.sources.hold, (options.get("data"), options.get("test_data")))
        seed = options.get("seed", 0)
        files = cast(FileOptions, {name: options.get(name) for name in FileOptions.__annotations__})
        if self.source:
            named = list(data), list(test_data)
            selection = select_after(self.source.record, self.sources, *named, seed, files, earlier)
        else:
            selection = select(data, test_data, seed, files, earlier)
        return as_in_format_4(selection) if self._in_format_4 else selection

    def _earlier_readout(self) -> Readout | None:
        """A run on a sentence embedder's mask goes on so."""
        earlier = folder.earlier_record(self.options.get("out"))
        return "mask" if earlier and earlier.settings.get("readout") == "mask" else None

    def _schedule(self, plan: Plan, study: Study) -> Schedule:
        """A resumed run keeps the batch and the rate that it began with, whatever its budget."""
        options, examples, team = self.options, plan.corpus.examples, self._team
        size, rate = options.get("batch_size"), options.get("learning_rate")
        budget = options.get("epochs"), options.get("max_steps")
        hurried = bool(plan.time_limit) and team.device == "cpu"
        fresh = Schedule.for_examples(examples, size, rate, *budget, hurried=hurried)
        if size and size > fresh.batch_size:
            log.warning("The corpus is smaller than a batch of %d, so it is one batch.", size)
        size = study.settle("--batch-size", size and fresh.batch_size, fresh.batch_size)
        name = "--lm-learning-rate" if plan.prompting else "--learning-rate"
        rate = study.settle(name, rate, fresh.learning_rate)
        if size < team.size:
            raise SettingError(f"A batch of {size} cannot be shared by {team.size} processes.")
        return Schedule.for_examples(examples, size, rate, *budget)
