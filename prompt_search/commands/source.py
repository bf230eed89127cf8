"""What a run takes over from the run that it starts from: its data, and what it has seen."""

import logging
from pathlib import Path

from embedders.errors import DataError
from embedders.recipe import Recipe
from prompt_search.commands.classifier import classifier_data
from prompt_search.data.corpus import Corpus
from prompt_search.fitting.texts import cross_fitting_texts
from prompt_search.quiet import quiet_logs
from prompt_search.settings.shared import RunSettings
from prompt_search.tasks.finding import Splits, find_splits, select
from prompt_search.tasks.reading.sources import Sources
from prompt_search.tasks.recognising import division_of, located
from prompt_search.tasks.seen import among
from reports import wording
from reports.record import Record, Selection

log = logging.getLogger("prompt_search")


def select_after(
    source: Record,
    sources: Sources,
    data: list[str | Path],
    test_data: list[str | Path],
    settings: RunSettings,
    earlier: Record | None,
) -> Selection:
    """Take the `source` run's data where none is given, and divide its data as it did.

    `earlier` is the run's own record, if it is being resumed.
    """
    theirs, seed = located(source), settings.seed
    inherited: dict[str, object] = theirs.model_dump(
        include={"chosen_on", "trained_on", "held_out"}
    )
    if not data:
        data, test_data = [*theirs.data], test_data or [*theirs.test_data]
        inherited["is_default"] = theirs.is_default
        log.info("The data is that of %s. --data names other.", source.folder)
    names = list(map(str, data))
    if names == theirs.data or any(division_of(source, sources, name) for name in names):
        earlier = earlier or source
        seed, inherited["is_update"] = earlier.selection.seed, theirs.is_update
        if settings.pool is None:
            inherited["pool"] = theirs.pool
    return select(settings, data, test_data, seed, earlier).model_copy(update=inherited)


def own_splits(record: Record, sources: Sources) -> Splits | None:
    """Read a run's data again, divided as it was. None means that it has moved or changed."""
    try:
        with quiet_logs():
            if record.generator == "finetune":
                tasks, _ = classifier_data(sources, located(record))
            else:
                tasks = find_splits(sources, located(record), may_fold=record.folds is not None)
    except DataError:
        return None
    if tasks.dev.data.fingerprint != record.dev.fingerprint:
        return None
    if tasks.test and record.test and tasks.test.data.fingerprint != record.test.fingerprint:
        return None
    return tasks


def check_unseen(source: Record, splits: Splits) -> None:
    """Refuse to score on what `source` was trained on, and count test items that it chose on."""
    theirs = source.selection
    for task in filter(None, [splits.dev, splits.test]):
        if trained := among(task, theirs.trained_on).sum():
            raise DataError(
                f"{source.folder!r} was trained on {trained:,} {wording.unit(task.data)} of "
                f"{task.data.name!r}, so they cannot judge it. Give the data as that run had it, "
                "with the same --holdout and --sample, or give other data."
            )
    if source.training and source.training.refitted and among(splits.dev, theirs.chosen_on).any():
        log.warning("The model was trained on dev too, so only its test scores are fair.")
    if splits.test is None or splits.selection.test_data:  # what that shares with dev is counted
        return
    seen = int(among(splits.test, theirs.chosen_on).sum())
    if source.folds is not None and not theirs.chosen_on:  # its record does not list the items
        seen = splits.test.data.items if splits.dev.data.name == source.dev.name else 0
    splits.test.data = splits.test.data.model_copy(update={"seen": seen})
    if seen:
        log.warning("Its template was chosen on %d of the test items, which flatters them.", seen)


def whitened_on(source: Record, start: Recipe, splits: Splits) -> Corpus | None:
    """Give the dev texts that the starting model's whitening was fitted on, if it was.

    Its dev score is then cross-fitted again, so that one model has one dev score.
    """
    if not (start.whitening and wording.is_cross_fitted(source)):
        return None
    if source.dev.fingerprint != splits.dev.data.fingerprint:
        return None
    return cross_fitting_texts(splits.dev, splits.selection, splits.texts()[1])
