"""What a fit or a training on the user's labels does to texts that it was not for."""

from dataclasses import replace

import numpy as np

from embedders.errors import DataError
from embedders.recipe import Recipe
from prompt_search.improving.context import RunContext
from prompt_search.improving.journal import Journal
from prompt_search.improving.stages import Work
from prompt_search.plan import Plan
from prompt_search.quiet import quiet_logs
from prompt_search.scoring.bootstrap import paired
from prompt_search.scoring.system import System
from prompt_search.tasks.finding import make_task
from prompt_search.tasks.protocol import Items, Task, all_items, only
from prompt_search.tasks.reading.sources import Sources
from reports.record import SideEffect

_PAIRS, _MOST_TEXTS = 500, 2000
_UNSEEN_SHARE, _FEWEST_UNSEEN = 0.25, 2  # of the classes
UNSEEN = "classes that it never saw"


def side_effects(work: Work, plan: Plan, run: RunContext) -> list[SideEffect]:
    """Score the winner and its base on STS-B, and on classes that are left out of a second fit."""
    best = work.best
    assert best.model
    model = best.model.recipe
    is_fitted = model.linear_map or model.rare_words or (best.training and best.training.retrain)
    if not (is_fitted and best.history.has_new_vectors and plan.splits.is_user_data):
        return []
    if not run.budget.allows(0):
        run.budget.note_cut()
        return []
    before, pairs = work.start.recipe.untransformed(), _sentence_pairs(plan)
    name = f"everyday sentence pairs ({pairs.data.items} of {pairs.data.name})"
    effects = [_compare(name, model, before, pairs, run), _on_unseen_classes(best, before, run)]
    return list(filter(None, effects))


def _sentence_pairs(plan: Plan) -> Task:
    sources = Sources(plan.settings.data_dir)
    with quiet_logs():
        [pairs] = sources.load(sources.default("dev"), "dev").values()
    task = make_task(pairs)
    return task.subset(np.sort(task.shuffled(np.random.default_rng(0))[:_PAIRS]))


def _on_unseen_classes(best: Journal, before: Recipe, run: RunContext) -> SideEffect | None:
    """Fit again without a quarter of the classes, whose texts then look for each other."""
    labelled, recipe = run.train_and_dev, best.history.system.recipe
    assert labelled
    labels = sorted({label for own in labelled.label_sets() for label in own})
    count = int(_UNSEEN_SHARE * len(labels))
    if count < _FEWEST_UNSEEN:
        return None
    rng, train = np.random.default_rng(0), run.train or labelled
    left_out = set(rng.choice(labels, count, replace=False))
    try:
        unseen = only(labelled, np.sort(rng.permutation(_having(labelled, left_out))[:_MOST_TEXTS]))
        seen = only(train, np.setdiff1d(all_items(train), _having(train, left_out)))
        if best.training and best.training.retrain:
            retrained = best.training.retrain(recipe, seen, "without some classes", run.seed)
            if retrained is None:
                return None
            recipe = retrained
    except DataError:  # one of the two parts is too small
        return None
    run = replace(run, evaluator=run.evaluator.fitting_on(None, unseen, seen))
    return _compare(f"{count} {UNSEEN}", recipe, before, unseen, run)


def _having(task: Task, labels: set[str]) -> Items:
    return np.flatnonzero([not labels.isdisjoint(own) for own in task.label_sets()])


def _compare(
    name: str, winner: Recipe, before: Recipe, task: Task, run: RunContext
) -> SideEffect | None:
    with run.passes:
        run.keep_passes(winner, winner.layers)  # a map and its base share one pass
        ours, theirs = (run.score(System.of(r), task, "a side effect") for r in (winner, before))
    if ours is None or theirs is None:
        return None
    gain = paired(ours.result, theirs.result)
    assert gain
    return SideEffect(name=name, shipped=theirs.result.score, winner=ours.result.score, gain=gain)
