"""What is scored once the choice is made: the winner on test, and the baselines."""

import logging
from dataclasses import dataclass, replace

from embedders.errors import ScoreError
from embedders.recipe import LOCAL, Recipe, digest
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import pack, unpack
from prompt_search.scoring.scorer import Scorer, check_varied
from prompt_search.tasks.protocol import Outputs, Task
from reports.record import BaselineKind

log = logging.getLogger("prompt_search")


@dataclass(frozen=True)
class FinalScore:
    """A recipe to score on all of a task. It is not a trial, so the study keeps it as a note."""

    name: str
    recipe: Recipe
    task: Task
    cross_fitted: bool = False
    """Whether the recipe's whitening knows the task's texts, and is fitted again for each fold."""

    @property
    def title(self) -> str:
        return f"Scoring {self.name} on {self.task.data.name}"

    def stored(self, study: Study) -> Outputs | None:
        packed = study.note(self.note)
        return None if packed is None else unpack(packed)

    def score(self, scorer: Scorer, study: Study) -> None:
        try:
            recipe = self.recipe.with_basis(None) if self.cross_fitted else self.recipe
            outputs = scorer.outputs(recipe, self.task)
            check_varied(outputs, self.recipe, self.task)
        except ScoreError as error:
            log.warning("No score for %s: %s", self.name, error)
        else:
            study.set_note(self.note, pack(outputs))

    @property
    def note(self) -> str:
        recipe = replace(self.recipe, backend=LOCAL)  # the names were stored before it had one
        return f"outputs {digest([recipe.to_json(), self.task.data.fingerprint])}"


@dataclass(frozen=True)
class Reference:
    """A baseline, which the winner is measured against."""

    kind: BaselineKind
    name: str
    recipe: Recipe

    def job(self, task: Task) -> FinalScore:
        return FinalScore(self.name, self.recipe, task)
