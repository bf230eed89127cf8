"""Two runs of one task on other data, judged on the items that neither has learned from."""

from dataclasses import replace
from itertools import zip_longest

import numpy as np

from embedders.backends import Embedders
from embedders.errors import DataError
from prompt_search.assessing.updates import as_its_test, weigh
from prompt_search.commands.update import FEWEST_TO_JUDGE, Previous, items_of, saved_system
from prompt_search.plan import Baseline
from prompt_search.quiet import quiet_logs
from prompt_search.recording.winner import baseline_scores, deployment
from prompt_search.runs.run import Run
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.evaluator import Evaluator
from prompt_search.scoring.system import Scored, System
from prompt_search.tasks.division import SAMPLE, divide
from prompt_search.tasks.finding import make_task
from prompt_search.tasks.mixed import as_one
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.reading.sources import Sources
from prompt_search.tasks.recognising import located
from prompt_search.tasks.seen import seen_by
from reports.record import WINNER, Record, Selection


def as_an_update(new: Run, old: Run) -> Record:
    """Give a run's record as if it had been made with `--from` the old one.

    Unless it was made so, both runs' models are loaded, and their data is read again.
    """
    sources = Sources()
    previous = Previous(old, sources)
    if new.record.update and new.record.update.model == previous.to_update().model:
        return new.record
    test = _unseen_by_both(new.record, previous, sources)
    evaluator = Evaluator(Embedders(), Cache())

    def score(system: System, task: Task) -> Scored:
        return evaluator.score(system, as_its_test(system, task))

    winner = saved_system(new.winner)
    lines = [Baseline("previous", previous.name, previous.system)]
    stands_for = WINNER
    if new.record.kept_baseline:
        stands_for = f"the model of {new.path}"
        lines.append(Baseline("kept", stands_for, saved_system(new.model), is_a_predictor=True))
    lines = [replace(line, test=score(line.system, test).result) for line in lines]
    options = {WINNER: winner} | {line.name: line.system for line in lines}
    assert new.record.winner
    own = {"test": score(winner, test).result, "vectors_alone": None}
    found = new.record.winner.model_copy(update=own)
    return new.record.model_copy(
        update={
            "winner": found,
            "test": test.as_predicted,
            "folds": None,
            "stands_for": stands_for,
            "baselines": baseline_scores(lines, test, found.dev, found.test),
            "deployment": deployment(winner.recipe, winner.recipe, lines[0], test),
            "update": weigh(previous.to_update(), previous.system, options, test, score),
        }
    )


def _unseen_by_both(new: Record, previous: Previous, sources: Sources) -> Task:
    """Look in the later run's files, and then in the earlier one's."""
    learned = [items_of(new, sources), previous.items]
    if not all(each.chosen_on for each in learned):
        raise DataError("One of them does not list what it has learned from.")
    faults = []
    for record in (new, previous.record):
        try:
            with quiet_logs():
                test = _unseen(located(record), learned, sources)
        except DataError as error:
            faults.append(error)
            continue
        if test and previous.can_be_judged_on(test):
            return test
    if len(faults) > 1:
        raise faults[0]
    raise DataError("Too few such items are left.")


def _unseen(selection: Selection, learned: list[Selection], sources: Sources) -> Task | None:
    sources = sources.reading(selection.task, selection.columns).among(selection.pool)
    parts = []
    for name, test_name in zip_longest(selection.data, selection.test_data):
        labelled, tested = sources.dev_and_test(name, test_name)
        whole = make_task(labelled)
        task = make_task(tested).against(whole) if tested else whole
        is_learned = np.any([seen_by(each, task) for each in learned], axis=0)
        items = np.flatnonzero(~np.isin(task.groups, task.groups[is_learned]))
        if len(items) < FEWEST_TO_JUDGE:
            return None
        unseen = task.subset(items, None if tested else items)
        parts.append(divide(unseen, 0, 0, SAMPLE).dev.noting("", split="held_out"))
    return as_one(parts)
