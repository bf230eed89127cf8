"""Estimating all that follows a command's steps, so that the time left covers it from the start."""

from collections.abc import Iterable, Iterator

from prompt_search.improving.context import RunContext
from prompt_search.improving.improve import Step
from prompt_search.improving.stages import jobs_of
from prompt_search.plan import Plan
from prompt_search.predictors.table import PREDICTORS
from prompt_search.runs.progress import (
    BASELINES,
    FOLDS,
    RETRAINING,
    SIDE_EFFECTS,
    TESTING,
    Job,
)
from prompt_search.scoring.system import System
from prompt_search.steps.afresh import Afresh
from prompt_search.steps.training.on_labels import TrainOnLabels
from prompt_search.tasks.protocol import all_items

_PASSES_A_FIT = 0.5  # over dev: about what a fit takes on a processor
_TOKENS_OF_SIDE_EFFECTS = 25_000  # two recipes, on 500 pairs of sentences
_RETRAINING, _WITHOUT_SOME_CLASSES = 1.1, 0.55
"""The best trial is trained twice more, each time for about this share of the usual length."""
_NEW_IN_A_FOLD = 0.3
"""A language model's search takes other turns in a fold, and embeds about this share again. An
embedder's has the same candidates, whose vectors are kept."""


def outline(plan: Plan, run: RunContext) -> None:
    """Plan the jobs of the assessment. `run.budget.closing` must have been estimated."""
    start, progress = plan.starts[0], run.progress
    system, (on_test, *of_baselines) = System.of(start.recipe), run.budget.closing
    a_pass = run.embedder(start.recipe).count_tokens(
        start.recipe, run.dev.texts(all_items(run.dev))
    )
    progress.tokens_a_fit = _PASSES_A_FIT * a_pass
    progress.plan(Job(TESTING, on_test), _baselines(plan, run, sum(of_baselines)))
    if plan.splits.folds:
        progress.plan(*_folds(plan, run))
    steps = _leaves(step for stage in start.stages for step in stage.steps)
    trainings = [step for step in steps if isinstance(step, TrainOnLabels)]
    training = sum(step.estimate_one_trial(system, run) for step in trainings)
    if plan.splits.is_user_data and (start.fits or training):
        progress.plan(
            Job(RETRAINING, _RETRAINING * training),
            Job(SIDE_EFFECTS, _TOKENS_OF_SIDE_EFFECTS + _WITHOUT_SOME_CLASSES * training, fits=1),
        )


def _baselines(plan: Plan, run: RunContext, tokens: float) -> Job:
    if not plan.splits.is_user_data:
        return Job(BASELINES, tokens)
    kinds = [forms for each in PREDICTORS for forms in each.baselines(run.dev).values()]
    system = System.of(plan.starts[0].recipe)
    fits = sum(map(len, kinds)) + sum(step.fits(system, run) for step in plan.reindexing)
    return Job(BASELINES, tokens, fits)


def _folds(plan: Plan, run: RunContext) -> list[Job]:
    """Each fold repeats the whole search on the other folds' items."""
    folds, new = len(plan.splits.folds), 0 if plan.starts[0].is_in_use else _NEW_IN_A_FOLD
    return [
        Job(FOLDS, folds * new * job.tokens, folds * job.fits, like=job.like)
        for job in jobs_of(plan.starts, run)
    ]


def _leaves(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        if isinstance(step, Afresh):
            yield from _leaves(step.steps)
        else:
            yield step
