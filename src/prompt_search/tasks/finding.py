"""From what a user wrote after --data and --test-data to the tasks of a run or an evaluation."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict

from embedders.errors import SettingError, check_keywords
from embedders.recipe import check_choice
from prompt_search.data.corpus import identity
from prompt_search.data.held import Named, listed
from prompt_search.data.labelled import Labelled
from prompt_search.data.names import TaskName
from prompt_search.data.related import Example
from prompt_search.data.sources import Sources, is_name
from prompt_search.tasks import division
from prompt_search.tasks.mixed import as_one
from prompt_search.tasks.neighbours import NeighbourTask
from prompt_search.tasks.pairs import DuplicatesTask, SimilarityTask, pair_identity
from prompt_search.tasks.protocol import Items, Task
from prompt_search.tasks.retrieval import RetrievalTask
from prompt_search.tasks.triplets import TripletTask
from reports.record import Record, Selection

log = logging.getLogger("prompt_search")

_TASKS: dict[TaskName, Callable[[Labelled], Task]] = {
    "similarity": SimilarityTask,
    "duplicates": DuplicatesTask,
    "triplets": TripletTask,
    "classification": NeighbourTask,
    "retrieval": RetrievalTask,
}
# What every run did, before there was a choice.
_UNDIVIDED_PAIRS = {"task": "similarity", "holdout": 0, "sample": 0}


class FileOptions(TypedDict, total=False):
    """How a user's file is read and divided. docs/data.md says what None means for each."""

    task: TaskName | None
    columns: str | Sequence[str | int] | None
    holdout: float | None
    sample: int | None


@dataclass(frozen=True)
class Tasks:
    selection: Selection
    dev: Task
    test: Task | None
    folds: list[Items]
    """Of dev, if a search is to be cross-validated."""
    spare: Iterable[Example] | None
    """What a file has left over to train on."""


def make_task(labelled: Labelled) -> Task:
    return _TASKS[labelled.task](labelled)


def identities_of(labelled: Labelled) -> Iterable[str]:
    """Those that its task would give, even if it has too few rows or labels to make one."""
    if labelled.task in ("similarity", "duplicates"):
        return map(pair_identity, labelled.rows)
    return (identity(row[0]) for row in labelled.rows)


def column_names(columns: str | Sequence[str | int] | None) -> list[str]:
    names = columns.split(",") if isinstance(columns, str) else columns or []
    return [str(name).strip() for name in names]


def select(
    data: Named, test_data: Named, seed: int, options: FileOptions, earlier: Record | None = None
) -> Selection:
    """What is not given is as in the `earlier` run, if there is one."""
    check_keywords(options, FileOptions)
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    check_choice("task", given.get("task", "similarity"), TaskName)
    if not 0 <= given.get("holdout", 0) < 1:
        raise SettingError(f"--holdout {given['holdout']} must be a share, from 0 to under 1.")
    division.check_sample(given.get("sample"))
    if "columns" in given:
        given["columns"] = column_names(given["columns"])
    # A path keeps a folder in front, so that it is not taken for a data set's name.
    for name, values in [("data", listed(data)), ("test_data", listed(test_data))]:
        given[name] = [f"./{v}" if is_name(str(v)) and not is_name(v) else str(v) for v in values]
    kept = selection_of(earlier).model_dump() if earlier else {}
    return Selection.model_validate(kept | given | {"seed": seed})


def selection_of(record: Record) -> Selection:
    names = {"data": [record.dev.name], "test_data": [record.test.name] if record.test else []}
    return record.selection or Selection.model_validate(names | _UNDIVIDED_PAIRS)


def find_tasks(
    sources: Sources, selection: Selection, *, may_fold: bool = False, training: bool = False
) -> Tasks:
    """`training` asks for some of a file's labelled rows, where it has none of its own."""
    data, tests = selection.data or [sources.default("dev", "test")], selection.test_data
    if tests and len(tests) != len(data):
        raise SettingError(f"Give one --test-data for each --data, or none: not {len(tests)}.")
    sources = sources.reading(selection.task, selection.columns)
    read = [sources.dev_and_test(each, tests[n] if tests else None) for n, each in enumerate(data)]
    wholes = [make_task(dev) for dev, _ in read]
    is_small = (
        division.FEWEST_TO_DIVIDE <= sum(w.data.items for w in wholes) < division.FEWEST_TO_HOLD_OUT
    )
    selection = selection.model_copy(update={"data": data})
    if may_fold and is_small and selection.holdout is None and not any(test for _, test in read):
        dev = as_one(wholes)
        log.info("%s is small, so the search is cross-validated.", dev.data.name)
        return Tasks(selection, dev, None, division.folds(dev, selection.seed), None)
    devs, tested, spare = [], list[Task](), None
    for whole, (own, test) in zip(wholes, read, strict=True):
        teaches = training and len(data) == 1 and own.task != "similarity"
        dev, held, left = _divide(whole, own, selection, is_tested=bool(test), training=teaches)
        devs.append(dev)
        tested += filter(None, [make_task(test).against(whole) if test else held])
        spare = whole.examples(left) if teaches and len(left) else None
    for task in (*devs, *tested):
        if task.data.note:
            log.info("%s: %s", task.data.name, task.data.note)
    return Tasks(selection, as_one(devs), as_one(tested) if tested else None, [], spare)


def _divide(
    whole: Task, labelled: Labelled, selection: Selection, *, is_tested: bool, training: bool
) -> division.Division:
    if whole.data.items < division.FEWEST_TO_DIVIDE:
        return division.divide(whole, selection.seed, 0, 0)
    is_named = labelled.understood is None  # it is used whole, to compare with papers
    holdout = division.HOLDOUT if selection.holdout is None else selection.holdout
    sample = division.SAMPLE * (not is_named) if selection.sample is None else selection.sample
    holdout = 0 if is_tested or is_named else holdout
    dev_share = division.DEV_IN_TRAINING if training else 1
    return division.divide(whole, selection.seed, holdout, sample, dev_share)
