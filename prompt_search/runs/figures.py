"""The parts of a record that searches and trainings share."""

from collections.abc import Callable, Sequence

from embedders.recipe import Recipe
from embedders.template import SENTENCE
from prompt_search.runs.final_scores import Reference
from prompt_search.runs.open_run import OpenRun, Results
from prompt_search.runs.stage import Fields, Leader
from prompt_search.scoring.bootstrap import paired
from prompt_search.tasks.finding import Tasks
from prompt_search.tasks.protocol import Task
from reports.record import OTHER_SYSTEMS, Baseline, Deployment, Result, Winner

_MISTAKES = 10


def describe_tasks(tasks: Tasks) -> Fields:
    """Give the fields that say what a run was scored on."""
    dev, test = tasks.dev, tasks.test
    return {
        "selection": tasks.selection,
        "dev": dev.data,
        "test": test.data if test else None,
        "shared_items": int(dev.shared(test).sum()) if test else 0,
    }


def describe_winner(
    run: OpenRun,
    tasks: Tasks,
    leaders: Sequence[Leader],
    references: Sequence[Reference],
    count_cut: Callable[[Recipe], int],
) -> Fields:
    """Give the winner, and its gain over each baseline."""
    if not leaders or leaders[0].dev is None:
        return {"winner": None, "baselines": []}
    recipe, outputs = leaders[0].recipe, leaders[0].dev
    winner = Winner(
        template=recipe.template,
        recipe=recipe.to_json(),
        dev=run.result_of(outputs, tasks.dev),
        test=leaders[0].test,
        mistakes=tasks.dev.mistakes(outputs, _MISTAKES),
        cut_texts=count_cut(recipe),
    )
    baselines = [
        baseline(line, winner.dev, winner.test, run.baseline_results(line.recipe, tasks))
        for line in references
    ]
    return {"winner": winner, "baselines": baselines}


def baseline(line: Reference, on_dev: Result, on_test: Result | None, own: Results) -> Baseline:
    """Set a baseline's `own` results against the winner's on dev and on test."""
    dev, test = own
    is_worded = line.recipe.readout == "mask" or line.recipe.template != SENTENCE
    shown = test if on_test else dev
    return Baseline(
        kind=line.kind,
        name=line.name,
        template=line.recipe.template if is_worded and line.kind not in OTHER_SYSTEMS else None,
        dev=dev.score if dev else None,
        test=test.score if test else None,
        dev_gain=paired(on_dev, dev),
        test_gain=paired(on_test, test),
        parts=shown.parts if shown else [],
    )


def make_deployment(winner: Recipe, task: Task, changes_vectors: bool) -> Deployment:
    def prefix(recipe: Recipe) -> str | None:
        is_prefix = recipe.template.endswith(SENTENCE) and recipe.readout != "mask"
        is_plain = recipe == recipe.plain() and not recipe.weights
        return recipe.template.removesuffix(SENTENCE) if is_prefix and is_plain else None

    return Deployment(
        prefix=prefix(winner),
        document_prefix=prefix(winner.side("document")) if task.has_documents else None,
        needs_reindexing=changes_vectors,
    )
