"""The parts of a record that searches and trainings share."""

from embedders.recipe import Recipe
from embedders.template import SENTENCE
from prompt_search.runs.final_scores import Reference
from prompt_search.scoring.bootstrap import paired, result
from prompt_search.tasks.protocol import Outputs, Task
from reports.record import Baseline, Deployment, Result, Winner

_MISTAKES = 10


def make_winner(
    recipe: Recipe, dev: Task, outputs: Outputs, test: Result | None, cut_texts: int
) -> Winner:
    return Winner(
        template=recipe.template,
        recipe=recipe.to_json(),
        dev=result(dev, outputs),
        test=test,
        mistakes=dev.mistakes(outputs, _MISTAKES),
        cut_texts=cut_texts,
    )


def make_baseline(
    line: Reference, winner: Winner, dev: Result | None, test: Result | None
) -> Baseline:
    is_worded = line.recipe.readout == "mask" or line.recipe.template != SENTENCE
    shown = test if winner.test else dev
    return Baseline(
        kind=line.kind,
        name=line.name,
        template=line.recipe.template if is_worded and line.kind != "compare" else None,
        dev=dev.score if dev else None,
        test=test.score if test else None,
        dev_gain=paired(winner.dev, dev),
        test_gain=paired(winner.test, test),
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
