"""The scores on an export's card, each of which is that of the exported folder itself."""

import logging
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from embedders.recipe import Recipe, Role
from prompt_search.api.scored import count_seen
from prompt_search.commands.source import own_splits
from prompt_search.runs.run import Run
from prompt_search.scoring.bootstrap import result
from prompt_search.tasks.protocol import Task, all_items
from prompt_search.tasks.reading.sources import Sources
from prompt_search.tasks.vectors import EmbedRequest
from reports import wording
from reports.card import Stated
from reports.record import Data, Record, Score

if TYPE_CHECKING:
    from torch import Tensor

log = logging.getLogger("prompt_search")

Encode = Callable[[Sequence[str], Role], "Tensor"]

_CHOSEN_ON = "dev, to choose on"
_BATCH = 32


def run_scores(
    run: Run, recipe: Recipe, precision: str, encode: Encode, sources: Sources
) -> list[Stated]:
    """Score a folder on its run's test, or on dev if there is none.

    The run's own figures serve where the folder does just what the run has scored.
    """
    record = run.record
    if record.generator == "finetune":  # its data scores a classifier, and no vectors
        return []
    if precision == "float32" and (recorded := _recorded(record, recipe)):
        return recorded
    splits = own_splits(record, sources)
    if splits is None:
        log.warning("The run's data has moved or changed, so the card has no score on it.")
        return []
    if splits.test:
        return [Stated(wording.test_name(record), splits.test.data, _score(splits.test, encode))]
    use = "not held out: it was fitted on this" if _knows_dev(record, recipe) else _CHOSEN_ON
    return [Stated(use, splits.dev.data, _score(splits.dev, encode))]


def further_score(run: Run | None, task: Task, encode: Encode) -> Stated:
    """Score a folder on data that the user names."""
    return Stated(use_of(run, task), task.data, _score(task, encode))


def use_of(run: Run | None, task: Task) -> str:
    """Say what some data was to a run. Only a test split is called one."""
    seen = count_seen(run, task) if run else 0
    use = task.data.name.rpartition(":")[2]
    if seen == task.data.items:
        use = _CHOSEN_ON
    elif seen:
        use = f"not held out: the run learned from {seen:,}"
    elif use not in ("train", "dev", "test"):
        use = "further data"
    return use


def _recorded(record: Record, recipe: Recipe) -> list[Stated]:
    if recipe.passages:  # a folder gives one vector a text
        return []
    dev, test = _scores_of(record, recipe)
    stated = []
    if test and record.test and record.folds is None:  # folds score the search, and not a model
        stated.append(Stated(wording.test_name(record), _of_vectors(record, record.test), test))
    if dev and not _knows_dev(record, recipe):
        stated.append(Stated(_CHOSEN_ON, _of_vectors(record, record.dev), dev))
    return stated


def _of_vectors(record: Record, data: Data) -> Data:
    return data.model_copy(update={"about_metric": record.vectors_metric or data.about_metric})


def _knows_dev(record: Record, recipe: Recipe) -> bool:
    """Say whether what is saved may have learned from dev, where the run scored it without that."""
    if record.training and record.training.refitted:
        return True
    return bool(recipe.linear_map or recipe.rare_words) or wording.is_cross_fitted(record)


def _scores_of(record: Record, recipe: Recipe) -> tuple[Score | None, Score | None]:
    """Give a run's scores on dev and on test for this very recipe, where it has them in float32."""
    stored, search = recipe.to_json(), record.readout
    if record.winner and record.winner.recipe == stored:
        alone = record.winner.vectors_alone
        return (alone.dev, alone.test) if alone else (record.dev_score, record.test_score)
    if search and record.entries[0].recipe == stored and search.words.dev == record.entries[0].dev:
        return search.words.dev, search.words.test
    for line in record.baselines:
        is_plain = line.predictor is None or line.predictor.is_plain
        is_exact = line.precision == "float32" and not line.is_of_the_winner
        if line.recipe == stored and is_plain and is_exact:
            return line.dev, line.test
    return None, None


def _score(task: Task, encode: Encode) -> Score:
    score = result(task, task.outputs(all_items(task), partial(in_batches, encode))).score
    log.info("It scores %s on %s.", wording.figure(score), task.data.name)
    return score


def in_batches(encode: Encode, request: EmbedRequest) -> "Tensor":
    """Embed texts of like length together, since a folder pads a batch to its longest."""
    import torch

    order = np.argsort([len(text) for text in request.texts])
    batches = (order[start : start + _BATCH] for start in range(0, len(order), _BATCH))
    vectors = torch.cat(
        [encode([request.texts[n] for n in batch], request.role) for batch in batches]
    )
    return vectors[np.argsort(order)]
