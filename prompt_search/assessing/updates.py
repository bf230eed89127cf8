"""Setting new systems against an earlier run's model: the old classes, and the stored vectors."""

from collections.abc import Callable, Mapping

import numpy as np

from embedders.recipe import Role
from prompt_search.predictors.bm25 import BM25
from prompt_search.predictors.labeller import Labeller
from prompt_search.quiet import quiet_logs
from prompt_search.scoring.bootstrap import interval, resampled
from prompt_search.scoring.system import Scored, System
from prompt_search.settings.values import NO_LABEL
from prompt_search.tasks.protocol import Floats, Task
from reports.record import Replacement, Update

_FEWEST_OLD = 3  # items


def as_its_test(system: System, test: Task) -> Task:
    """Give a test for a saved system. A text of a class that it lacks counts as wrong."""
    with quiet_logs():
        return system.answering(test) or test


def weigh(
    update: Update,
    previous: System,
    options: Mapping[str, System],
    test: Task,
    score: Callable[[System, Task], Scored | None],
) -> Update:
    """Add what each option would change. `previous` is among the options."""
    label_sets = _label_sets(as_its_test(previous, test))
    new_classes = {label for own in label_sets for label in own if _is_new(label, previous)}
    old = np.flatnonzero([new_classes.isdisjoint(own) for own in label_sets])

    def on_old_classes(system: System) -> Floats | None:
        if not new_classes or len(old) < _FEWEST_OLD:
            return None
        task = as_its_test(system, test)
        scored = score(system, task)
        return resampled(task, old, scored.outputs[old]) if scored else None

    before, replacements = on_old_classes(previous), {}
    for name, system in options.items():
        keeps_vectors = _keeps_vectors(system, previous, test)
        after = on_old_classes(system)
        if before is None or after is None:
            replacements[name] = Replacement(keeps_vectors=keeps_vectors)
            continue
        replacements[name] = Replacement(
            keeps_vectors=keeps_vectors,
            old_classes=interval(after, len(old)),
            old_classes_gain=interval(after - before, len(old)),
        )
    counted = max(update.new_classes, len(new_classes))
    return update.model_copy(update={"options": replacements, "new_classes": counted})


def _keeps_vectors(new: System, old: System, task: Task) -> bool:
    """Compare what an index holds: the dense vectors, and any sparse ones that both use."""
    stored: Role = "document" if task.has_documents else "default"
    if new.recipe.as_embedder().side(stored) != old.recipe.as_embedder().side(stored):
        return False
    ours, theirs = new.predictor, old.predictor
    if isinstance(ours, BM25) and isinstance(theirs, BM25):
        return (ours.language, ours.phrases) == (theirs.language, theirs.phrases)
    return True


def count_new_classes(previous: System, task: Task) -> int:
    labels = {label for own in _label_sets(as_its_test(previous, task)) for label in own}
    return sum(_is_new(label, previous) for label in labels)


def _label_sets(task: Task) -> list[list[str]]:
    return task.label_sets() or task.known_labels()[1]


def _is_new(label: str, previous: System) -> bool:
    """A model that is only vectors has no classes of its own, and so lacks none."""
    labels = previous.predictor.labels if isinstance(previous.predictor, Labeller) else ()
    return bool(labels) and label not in labels and label != NO_LABEL
