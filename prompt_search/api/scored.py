"""The tasks that a given model is scored on, by `evaluate`, `analyze` and `export`."""

import logging
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from embedders.errors import DataError, RunError
from prompt_search.models.load import Loadable
from prompt_search.runs.run import Run, run_of
from prompt_search.settings.shared import TableOptions
from prompt_search.tasks.finding import find_splits, make_task, select
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.reading.sources import Sources, is_name
from prompt_search.tasks.recognising import division_of, located
from prompt_search.tasks.seen import seen_by
from reports.record import Record, Selection

log = logging.getLogger("prompt_search")


def tasks_to_score(
    model: Loadable, sources: Sources, data: Iterable[str | Path], options: TableOptions
) -> dict[str, Task]:
    """Find the tasks that some data makes, by their names.

    Named data defaults to its test split. FILE:dev and FILE:test are a file's two sides.
    """
    given, tasks = select(options), dict[str, Task]()
    for name in data:
        file, _, side = str(name).rpartition(":")
        if side in ("dev", "test") and not is_name(name) and Path(file).expanduser().is_file():
            tasks[str(name)] = _side(run_of(model), sources, file, side, given)
        else:
            loaded = sources.reading(given.task, given.columns).load(name, "test")
            tasks |= {part: make_task(labelled) for part, labelled in loaded.items()}
    return tasks


def count_seen(model: Loadable, task: Task) -> int:
    """Count the items of `task` that the model's run chose on or trained on."""
    try:
        run = run_of(model)
    except RunError:  # a model can be scored without its record
        return 0
    if run is None:
        return 0
    if task.data.fingerprint == run.record.dev.fingerprint:
        return task.data.items
    return int(seen_by(run.record.selection, task).sum())


def _side(run: Run | None, sources: Sources, file: str, side: str, given: Selection) -> Task:
    """Give a file's dev or test side. It is divided as in the model's run, if that used it."""
    division = division_of(run.record, sources, file) if run else None
    if run and division is None:
        _check_unchanged(run.record, file)
    tasks = find_splits(sources, division or given.model_copy(update={"data": [file]}))
    if side == "dev":
        return tasks.dev
    if run and division and run.record.folds is not None:
        score = "" if run.best.test is None else f", {run.best.test:.2f}"
        raise DataError(
            f"Nothing of {file!r} is held out: the run chose on all of it. Its report has the "
            f"cross-validated score{score}. Give other data to test on."
        )
    if tasks.test is None:
        raise DataError(f"Nothing of {file!r} is held out. Score the whole file, without :test.")
    if run is None or (division and division.test_data):
        return tasks.test
    return _unseen(run.record, tasks.test)


def _check_unchanged(record: Record, file: str) -> None:
    """Refuse a changed file if the run knows only its data's fingerprint."""
    own = located(record)
    files = (Path(name).expanduser().resolve() for name in own.data)
    if not own.chosen_on and Path(file).expanduser().resolve() in files:
        raise DataError(
            f"{file!r} has changed since the run, so its held-out part cannot be found again. "
            "Restore the file, or give other data."
        )


def _unseen(record: Record, test: Task) -> Task:
    """Leave out the items that the run learned from. A changed file can have them in test."""
    seen = seen_by(record.selection, test)
    tested = (record.test.parts or [record.test]) if record.test else []
    if test.data.fingerprint in [data.fingerprint for data in tested] or not seen.any():
        return test
    if seen.all():
        raise DataError(f"The run has learned from all of {test.data.name!r}. Give other data.")
    log.warning("%s: %d that the run learned from are left out.", test.data.name, seen.sum())
    return test.subset(np.flatnonzero(~seen)).noting("", name=test.data.name)
