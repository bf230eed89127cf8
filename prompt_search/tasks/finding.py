"""From what a user wrote after --data and --test-data to the tasks of a run or an evaluation."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from embedders.errors import DataError, SettingError
from embedders.recipe import digest
from prompt_search.data.documents import WRITE_QUESTIONS
from prompt_search.data.held import listed
from prompt_search.data.labelled import Labelled, TrainingExample
from prompt_search.settings.shared import RunSettings, TableOptions
from prompt_search.settings.values import Named
from prompt_search.tasks import division
from prompt_search.tasks.kinds.entry import kind_of
from prompt_search.tasks.mixed import as_one
from prompt_search.tasks.protocol import Items, Task, all_items, only
from prompt_search.tasks.reading.sources import Sources, is_name
from prompt_search.tasks.seen import among, hashes_of, pack_hashes, seen_by, unpack_hashes
from reports import wording
from reports.record import Record, Selection

log = logging.getLogger("prompt_search")


@dataclass(frozen=True)
class Splits:
    selection: Selection
    dev: Task
    test: Task | None
    folds: list[Items]
    """These are the folds of dev, if a search is to be cross-validated."""
    train_examples: list[TrainingExample] | None
    """These are the examples that a file has left over to train on."""
    train: Task | None = None
    """This is the task of those rows, which a fit learns from to be scored on dev."""
    spare_and_dev: Task | None = None
    tested_rows: int = 0
    """So many rows are not among the spare ones, because a test file has them too."""

    @cached_property
    def train_and_dev(self) -> Task | None:
        """Give all that a saved model may learn from, which is no item that a test file has too."""
        return self.spare_and_dev or _to_learn_from(self.dev, all_items(self.dev), self.test)

    @property
    def is_user_data(self) -> bool:
        """Say whether this is the user's own data."""
        parts = [part for part, _ in self.dev.parts] or [self.dev]
        return not any(part.is_public for part in parts)

    @cached_property
    def folded(self) -> Task:
        """Give the task that the folds' winners are scored on, and the baselines beside them."""
        if self.folds:
            return self.dev.without_copies_to_find()
        return self.dev

    def texts(self) -> tuple[list[str], list[str]]:
        """Give the items' own texts, of dev and of test."""
        tested = self.test.texts(all_items(self.test)) if self.test else []
        return self.dev.texts(all_items(self.dev)), tested


def make_task(labelled: Labelled) -> Task:
    return kind_of(labelled.task).task(labelled)


def identities_of(labelled: Labelled) -> Iterable[str]:
    """Give the identities that its task would, even with too few rows or labels to make one."""
    return map(kind_of(labelled.task).identity, labelled.rows)


def column_names(columns: str | Sequence[str | int] | None) -> list[str]:
    if isinstance(columns, str):
        columns = columns.split(",")
    return [str(name).strip() for name in columns or []]


def select(
    options: TableOptions,
    data: Named = None,
    test_data: Named = None,
    seed: int = 0,
    earlier: Record | None = None,
) -> Selection:
    """Say which data is used, and how. What is not given is as in the `earlier` run, if any."""
    given: dict[str, Any] = {"task": options.task}
    if options.columns is not None:
        given["columns"] = column_names(options.columns)
    if isinstance(options, RunSettings):
        given.update(holdout=options.holdout, sample=options.sample, dev_share=options.dev_share)
        given["pool"] = str(options.pool) if options.pool else None
    given = {name: value for name, value in given.items() if value is not None}
    # A path keeps a folder in front, so that it is not taken for a data set's name.
    for name, values in [("data", listed(data)), ("test_data", listed(test_data))]:
        given[name] = [f"./{v}" if is_name(str(v)) and not is_name(v) else str(v) for v in values]
    kept = earlier.selection.model_dump(exclude={"is_update"}) if earlier else {"near_copies": True}
    given |= {"seed": seed, "folder": str(Path.cwd()), "is_default": not given["data"]}
    return Selection.model_validate(kept | given)


def find_splits(
    sources: Sources, selection: Selection, *, may_fold: bool = False, training: bool = False
) -> Splits:
    """Read the selected data, and divide it into the tasks of a run.

    `training` asks for some of a file's labelled rows, where the run has no corpus to train on.
    """
    if selection.pool and not selection.data:
        raise DataError(f"Without questions there is nothing to measure. {WRITE_QUESTIONS}")
    data, tests = selection.data or [sources.default("dev", "test")], selection.test_data
    if tests and len(tests) != len(data):
        raise SettingError(f"Give one --test-data for each --data, or none: not {len(tests)}.")
    sources = sources.reading(selection.task, selection.columns).among(selection.pool)
    read = [sources.dev_and_test(each, tests[n] if tests else None) for n, each in enumerate(data)]
    wholes = [make_task(dev).counting_copies() for dev, _ in read]
    can_teach = len(data) == 1 and kind_of(read[0][0].task).teaches
    dev_share = selection.dev_share if can_teach else 1
    if can_teach and training and dev_share == 1:
        dev_share = division.DEV_IN_TRAINING
    content = content_of([dev for dev, _ in read])
    selection = selection.model_copy(
        update={"data": data, "dev_share": dev_share, "content": content}
    )
    if may_fold and _suits_folds(wholes, selection) and not any(test for _, test in read):
        dev = as_one(wholes)
        folds = division.folds(dev, selection.seed, near_copies=selection.near_copies)
        tasks = Splits(_noting_items(selection, dev, None), dev, None, folds, None)
    else:
        given = [make_task(test) if test else None for _, test in read]
        tasks = _with_a_test(wholes, given, selection)
    _tell(wholes, tasks)
    return tasks


