"""What is scored in full without being a trial: finalists, the winner on test, and baselines."""

from dataclasses import dataclass, replace

from embedders.precision import EXACT, Precision
from embedders.recipe import LOCAL, Recipe, digest
from prompt_search.tasks.protocol import Task
from reports.record import BaselineKind


@dataclass(frozen=True)
class FinalScore:
    """A recipe to score on all of a task. The study keeps its outputs as a note."""

    name: str
    recipe: Recipe
    task: Task
    cross_fitted: bool = False
    """Whether the recipe was fitted on this task, and so is fitted again for each fold."""
    overlap: float = 0
    """This share of each similarity is word overlap."""
    precision: Precision = EXACT

    @property
    def title(self) -> str:
        """Say what is being done, for the progress."""
        return f"Scoring {self.name} on {self.task.data.name}"

    @property
    def note(self) -> str:
        """Give the name under which the study keeps its outputs."""
        return note_of(self.recipe, self.task, self.overlap)


@dataclass(frozen=True)
class Reference:
    """A baseline, which the winner is measured against."""

    kind: BaselineKind
    name: str
    recipe: Recipe
    precision: Precision = EXACT


def note_of(recipe: Recipe, task: Task, overlap: float = 0) -> str:
    """Name a recipe's outputs on a task. Stored runs hold these names, which have no back end."""
    name = f"outputs {digest([replace(recipe, backend=LOCAL).to_json(), task.data.fingerprint])}"
    return f"{name} with overlap {overlap:g}" if overlap else name
