"""The story of every run, from its plan to its record."""

import logging
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from embedders.backends import Embedders
from embedders.budget import TokenBudget
from embedders.errors import BudgetError, RunError, first_line
from embedders.files import write_text
from prompt_search.assessing.assess import Assessment, assess, diagnose, estimate
from prompt_search.commands.outline import outline
from prompt_search.improving.context import RunContext
from prompt_search.improving.history import History
from prompt_search.improving.journal import Journal
from prompt_search.improving.stages import Work, work_through
from prompt_search.plan import Plan
from prompt_search.recording.recorder import Recorder
from prompt_search.runs.budget import Budget
from prompt_search.runs.folder import discard, earlier_record
from prompt_search.runs.hosting import joined, open_study
from prompt_search.runs.layout import MODEL
from prompt_search.runs.progress import Progress
from prompt_search.runs.run import Run
from prompt_search.runs.study.database import Database
from prompt_search.runs.study.study import Study, quiet_optuna
from prompt_search.runs.upgrade import is_of_an_earlier_release
from prompt_search.runs.workers import helping
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.evaluator import Evaluator
from prompt_search.scoring.meter import Meter
from prompt_search.scoring.system import System
from prompt_search.settings.shared import RunSettings
from reports.record import Record

log = logging.getLogger("prompt_search")

_BEFORE_THE_FOLDS = 0.4  # of a time limit


def carry_out(settings: RunSettings, make_plan: Callable[[Embedders], Plan], started: float) -> Run:
    """Run a search, a training or a pipeline, or resume it. Its time counts from `started`."""
    evaluator, budget, progress = _equip(settings, started, settings.seconds)

    # Read the data and open the base. A mistake shows here, before any folder is made.
    plan = make_plan(evaluator.embedders)
    earlier = earlier_record(plan.folder)
    if earlier and is_of_an_earlier_release(earlier):
        return _as_it_was_left(earlier, plan)

    # Lock the folder, check that it holds this very run if any, and start further workers.
    stages = [stage.folder for stage in plan.starts[0].stages if stage.folder]
    take_away = partial(discard, plan.folder, stages, plan.files)
    deadline = time.time() + budget.left if budget.limit else None
    jobs = [partial(_help, _for_worker(plan, d), deadline) for d in plan.host.other_devices]
    with open_study(plan.folder, plan.host, plan.identity, take_away) as study, helping(jobs):
        for name, text in plan.files.items():
            write_text(plan.folder / name, text)
        run = make_context(plan, evaluator, study, budget, progress)
        work = Work(plan.starts[0], journals=[run.journal])
        recorder = Recorder(plan, work, run)

        # The record, the report and the best model are written however this ends.
        try:
            found = _improve_and_assess(plan, replace(run, checkpoint=recorder.checkpoint), work)
            if advised := recorder.stands_for(found):
                found = _diagnosed(found, advised, work, plan, run)
            progress.finish()
        except BaseException:
            recorder.write_unfinished("interrupted")
            raise
        return Run(recorder.write("out of time" if budget.is_cut else "finished", found))


def make_context(
    plan: Plan, evaluator: Evaluator, study: Study, budget: Budget, progress: Progress
) -> RunContext:
    """Give the steps all that they may see of a plan, which is nothing of test."""
    splits = plan.splits
    # Fits, hybrids and folds all read the same vectors again.
    evaluator = replace(evaluator, keeps_all=splits.is_user_data or bool(splits.folds))
    return RunContext(
        dev=splits.dev,
        train=splits.train,
        train_and_dev=splits.train_and_dev,
        corpus=plan.corpus,
        seed=plan.settings.seed,
        folder=plan.folder,
        evaluator=evaluator.fitting_on(plan.corpus, splits.dev, splits.train),
        study=study,
        proposals=study,
        budget=budget,
        progress=progress,
        journal=Journal(History(System.of(plan.starts[0].recipe))),
    )


def _improve_and_assess(plan: Plan, run: RunContext, work: Work) -> Assessment:
    log.info("Choosing on %s (%s), in %s.", run.dev.data.name, run.dev.data.source, run.folder)
    if run.budget.limit is not None:
        run.evaluator.find_pace(plan.starts[0].recipe, run.dev)
    choosing = run
    if plan.splits.folds:
        choosing = replace(run, budget=run.budget.share(_BEFORE_THE_FOLDS))
    run.budget.closing = estimate(plan, run)
    outline(plan, run)
    try:
        work_through(plan.starts, choosing, work)
        return assess(work, plan, run)
    except BudgetError as error:
        log.warning("%s", error)
        run.budget.note_cut()
        return assess(work, plan, replace(run, budget=run.budget.spent()))


def _diagnosed(found: Assessment, name: str, work: Work, plan: Plan, run: RunContext) -> Assessment:
    """The verdict is made, and a fault in explaining it must not lose it."""
    try:
        return diagnose(found, name, work, plan, run)
    except Exception as error:
        log.warning("The report lacks its errors and its advice: %s", first_line(error))
        log.debug("The diagnosis failed.", exc_info=True)
        return found


def _equip(
    settings: RunSettings, started: float, seconds: float | None
) -> tuple[Evaluator, Budget, Progress]:
    """Make the evaluator, the budget and the progress of one process."""
    meter, tokens = Meter(), TokenBudget(settings.most_tokens)
    paid = Budget(0, tokens.limit, float, now=lambda: tokens.spent) if tokens.limit else None
    budget = Budget(started, seconds, meter.seconds_for, paid=paid)
    progress = Progress(meter, settings.progress, budget)
    embedders = Embedders(
        settings.device, settings.trust_remote_code, settings.named_models, tokens
    )
    return (
        Evaluator(embedders, Cache(enabled=settings.cache), meter, progress.refresh),
        budget,
        progress,
    )


def _for_worker(plan: Plan, device: str) -> Plan:
    """The data has been read, and other models are left to the process that has them."""
    given, database = plan.settings, plan.host.database
    settings = RunSettings(**given.values_of(RunSettings))
    return replace(
        plan,
        settings=replace(settings, device=device, out=plan.folder, test_data=None, progress=None),
        baselines=[line for line in plan.baselines if line.kind != "compare"],
        host=plan.host._replace(database=Database(database.url) if database else None),
    )


def _help(plan: Plan, deadline: float | None) -> None:
    """Do the same work on the same study, in a further process, and leave the record alone."""
    seconds = deadline - time.time() if deadline else None
    evaluator, budget, progress = _equip(plan.settings, time.perf_counter(), seconds)
    with quiet_optuna(), joined(plan.folder, plan.host, plan.identity) as study:
        run = make_context(plan, evaluator, study, budget, progress)
        _improve_and_assess(plan, run, Work(plan.starts[0], journals=[run.journal]))


def _as_it_was_left(record: Record, plan: Plan) -> Run:
    """Give an earlier release's run. It never changes, since its model may have made an index."""
    folder = plan.folder
    if record.state != "finished":
        advice = "Choose another --out."
        if record.winner:
            advice += f" To train its best model there, give --from {folder / MODEL}."
        raise RunError(f"{str(folder)!r} is an unfinished run of an earlier release. {advice}")
    names = {stage.name for stage in plan.starts[0].stages}
    is_same_kind = bool(record.stages) or bool(record.training) == (names != {"search"})
    if not is_same_kind or record.dev.fingerprint != plan.splits.dev.data.fingerprint:
        raise RunError(f"{str(folder)!r} holds a run with other settings. Choose another --out.")
    log.warning("%s is a finished run of an earlier release, so this is its result.", folder)
    return Run(record)