def content_of(sets: Sequence[Labelled]) -> str:
    """Hash the user's rows, whatever their order."""
    return digest([sorted(map(repr, each.rows)) for each in sets if each.understood])


def divided(whole: Task, test: Task | None, selection: Selection) -> Splits:
    """Divide one data set as `selection` says. With a `test` of its own, nothing is held out."""
    holdout = division.HOLDOUT if selection.holdout is None else selection.holdout
    sample, dev_share = selection.sample, selection.dev_share
    if test or whole.is_public:
        holdout = 0
    if sample is None:
        sample = 0 if whole.is_public else division.SAMPLE
    near_copies = selection.near_copies
    if not division.can_divide([whole], near_copies=near_copies):
        holdout, dev_share = 0, 1
    earlier = None
    if selection.is_update:
        earlier = division.Earlier(seen_by(selection, whole), among(whole, selection.held_out))
        test = _without_learned(test, whole, selection) if test else None
    dev, held, left, kept = division.divide(
        whole, selection.seed, holdout, sample, dev_share, near_copies=near_copies, earlier=earlier
    )
    test = test.against(whole) if test else held
    spare, seen, taught, known, untested = None, [], None, None, left
    if dev_share < 1 and len(left):
        wordings = whole.wordings()
        if near_copies:
            untested = _untested(whole, left, test)
        spare, seen = list(whole.examples(untested)), [wordings[item] for item in untested]
        taught = _to_learn_from(whole, left, test)
        known = _to_learn_from(whole, np.union1d(kept, left), test)
    elif len(left) and whole.label_sets():  # a sample is searched, and the last fit has them all
        known = _to_learn_from(whole, np.union1d(kept, left), test)
        if known:
            selection = _noting_items(selection, known, test)
        if len(left) >= division.ENOUGH_TO_FIT:
            is_like_dev = np.isin(whole.groups[left], whole.groups[kept])
            taught = _to_learn_from(whole, left[~is_like_dev], test)
    selection = _noting_items(selection, dev, test, seen)
    dev.counting_copies()
    if test:
        test.counting_copies()
    return Splits(selection, dev, test, [], spare, taught, known, len(left) - len(untested))


def _without_learned(test: Task, whole: Task, selection: Selection) -> Task:
    """Keep the items of a test file that neither an earlier run nor this one learns from."""
    is_learned = seen_by(selection, test) | test.shared(whole)
    if not is_learned.any():
        return test
    log.warning("%s: %d that were learned from are left out.", test.data.name, is_learned.sum())
    return test.subset(np.flatnonzero(~is_learned)).noting("", name=test.data.name)


def _untested(task: Task, items: Items, test: Task | None) -> Items:
    return items[~task.shared(test)[items]] if test else items


def _to_learn_from(task: Task, items: Items, test: Task | None) -> Task | None:
    """Give the task of some items, without any that are tested, or None if too few are left."""
    items = _untested(task, items, test)
    if len(items) == task.data.items:
        return task
    try:
        return only(task, items)
    except DataError:
        return None


def _suits_folds(wholes: Sequence[Task], selection: Selection) -> bool:
    if selection.holdout is not None or selection.dev_share < 1 or selection.is_update:
        return False
    is_small = sum(whole.data.items for whole in wholes) < division.FEWEST_TO_HOLD_OUT
    return is_small and division.can_divide(wholes, near_copies=selection.near_copies)


def _with_a_test(wholes: list[Task], given: list[Task | None], selection: Selection) -> Splits:
    parts = []
    for whole, test in zip(wholes, given, strict=True):
        parts.append(divided(whole, test, selection))
        selection = parts[-1].selection
    dev, tests = as_one([part.dev for part in parts]), [part.test for part in parts if part.test]
    test, train = as_one(tests) if tests else None, parts[0].train if len(parts) == 1 else None
    return replace(parts[0], selection=selection, dev=dev, test=test, train=train)


def _noting_items(
    selection: Selection, dev: Task, test: Task | None, taught: Sequence[str] = ()
) -> Selection:
    """Add the items that the run will learn from. `taught` has the wording of the spare ones."""
    if dev.is_public:
        return selection
    chosen, trained = set(hashes_of(dev.wordings())), set(hashes_of(taught))
    tested = set(hashes_of(test.wordings() if test else []))
    trained -= chosen | tested  # training leaves out what is scored
    chosen |= unpack_hashes(selection.chosen_on)
    trained |= unpack_hashes(selection.trained_on)
    held_out = (tested | unpack_hashes(selection.held_out)) - chosen - trained
    items = {"chosen_on": chosen, "trained_on": trained, "held_out": held_out}
    return selection.model_copy(update={name: pack_hashes(items[name]) for name in items})


def _tell(wholes: Sequence[Task], tasks: Splits) -> None:
    for whole in wholes:
        if whole.data.copies:
            log.warning("%s", wording.copies(whole.data))
    if tasks.folds:
        log.info("%s is small, so the search is cross-validated.", tasks.dev.data.name)
        return
    for task in filter(None, [tasks.dev, tasks.test]):
        for data in task.data.parts or [task.data]:
            if data.note:
                log.info("%s: %s", data.name, data.note)
