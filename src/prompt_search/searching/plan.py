"""Everything that a search was asked to do, checked and loaded."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from embedders.precision import Precision
from embedders.recipe import Recipe
from generators.protocol import Generator
from prompt_search.data.corpus import Corpus
from prompt_search.searching.budget import Budget
from prompt_search.searching.closing import Job, Reference, references
from prompt_search.searching.study import COMMAND, SEARCH
from prompt_search.tasks.similarity import SimilarityTask


@dataclass(frozen=True)
class Plan:
    folder: Path
    generator: Generator
    recipe: Recipe
    template: str | None
    """The user's present template."""
    dev: SimilarityTask
    test: SimilarityTask | None
    seed: int
    budget: Budget
    device: str
    precision: Precision
    """Of the race. Finalists are always scored in float32."""
    readout_search: bool
    corpus: Corpus | None
    """What the read-out search fits a whitening on."""

    @property
    def identity(self) -> dict[str, Any]:
        """The settings that a resumed run must keep: its stored outputs depend on them."""
        return identity(SEARCH, self.recipe, self.dev, self.test, self.seed)

    @property
    def references(self) -> list[Reference]:
        return references(self.recipe, self.template)

    def jobs(self, name: str, recipe: Recipe) -> list[Job]:
        """Scoring `recipe` on dev, and on test if there is one."""
        return [Job(name, recipe, task) for task in (self.dev, self.test) if task]

    def test_jobs(self, name: str, recipe: Recipe) -> list[Job]:
        return self.jobs(name, recipe)[1:]

    def winner_jobs(self, recipe: Recipe) -> list[Job]:
        """The race has scored the winner on dev already."""
        return self.test_jobs("the winner", recipe)

    def baseline_jobs(self) -> list[Job]:
        return [job for line in self.references for job in self.jobs(line.name, line.recipe)]


def identity(
    command: str, recipe: Recipe, dev: SimilarityTask, test: SimilarityTask | None, seed: int
) -> dict[str, Any]:
    return {
        COMMAND: command,
        "--base": recipe.base,
        "the base's revision": recipe.revision,
        "--max-length": recipe.max_length,
        "--data": _describe(dev),
        "--test-data": _describe(test),
        "--seed": seed,
    }


def _describe(task: SimilarityTask | None) -> str:
    """By content, so that a file may move."""
    return f"{task.data.items:,} pairs with hash {task.data.fingerprint[:12]}" if task else "none"
