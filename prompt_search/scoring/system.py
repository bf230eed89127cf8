"""A system, which is what is scored, and its score."""

from dataclasses import dataclass, field, replace
from typing import Self

from embedders.recipe import Recipe
from prompt_search.predictors.cosine import Comparer
from prompt_search.predictors.labeller import Labeller
from prompt_search.predictors.protocol import Predictor
from prompt_search.predictors.table import plain_for
from prompt_search.tasks.protocol import Outputs, Task
from reports.record import Result


@dataclass(frozen=True)
class System:
    """A recipe, which gives vectors, with the predictor that turns them into answers."""

    recipe: Recipe
    predictor: Predictor

    @classmethod
    def of(cls, recipe: Recipe) -> Self:
        """Give the system of a recipe by itself."""
        return cls(recipe, plain_for(recipe))

    @property
    def is_vectors_alone(self) -> bool:
        return self.predictor == plain_for(self.recipe)

    @property
    def needs_fitting(self) -> bool:
        return self.recipe.needs_fitting or self.predictor.needs_fitting

    @property
    def threshold(self) -> float | None:
        """Give the least similarity of two duplicates, if it has met any."""
        return self.predictor.threshold if isinstance(self.predictor, Comparer) else None

    def answering(self, task: Task) -> Task | None:
        """Give a task as a test of this saved system's answers, or None if it is not for that."""
        if self.recipe.classifier:
            return task.for_classifier(self.recipe.labels)
        if not self.predictor.suits(task):
            return None
        if isinstance(self.predictor, Labeller):
            return task.for_predictor(self.predictor.named_labels)
        return task

    @property
    def predictor_key(self) -> list[object]:
        """Give what a stored score must be known by, beside the recipe."""
        if self.is_vectors_alone:
            return []
        return [replace(self.predictor, calibration=None).to_json()]


@dataclass(frozen=True)
class Scored:
    """A system on all of one task. Parts that it still lacks were fitted without each item."""

    system: System
    outputs: Outputs = field(compare=False)
    result: Result

    @property
    def recipe(self) -> Recipe:
        return self.system.recipe

    @property
    def score(self) -> float:
        return self.result.score.score
