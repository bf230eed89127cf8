"""Everything that a training was asked to do, checked and loaded."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from embedders.precision import Precision
from embedders.recipe import Recipe, digest
from embedders.training.method import Method, Schedule
from generators.optiprompt import OptiPrompt
from prompt_search.data.corpus import Corpus
from prompt_search.runs.final_scores import FinalScore
from prompt_search.runs.study.identity import run_identity
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.reading.training_set import TrainingSet
from reports.record import Entry, Selection

BEFORE = "the model before training"


@dataclass(frozen=True)
class TrainingCourse:
    """One training within a run: a seed's, or a candidate prompt's."""

    name: str
    """Also that of its checkpoints' folder."""
    method: Method
    schedule: Schedule
    choices: dict[str, str] = field(default_factory=dict, compare=False)


@dataclass(frozen=True)
class Prompting:
    """What a run that tunes a prompt was asked, beyond that."""

    generator: OptiPrompt
    max_candidates: int | None
    discrete: list[Entry]
    """The best templates of the run that it starts from, for its leaderboard."""


@dataclass(frozen=True)
class Plan:
    folder: Path
    start: Recipe
    """The model as it was given, which training has to beat."""
    method: Method
    corpus: TrainingSet
    selection: Selection
    dev: Task
    test: Task | None
    seeds: range
    time_limit: float | None
    precision: Precision
    """Of the steps. Every score is in float32."""
    held_tokens: int | None
    prompting: Prompting | None = None
    whitened_on: Corpus | None = None
    """Dev's own texts, if the whitening of `start` was fitted on them."""

    @property
    def command(self) -> str:
        if self.prompting:
            return self.prompting.generator.name
        return "finetune" if self.method.recipe.classifier else "train"

    def repeated(self, seeds: int) -> Self:
        return replace(self, seeds=range(self.seeds[0], self.seeds[0] + seeds))

    @property
    def identity(self) -> dict[str, Any]:
        """The settings that a resumed run must keep."""
        method, corpus = self.method, self.corpus.about
        return run_identity(self.command, self.start, self.dev, self.test, self.seeds[0]) | {
            "--template": self.start.template,
            "--readout": self.start.readout,
            "the starting recipe's hash": digest(self.start.as_embedder().to_json())[:12],
            "--corpus": f"{corpus.examples:,} {corpus.kind} with hash {corpus.fingerprint[:12]}",
            "--second-template": method.partner,
            "--denoising": method.denoising,
            "--head": bool(method.projection or method.recipe.head),
            "--temperature": method.temperature,
            "--sentence-tokens": method.sentence_tokens,
            "--freeze-lm": method.frozen,
        }

    def jobs(self, trained: Recipe) -> list[FinalScore]:
        """What follows a training, in the order in which a short time limit should spend on it."""
        jobs = []
        for task in filter(None, [self.dev, self.test]):
            jobs.append(FinalScore("the trained model", trained, task))
            is_cross_fitted = task is self.dev and self.whitened_on is not None
            jobs.append(FinalScore(BEFORE, self.start, task, cross_fitted=is_cross_fitted))
        return jobs
