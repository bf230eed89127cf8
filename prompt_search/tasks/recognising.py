"""A run's data, known again by its content: from any folder, and under any name."""

from contextlib import suppress
from pathlib import Path

from embedders.errors import PromptSearchError
from prompt_search.quiet import quiet_logs
from prompt_search.tasks.finding import find_splits, make_task
from prompt_search.tasks.reading.sources import Sources, is_name
from prompt_search.tasks.seen import seen_by
from reports.record import Data, Record, Selection

_AS_PREDICTED = {
    "neighbour_accuracy": "predict_accuracy",
    "label_accuracy": "predict_accuracy",
    "neighbour_f1": "predict_f1",
}


def is_one_task(one: Data, other: Data) -> bool:
    """Say whether two data sets ask for the same kind of answer."""
    ours, theirs = (_AS_PREDICTED.get(data.metric, data.metric) for data in (one, other))
    return ours == theirs


def located(record: Record) -> Selection:
    """Give a run's selection, with paths that lead to its files from the present folder."""
    selection = record.selection
    # A project that has moved keeps its data where it was beside its runs.
    folders = [Path(selection.folder), Path(), *Path(record.folder).resolve().parents]

    def find(name: str) -> str:
        if is_name(name):
            return name
        for folder in folders:
            if any((folder / path).exists() for path in (name, name.rpartition(":")[0] or name)):
                return name if folder.resolve() == Path.cwd() else str(folder / name)
        return name

    return selection.model_copy(
        update={
            "data": list(map(find, selection.data)),
            "test_data": list(map(find, selection.test_data)),
            "pool": find(selection.pool) if selection.pool else None,
        }
    )


def division_of(record: Record, sources: Sources, data: str) -> Selection | None:
    """Say how a run divided `data`. None means that it is not the run's data."""
    own = located(record)
    if is_name(data):
        return own if data in own.data else None
    if record.folds is not None:
        own = own.model_copy(update={"holdout": 0, "sample": 0})
    divisions = [
        own.model_copy(update={"data": [data], "test_data": own.test_data[n : n + 1]})
        for n in range(len(own.data))
    ]
    for division, dev in zip(divisions, record.dev.parts or [record.dev], strict=False):
        # Another file need not have the run's columns.
        with quiet_logs(), suppress(PromptSearchError):
            if _dev_fingerprint(record, sources, division) == dev.fingerprint:
                return division
    with quiet_logs(), suppress(PromptSearchError):
        if _is_a_revision(record, sources.reading(own.task, own.columns).among(own.pool), data):
            return divisions[0]
    return None


def _dev_fingerprint(record: Record, sources: Sources, division: Selection) -> str:
    dev = find_splits(sources, division).dev
    if record.generator == "finetune" and record.winner:
        dev = dev.for_classifier(record.winner.recipe["labels"])
    return dev.data.fingerprint


def _is_a_revision(record: Record, sources: Sources, data: str) -> bool:
    """Return whether this is the run's file with its rows sorted, added to or corrected."""
    [labelled] = sources.load(data, "dev").values()
    task = make_task(labelled)
    return bool(2 * seen_by(record.selection, task).sum() > min(task.data.items, record.dev.items))
