"""Everything that a command was asked to do, checked and loaded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from embedders.precision import EXACT, Precision
from embedders.recipe import Recipe
from prompt_search.data.corpus import Corpus
from prompt_search.improving.improve import Step
from prompt_search.improving.stages import Start
from prompt_search.predictors.table import standing_alone
from prompt_search.runs.folder import default_folder
from prompt_search.runs.hosting import Host
from prompt_search.runs.identity import COMMAND, REVISION, Identity
from prompt_search.scoring.system import Scored, System
from prompt_search.settings.shared import RunSettings
from prompt_search.tasks.finding import Splits
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.sides import embed_alike
from reports import wording
from reports.record import Result, Update

BEFORE = "the model before training"


@dataclass(frozen=True)
class Baseline:
    """A system that the winner is measured against. The assessment fills in its scores."""

    kind: str
    name: str
    system: System
    precision: Precision = EXACT
    dev: Scored | None = None
    test: Result | None = None
    tested: Scored | None = None
    """This has its outputs on the test data, which a cross-validated run lacks."""
    vectors_on_dev: Scored | None = None
    """This compares with a search's templates and read-outs, which have no predictor yet."""
    is_of_the_winner: bool = False
    """If true, it is made from the run's own result."""
    is_a_predictor: bool = False
    """If true, it is another way to answer from the vectors that the user has."""
    is_frozen: bool = False
    """If true, it is tested just as an earlier run saved it, and has no score on dev."""

    @property
    def recipe(self) -> Recipe:
        return self.system.recipe

    def is_the_same(self, model: System, task: Task) -> bool:
        """Say whether this baseline gives a task the very answers that a model does."""
        ours, theirs = (standing_alone(each.predictor, task) for each in (self.system, model))
        return ours.settings == theirs.settings and embed_alike(self.recipe, model.recipe, task)


@dataclass(frozen=True, kw_only=True)
class Plan:
    command: str
    settings: RunSettings
    identity: Identity
    splits: Splits
    starts: Sequence[Start]
    """There is one for each base."""
    baselines: Sequence[Baseline]
    """The first is what the user has now. A time limit spends on them in this order."""
    corpus: Corpus | None = None
    """A whitening is fitted on this."""
    reindexing: Sequence[Step] = ()
    """If the user's index has to stay, these steps show what a new one would gain."""
    host: Host = field(default_factory=Host)
    shown_settings: Mapping[str, Any] = field(default_factory=dict)
    """A pipeline's report shows these."""
    files: Mapping[str, str] = field(default_factory=dict)
    """These texts are written into the folder, by their names."""
    update: Update | None = None
    """If there is one, the first baseline is an earlier run's model."""

    @property
    def folder(self) -> Path:
        """Give the run's folder. The same command finds the same, however long it is given."""
        if self.settings.out:
            return Path(self.settings.out).expanduser()
        known_by = {**self.identity.fixed, **self.identity.budgets}
        del known_by[REVISION]  # a base that has changed is refused, and starts no second run
        if self.host.database:
            known_by["--storage"] = [self.host.database.shown, self.host.study]
        base, data = self.starts[0].recipe.base, self.splits.dev.data.name
        return default_folder(self.command, base, data, known_by)


def identity_of(
    command: str, settings: RunSettings, recipe: Recipe, splits: Splits
) -> dict[str, Any]:
    """Give what a resumed run of any command must keep."""
    identity = {
        COMMAND: command,
        "--base": recipe.base,
        REVISION: recipe.revision,
        "--readout": recipe.readout,
        "--max-length": recipe.max_length,
        "--data": _by_content(splits.dev),
        "--test-data": _by_content(splits.test),
        "--from": None,  # an update has the hash of the earlier model here
    }
    return identity | {
        flag: v for flag, v in settings.flags("fixed").items() if flag not in identity
    }


def _by_content(task: Task | None) -> str:
    if task is None:
        return "none"
    return f"{task.data.items:,} {wording.unit(task.data)} with hash {task.data.fingerprint[:12]}"
