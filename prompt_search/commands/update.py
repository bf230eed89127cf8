"""An update: a run that follows another on the same task, and is judged against its model."""

import logging
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from embedders.errors import DataError, PromptSearchError
from embedders.recipe import Recipe, digest
from embedders.saving import RECIPE_FILE, read_recipe
from prompt_search.assessing.updates import count_new_classes
from prompt_search.commands.source import own_splits
from prompt_search.plan import Baseline, Plan
from prompt_search.predictors.cosine import Cosine
from prompt_search.predictors.rules import NEAREST_TEXT
from prompt_search.predictors.saving import read_predictor
from prompt_search.predictors.table import plain_for
from prompt_search.quiet import quiet_logs
from prompt_search.runs.run import Run
from prompt_search.scoring.system import System
from prompt_search.settings.shared import RunSettings
from prompt_search.tasks.finding import Splits, find_splits, select
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.reading.sources import Sources
from prompt_search.tasks.recognising import is_one_task
from prompt_search.tasks.seen import among, pack_hashes, seen_by, unpack_hashes
from reports import wording
from reports.record import Record, Selection, Update

log = logging.getLogger("prompt_search")

FEWEST_TO_JUDGE = 10


class Previous:
    """An earlier run, with the model of it that the user has."""

    def __init__(self, run: Run, sources: Sources, named: Any = None) -> None:
        """`named` is what the user wrote, which may be one of the run's models."""
        self.record, self._sources = run.record, sources
        folder = Path(named or run).expanduser()
        self.system = saved_system(folder if (folder / RECIPE_FILE).is_file() else run.model)
        self.items = items_of(run.record, sources)
        self.name = f"your present model ({run.record.folder})"

    def selection(self, plain: Selection, settings: RunSettings) -> Selection | None:
        """Select `plain`'s data as an update. None means that it cannot judge this model."""
        if not (self.record.dev.is_own and self.items.chosen_on):
            return None
        own = select(settings, plain.data, plain.test_data, self.items.seed, self.record)
        # Only this run's own training counts as that. What came before is merely never tested on.
        learned = unpack_hashes(self.items.chosen_on) | unpack_hashes(self.items.trained_on)
        changes: dict[str, Any] = {"chosen_on": pack_hashes(learned), "trained_on": ""}
        changes["held_out"] = self.items.held_out
        changes |= {"is_update": True, "near_copies": True, "pool": plain.pool or own.pool}
        if settings.holdout is None:  # new rows are held out, even if no old ones were
            changes["holdout"] = own.holdout or None
        for columns in (own.columns, plain.columns):  # a new export may name them otherwise
            selection = own.model_copy(update=changes | {"columns": columns})
            with quiet_logs(), suppress(PromptSearchError):
                splits = find_splits(self._sources, selection)
                if splits.is_user_data and splits.test and self.can_be_judged_on(splits.test):
                    return selection.model_copy(update={"content": splits.selection.content})
        return None

    def can_be_judged_on(self, test: Task) -> bool:
        if test.data.items < FEWEST_TO_JUDGE or not is_one_task(self.record.dev, test.data):
            return False
        with quiet_logs(), suppress(DataError):  # none of its labels is the classifier's
            return self.system.answering(test) is not None
        return False

    def is_repeated_by(self, command: str, selection: Selection) -> bool:
        theirs = self.record.command or self.record.generator
        return command == theirs and selection.content == self.items.content

    def to_update(self) -> Update:
        key = [self.system.recipe.to_json(), self.system.predictor_key]
        return Update(run=self.record.folder, model=digest(key))

    def baseline(self, task: Task) -> Baseline:
        """Vectors alone label a text by its nearest neighbour, among today's labelled texts."""
        if self.system.predictor == Cosine() and task.gives in ("labels", "label sets"):
            return Baseline("previous", self.name, replace(self.system, predictor=NEAREST_TEXT))
        return Baseline("previous", self.name, self.system, is_frozen=True)

    def leading(self, plan: Plan) -> Plan:
        """Put the model before a plan's baselines, as it is and as it would be with new labels."""
        splits, baselines = plan.splits, [self.baseline(plan.splits.dev)]
        if self.system.predictor.uses_labels:
            predictor = replace(self.system.predictor, arrays=None)
            name = "a refitted predictor on your present vectors"
            baselines.append(Baseline("refitted", name, System(self.system.recipe, predictor)))
        self._tell(splits)
        update = self.to_update().model_copy(
            update={
                "is_repeat": self.is_repeated_by(plan.command, splits.selection),
                "new_classes": count_new_classes(self.system, splits.train_and_dev or splits.dev),
            }
        )
        identity = replace(
            plan.identity, fixed={**plan.identity.fixed, "--from": update.model[:12]}
        )
        return replace(
            plan, baselines=[*baselines, *plan.baselines], update=update, identity=identity
        )

    def has_trained_on(self, task: Task) -> bool:
        """Say whether the run's weights may have learned some of a task's items."""
        return bool(among(task, self.items.trained_on).any())

    def _tell(self, splits: Splits) -> None:
        assert splits.test
        unit, folder = wording.unit(splits.test.data), self.record.folder
        held, tested = among(splits.test, self.items.held_out).sum(), splits.test.data.items
        log.info(
            "This updates %s. Both are judged on %s %s, of which it held out %s.",
            *(folder, f"{tested:,}", unit, f"{held:,}"),
        )
        if not seen_by(self.items, splits.train_and_dev or splits.dev).any():
            log.warning(
                "None of these %s is one that %s learned from. An update learns only from its "
                "--data, so give the old rows too.",
                *(unit, folder),
            )


def saved_system(folder: Path) -> System:
    recipe = read_recipe(folder)
    return System(recipe, read_predictor(folder) or plain_for(recipe))


def items_of(record: Record, sources: Sources) -> Selection:
    """Give a run's selection, with the items that it has learned from and held out.

    Where its record lists too little of that, its own file says the rest, if that is unchanged.
    """
    if record.selection.content or not record.dev.is_own:
        return record.selection
    splits = own_splits(record, sources)
    return splits.selection if splits else record.selection


def untrained(recipe: Recipe) -> Recipe:
    """Give the base with a recipe's templates, and with nothing that was trained or fitted."""
    return replace(recipe.unrefined(), weights=None, prompt=None)
