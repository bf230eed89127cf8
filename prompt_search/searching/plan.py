"""Everything that a search was asked to do, checked and loaded."""

from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

from embedders.memory import MOST_BYTES
from embedders.precision import Precision
from embedders.recipe import Recipe, digest
from generators.protocol import Generator, Traits
from generators.sides import Given, Sides
from prompt_search.data.corpus import Corpus
from prompt_search.runs.final_scores import FinalScore, Reference
from prompt_search.runs.study.identity import SEARCH, describe_task, run_identity
from prompt_search.searching.start import Start
from prompt_search.settings.budget import Budget
from prompt_search.tasks.protocol import Items, Task
from reports.record import Selection


@dataclass(frozen=True)
class Plan:
    folder: Path
    generator: Generator
    start: Start
    width: int
    """Of the base's vectors."""
    template: str | None
    """Where a climb starts."""
    rivals: list[Reference]
    selection: Selection
    dev: Task
    test: Task | None
    folds: list[Items]
    budget: Budget
    device: str
    precision: Precision
    """Of the race. Finalists are always scored in float32."""
    readout_search: bool
    corpus: Corpus | None
    """What the read-out search fits a whitening on."""
    closes: bool = True
    """Whether the baselines are scored. They are not for a fold."""

    @property
    def recipe(self) -> Recipe:
        return self.start.recipe

    @property
    def seed(self) -> int:
        return self.selection.seed

    @property
    def shares_documents(self) -> bool:
        """Whether every candidate has the same vectors for the pool."""
        return self.dev.has_documents and not (self.start.both_sides or self.dev.parts)

    @cached_property
    def track(self) -> Task:
        """What candidates race on. A pool that they share is embedded once, if it can be kept."""
        can_keep = 4 * self.width * self.dev.data.pool < MOST_BYTES * 0.9
        return self.dev if self.shares_documents and can_keep else self.dev.for_racing(self.seed)

    @cached_property
    def folded(self) -> Task:
        """What the folds' winners are scored on, and the baselines beside them."""
        if self.folds and self.selection.near_copies:
            return self.dev.without_copies_to_find()
        return self.dev

    @property
    def given(self) -> Generator | None:
        """An embedder's own prompts race too, so that the winner is never a step back."""
        if self.start.kind != "embedder":
            return None
        return Given([line.recipe for line in self.start.references])

    @property
    def generators(self) -> list[Generator]:
        return [self.generator, Sides()] if self.start.both_sides else [self.generator]

    @property
    def generations(self) -> int | None:
        """Those of `evolve`. Like a budget, they may change when a run resumes."""
        return Traits.of(self.generator).generations

    @property
    def proposals(self) -> list[str]:
        return [self.generator.name, describe_generator(self.generator)]

    @property
    def identity(self) -> dict[str, Any]:
        """The settings that a resumed run must keep: its stored outputs depend on them."""
        return run_identity(SEARCH, self.recipe, self.dev, self.test, self.seed) | {
            "--readout": self.recipe.readout,
            "the documents' template": self.recipe.document_template,
            "what is raced on": describe_task(self.track),
        }

    @property
    def shared_identity(self) -> dict[str, Any]:
        """Workers must also come to the same waves, and to the same report."""
        lines = [line.recipe.to_json() for line in self.references]
        return self.identity | {
            "the generator": f"{self.generator.name} with hash {digest(self.proposals)[:12]}",
            "--template": self.template,
            "the baselines' hash": digest([lines, self.start.both_sides])[:12],
            "--max-candidates": self.budget.max_candidates,
            "--generations": self.generations,
            "--exhaustive": self.budget.exhaustive,
            "--precision": self.precision,
            "--readout-search": self.readout_search,
            "the corpus's hash": self.corpus and digest(self.corpus.texts)[:12],
            "the number of folds": len(self.folds),
            "prompt-search's version": version("prompt-search"),
        }

    @property
    def references(self) -> list[Reference]:
        return [*self.start.references, *self.rivals] if self.closes else []

    def test_jobs(self, name: str, recipe: Recipe) -> list[FinalScore]:
        return [FinalScore(name, recipe, self.test)] if self.test else []

    def winner_jobs(self, recipe: Recipe) -> list[FinalScore]:
        """The winner has been scored on dev already."""
        return self.test_jobs("the winner", recipe)

    def finalist_job(self, number: int, recipe: Recipe) -> FinalScore:
        return FinalScore(f"finalist {number}, with the whole pool,", recipe, self.dev)

    def baseline_jobs(self) -> list[FinalScore]:
        tasks = dict.fromkeys(filter(None, [self.dev, self.test, self.folded]))
        return [line.job(task) for line in self.references for task in tasks]


def describe_generator(generator: Generator) -> str:
    """Give the text by which default folders and folds tell generators apart. It is stored."""
    traits = Traits.of(generator)
    parts = [traits.words, traits.templates]
    if traits.report_settings:
        parts.append(traits.report_settings)
    return repr(parts)
