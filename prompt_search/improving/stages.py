"""Working through a command: the choice of its base, and then the loop over each stage's steps.

A search or a training has one stage, and a pipeline several.
"""

import logging
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from embedders.errors import RunError
from embedders.recipe import Recipe, digest
from prompt_search.improving.choose import choose
from prompt_search.improving.context import RunContext
from prompt_search.improving.history import History
from prompt_search.improving.improve import Step, improve
from prompt_search.improving.journal import Journal
from prompt_search.runs.budget import Budget
from prompt_search.runs.progress import Job
from prompt_search.scoring.bootstrap import paired
from prompt_search.scoring.speed import speed_and_size
from prompt_search.scoring.system import Scored, System
from prompt_search.tasks.protocol import all_items
from reports.record import Base

log = logging.getLogger("prompt_search")

_SHARES = {"search": 4, "optiprompt": 3, "train": 3}  # of the time that is left, in a pipeline
_SHARE_OF_THE_BASES = 0.4
_BASES, _START = "Comparing the bases", "Testing the model as it is"
_OUT_OF_REACH = 5.0
"""A base that is surely this many points behind on a sample, as it is shipped, is dropped."""


@dataclass(frozen=True)
class Stage:
    name: str
    steps: Sequence[Step]
    generator: str
    """The report names this as what was run."""
    settings: Mapping[str, Any]
    """The report shows these."""
    folder: str = ""
    """In a pipeline, this is the stage's folder within the run's."""


@dataclass(frozen=True)
class Start:
    """One base, with what is to be tried on it."""

    recipe: Recipe
    is_in_use: bool
    """Whether the steps have to beat it. A language model's first template is only a baseline."""
    stages: Sequence[Stage]
    unknown_tokens: float
    fits: Sequence[Step] = ()
    """Several bases are compared after these steps, since a linear map can change their order."""
    layers: Sequence[int] = ()
    """The fits reread these, so the pass that scores the start keeps them."""


@dataclass
class Work:
    """What a command has done so far."""

    start: Start
    bases: Sequence[Base] = ()
    journals: list[Journal] = field(default_factory=list)
    """There is one for each stage that has begun."""

    @property
    def best(self) -> Journal:
        """Give the last stage that has improved on its start, or else the first."""
        improved = [journal for journal in self.journals if journal.history.has_improved]
        return improved[-1] if improved else self.journals[0]


def work_through(starts: Sequence[Start], run: RunContext, work: Work) -> None:
    """Fill in `work`, which a record can be written from at any moment."""
    run.progress.plan(*jobs_of(starts, run))
    if len(starts) > 1:
        work.start, work.bases = _choose_base(starts, run)
    stages = work.start.stages
    system, best = System.of(work.start.recipe), None
    run.progress.begin(_START)
    if work.start.is_in_use:
        if work.start.layers:
            run.keep_passes(system.recipe, work.start.layers)
        best = run.score(system, name="the model as it is", for_winner=True)
    for number, stage in enumerate(stages):
        later = stages[number + 1 :]
        run.progress.drop(stage.name)  # its loop plans each of its steps
        if number:
            _check_start(stage, system, run)
        own = run.beginning(History(system, best))
        own = replace(own, folder=run.folder / stage.folder, budget=_budget(stage, later, run))
        if best and (alone := work.journals[-1].scored.get(best.recipe)):
            own.journal.scored[best.recipe] = alone
        work.journals[number:] = [own.journal]
        if len(stages) > 1:
            log.info("Stage %d of %d: %s.", number + 1, len(stages), stage.name)
        best = _improve(stage, own)
        if best is None:
            run.budget.note_cut()
            return
        system = best.system


def jobs_of(starts: Sequence[Start], run: RunContext) -> list[Job]:
    """Estimate the work of choosing a base, of scoring it, and of each stage."""
    start, system = starts[0], System.of(starts[0].recipe)
    a_pass = run.evaluator.tokens_of(start.recipe, run.dev.requests(all_items(run.dev)))
    jobs = []
    if len(starts) > 1:
        fits = sum(step.fits(system, run) for step in start.fits)
        jobs.append(Job(_BASES, len(starts) * a_pass, len(starts) * fits))
    elif start.is_in_use:
        jobs.append(Job(_START, a_pass))
    for stage in start.stages:
        for step in stage.steps:
            jobs.append(replace(step.job(system, run), title=stage.name, like=step.title))
    return jobs


