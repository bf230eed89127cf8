"""What is scored once the choice is made: the winner on test, and the baselines."""

import logging
from dataclasses import dataclass

import numpy as np

from embedders.errors import ScoreError
from embedders.recipe import Recipe, digest
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import pack, unpack
from prompt_search.scoring.scorer import Scorer, check_varied
from prompt_search.tasks.protocol import Embed, Outputs, Task, all_items
from reports.record import BaselineKind

log = logging.getLogger("prompt_search")


@dataclass(frozen=True)
class FinalScore:
    """A recipe to score on all of a task. It is not a trial, so the study keeps it as a note."""

    name: str
    recipe: Recipe
    task: Task
    embed: Embed | None = None
    """For a recipe of another base than the run's."""
    cross_fitted: bool = False
    """Whether the recipe's whitening knows the task's texts, and is fitted again for each fold."""

    @property
    def title(self) -> str:
        return f"Scoring {self.name} on {self.task.data.name}"

    def tokens(self, scorer: Scorer, own: Recipe) -> int:
        """Another base is taken to be as costly as the run's `own` recipe."""
        if self.embed is None:
            return scorer.tokens_for(self.recipe, self.task)
        needs = self.task.needs(all_items(self.task))
        return sum(scorer.embedder.count_tokens(own, need.texts) for need in needs)

    def stored(self, study: Study) -> Outputs | None:
        packed = study.note(self.note)
        return None if packed is None else unpack(packed)

    def score(self, scorer: Scorer, study: Study) -> None:
        try:
            if self.embed is None:
                recipe = self.recipe.with_basis(None) if self.cross_fitted else self.recipe
                outputs = scorer.outputs(recipe, self.task)
            elif not np.isfinite(
                outputs := self.task.outputs(all_items(self.task), self.embed)
            ).all():
                raise ScoreError("Its vectors are zero or not finite.")
            check_varied(outputs, self.recipe, self.task)
        except ScoreError as error:
            log.warning("No score for %s: %s", self.name, error)
        else:
            study.set_note(self.note, pack(outputs))

    @property
    def note(self) -> str:
        return f"outputs {digest([self.recipe.to_json(), self.task.data.fingerprint])}"


@dataclass(frozen=True)
class Reference:
    """A baseline, which the winner is measured against."""

    kind: BaselineKind
    name: str
    recipe: Recipe
    embed: Embed | None = None

    def job(self, task: Task) -> FinalScore:
        return FinalScore(self.name, self.recipe, task, self.embed)
