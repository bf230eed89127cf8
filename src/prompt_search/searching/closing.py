"""What is scored once the choice is made: the winner on test, and the baselines."""

from dataclasses import dataclass
from typing import Literal

from embedders.recipe import Recipe, digest
from embedders.template import PAPER_TEMPLATE
from prompt_search.searching.study import Study, pack, unpack
from prompt_search.tasks.protocol import Outputs, Task


@dataclass(frozen=True)
class Reference:
    """A baseline's recipe. Baselines are measured against, and never race."""

    kind: Literal["present", "paper", "mean", "cls"]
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

    def store(self, study: Study, outputs: Outputs) -> None:
        study.set_note(self._note, pack(outputs))

    @property
    def _note(self) -> str:
        return f"outputs {digest([self.recipe.to_json(), self.task.data.fingerprint])}"