def _check_start(stage: Stage, start: System, run: RunContext) -> None:
    """Note what a later stage starts from. Its checkpoints cannot go on from any other start."""
    given = digest(start.recipe.to_json())
    if run.study.remember(f"start of {stage.name}", lambda: given) != given:
        raise RunError(
            f"The stages before {stage.name} no longer end as they did when that began. Restore "
            "their checkpoints and their device, or choose another --out."
        )


def _budget(stage: Stage, later: Sequence[Stage], run: RunContext) -> Budget:
    """A stage that a later one rests on stays as it is. So only the last can leave work undone."""
    if not later:
        return run.budget
    if run.study.note(f"start of {later[0].name}"):
        return run.budget.spent()
    share = _SHARES[stage.name] / sum(_SHARES[each.name] for each in (stage, *later))
    return replace(run.budget.share(share), whole=None)


def _improve(stage: Stage, run: RunContext) -> Scored | None:
    """Run a stage's loop, and fit its best system."""
    journal, study = run.journal, run.study

    def tell(history: History) -> None:
        journal.history = history
        run.checkpoint()

    began = time.perf_counter()
    best = improve(journal.history, stage.steps, run, tell).best
    if best:
        run.progress.begin("Fitting the winner")
        journal.model = run.finished(best)
    earlier = study.note(f"seconds of {stage.name}") or 0
    journal.seconds, journal.is_cut = earlier + time.perf_counter() - began, run.budget.is_cut
    study.set_note(f"seconds of {stage.name}", journal.seconds)
    return best


def _choose_base(starts: Sequence[Start], run: RunContext) -> tuple[Start, list[Base]]:
    """Choose among several bases, once. The first is the one to beat."""

    def race() -> list[dict[str, Any]]:
        own = replace(run, budget=run.budget.share(_SHARE_OF_THE_BASES))
        fitted = _fitted_bases(starts, own)
        first, *others = fitted
        chosen = choose(first, list(filter(None, others))) or first
        bases = []
        for number, (start, scored) in enumerate(zip(starts, fitted, strict=True)):
            if run.evaluator.meter.tokens_a_second(start.recipe.base) is None:  # it was cached
                run.evaluator.find_pace(start.recipe, run.dev)
            base = speed_and_size(run.evaluator, start.recipe, run.dev).model_dump()
            base["name"], base["is_chosen"] = start.recipe.base, number == fitted.index(chosen)
            base["dev"] = scored.result.score.model_dump() if scored else None
            bases.append(base)
        return bases

    run.progress.begin(_BASES)
    bases = [Base(**base) for base in run.study.remember("the bases", race)]
    start = starts[[base.is_chosen for base in bases].index(True)]
    if run.study is run.proposals:
        log.info("The search goes on with %s.", start.recipe.base)
    return start, bases


def _fitted_bases(starts: Sequence[Start], run: RunContext) -> list[Scored | None]:
    """Score each base on a sample, and then those within reach on all of dev, with their fits."""
    systems, sample = [System.of(start.recipe) for start in starts], run.dev.for_racing(run.seed)
    sampled = [run.score(system, sample, system.recipe.base) for system in systems]
    leader = choose(None, list(filter(None, sampled)))
    found: list[Scored | None] = []
    for start, system, scored in zip(starts, systems, sampled, strict=True):
        gap = paired(scored.result, leader.result) if scored and leader else None
        if gap is None or gap.high <= -_OUT_OF_REACH:
            found.append(None)
            continue
        run.progress.begin(f"Fitting {system.recipe.base}")
        history = History(system, run.score(system, name=system.recipe.base))
        found.append(improve(history, start.fits, run.beginning(history)).best)
    return found
