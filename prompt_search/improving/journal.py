"""What the steps of one stage have done so far, from which its report can be written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from embedders.recipe import Recipe
from embedders.training.examples import Examples
from embedders.training.history import History as Curve
from embedders.training.method import Method, Schedule
from prompt_search.improving.history import History
from prompt_search.improving.leaderboard import Leaderboard
from prompt_search.scoring.system import Scored, System
from prompt_search.tasks.protocol import Task
from reports.record import Entry, Slot, TrainedOn


@dataclass(frozen=True)
class Trial:
    """One training within a run: a seed's, a rate's or a candidate prompt's."""

    name: str
    """Its checkpoints' folder has the same name."""
    method: Method
    schedule: Schedule
    choices: dict[str, str] = field(default_factory=dict, compare=False)
    examples: Callable[[], Examples] | None = field(default=None, compare=False)
    """This makes the examples to train on, if they are not the corpus's own."""
    is_candidate: bool = True
    """A trial that repeats another on other labels is on no leaderboard."""


class TrialState(NamedTuple):
    trial: Trial
    curve: Curve
    kept: Recipe | None
    """This is its best checkpoint, which is unknown while it trains."""


@dataclass
class TrainingLog:
    corpus: TrainedOn
    method: Method
    schedule: Schedule
    look_items: int
    settings: dict[str, Any]
    trials: dict[str, TrialState] = field(default_factory=dict)
    seeds: Sequence[Recipe] = ()
    """These repeat one training, so each is scored on test, for a mean and a spread."""
    retrain: Callable[[Recipe, Task, str, int], Recipe | None] | None = None
    """This trains a recipe as its best trial did, on a task, under a name and with a seed."""
    slots: Callable[[Recipe], list[Slot]] | None = None
    """This says what a soft prompt's vectors have become."""
    templates: Sequence[Entry] = ()
    """These stand beside the soft prompts on the leaderboard."""


@dataclass(eq=False)
class Journal:
    history: History
    scored: dict[Recipe, Scored] = field(default_factory=dict)
    """This has every recipe that was scored on all of dev, in a step's own loop too."""
    predictors: dict[System, Scored] = field(default_factory=dict)
    """This has those that were scored with a predictor."""
    race: Leaderboard | None = None
    race_ended_early: bool = False
    readouts: Sequence[Leaderboard] = ()
    training: TrainingLog | None = None
    model: System | None = None
    """Once the stage is over, this is its best system, fitted on all that is not held out."""
    seconds: float = 0
    is_cut: bool = False
