"""What is scored once the choice is made: the winner on test, and the baselines."""

import logging
from dataclasses import dataclass
from typing import Literal

from embedders.errors import ScoreError
from embedders.recipe import Recipe, digest
from embedders.template import PAPER_TEMPLATE
from prompt_search.scoring import Scorer, check_varied
from prompt_search.searching.study import Study, pack, unpack
from prompt_search.tasks.protocol import Outputs, Task

log = logging.getLogger("prompt_search")


@dataclass(frozen=True)
class Reference:
    """A baseline's recipe. Baselines are measured against, and never race."""

    kind: Literal["present", "paper", "mean", "cls", "before"]
    name: str
    recipe: Recipe


def references(recipe: Recipe, present: str | None) -> list[Reference]:
    """In the order in which a short time limit should spend on them."""
    own = [Reference("present", "your template", recipe.with_template(present))] if present else []
    return [
        *own,
        Reference("paper", "the paper's template", recipe.with_template(PAPER_TEMPLATE)),
        Reference("mean", "mean pooling", recipe.with_readout("mean")),
        Reference("cls", "CLS pooling", recipe.with_readout("cls")),
    ]


@dataclass(frozen=True)
class Job:
    """A recipe to score on all of a task. It is not a trial, so the study keeps it as a note."""

    name: str
    recipe: Recipe
    task: Task

    @property
    def title(self) -> str:
        return f"Scoring {self.name} on {self.task.data.name}"

    def stored(self, study: Study) -> Outputs | None:
        packed = study.note(self._note)
        return None if packed is None else unpack(packed)

    def score(self, scorer: Scorer, study: Study) -> None:
        try:
            outputs = scorer.outputs(self.recipe, self.task)
            check_varied(outputs, self.recipe, self.task)
        except ScoreError as error:
            log.warning("No score for %s: %s", self.name, error)
        else:
            study.set_note(self._note, pack(outputs))

    @property
    def _note(self) -> str:
        return f"outputs {digest([self.recipe.to_json(), self.task.data.fingerprint])}"
