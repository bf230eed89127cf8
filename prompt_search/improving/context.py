"""All that a step works with. It holds no test data."""

import logging
from collections.abc import Callable, Sequence
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from embedders.errors import ScoreError
from embedders.precision import EXACT, Precision
from embedders.protocol import Embedder
from embedders.recipe import Recipe, digest
from prompt_search.data.corpus import Corpus
from prompt_search.fitting.fitter import Fitter
from prompt_search.improving.history import History
from prompt_search.improving.journal import Journal
from prompt_search.predictors.protocol import Predictor
from prompt_search.predictors.table import standing_alone
from prompt_search.runs.budget import Budget
from prompt_search.runs.progress import Progress
from prompt_search.runs.study.predictors import remembered_predictor
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import pack, pack_recipe, unpack, unpack_recipe
from prompt_search.scoring.bootstrap import result
from prompt_search.scoring.evaluator import Evaluator
from prompt_search.scoring.system import Scored, System
from prompt_search.tasks.protocol import Outputs, Task, all_items

log = logging.getLogger("prompt_search")


@dataclass(frozen=True, kw_only=True)
class RunContext:
    dev: Task
    train: Task | None
    """If there is one, a fit learns from it. Otherwise it is cross-fitted on dev."""
    train_and_dev: Task | None
    """The model that is saved learns from this."""
    corpus: Corpus | None
    """A whitening is fitted on this."""
    seed: int
    folder: Path
    evaluator: Evaluator
    study: Study
    proposals: Study
    """This keeps generators' slow proposals. It is the run's own study, in a fold too."""
    budget: Budget
    progress: Progress
    journal: Journal
    checkpoint: Callable[[], None] = lambda: None
    """This writes the record so far, if that is due."""
    passes: ExitStack = field(default_factory=ExitStack)

    def beginning(self, history: History) -> Self:
        """Give the context of another loop, with a journal of its own."""
        return replace(self, journal=Journal(history))

    def embedder(self, recipe: Recipe) -> Embedder:
        return self.evaluator.embedders.of(recipe)

    def keep_passes(self, recipe: Recipe, layers: Sequence[int]) -> None:
        """Until the loop ends, let one pass over a text serve all that rereads these layers."""
        self.passes.enter_context(self.embedder(recipe).remembering(layers))

    def score(
        self,
        system: System,
        task: Task | None = None,
        name: str = "a finalist",
        precision: Precision = EXACT,
        *,
        for_winner: bool = False,
    ) -> Scored | None:
        """Score a system on all of dev, or of a task, unless the study has done so already.

        It gives None if the budget does not allow that, or if the vectors give no score.
        """
        task = task or self.dev
        as_scored = self.unseen(system) if task is self.dev else system

        def work() -> str | None:
            tokens = self.evaluator.tokens_for(as_scored, task, precision)
            is_a_fit = _is_slow_to_fit(as_scored)
            if tokens or is_a_fit:
                has_room = self.budget.allows_extra(tokens)
                if for_winner:
                    has_room = self.budget.allows(tokens, for_winner=True)
                if not has_room:
                    self.budget.note_cut()
                    return None
            self.progress.tell(f"Scoring {name} on {task.data.name}")
            try:
                with self.progress.fitting() if is_a_fit else nullcontext():
                    return pack(self.evaluator.score(as_scored, task, precision).outputs)
            except ScoreError as error:
                log.warning("No score for %s: %s", name, error)
                return None

        packed = self.study.remember(self._note(as_scored, task, precision), work)
        if packed is None:
            return None
        scored = Scored(system, unpack(packed), result(task, unpack(packed)))
        if task is self.dev and system.is_vectors_alone:
            self.journal.scored[system.recipe] = scored
        elif task is self.dev:
            self.journal.predictors[system] = scored
        return scored

    def note_outputs(self, system: System, outputs: Outputs) -> None:
        """Keep the outputs on all of dev that a race has found, so that `score` need not."""
        self.study.remember(self._note(system, self.dev, EXACT), lambda: pack(outputs))

    def fitted(self, recipe: Recipe) -> Recipe:
        """Fit what a recipe still lacks, on all that is not held out."""
        if not recipe.needs_fitting:
            return recipe
        evaluator = self.evaluator
        fitter = Fitter(
            self.corpus, self.train_and_dev, evaluator.kept_vectors, evaluator.embedders
        )
        name = f"fit of {digest([recipe.to_json(), fitter.fingerprint])}"
        note = self.study.remember(name, lambda: pack_recipe(fitter.fit(recipe)))
        return replace(unpack_recipe(note), weights=recipe.weights)

    def finished(self, chosen: Scored, retrained: Recipe | None = None) -> System:
        """Give the system to save. It is fitted on all that is not held out.

        Its thresholds are set by what `chosen` does on the items of dev that it has not seen.
        """
        recipe = self.fitted(retrained or chosen.recipe)
        predictor = standing_alone(chosen.system.predictor, self.dev)
        if not (predictor.needs_fitting or self.dev.gives):
            return System(recipe, predictor)
        if predictor.uses_labels and self.train_and_dev is None:
            log.warning("No predictor is saved: without its test texts, the data is too small.")
            return System.of(recipe)
        on_dev = self.unseen(System(chosen.recipe, predictor))

        def fit() -> Predictor:
            fitted = predictor.fit(self.train_and_dev or self.dev, self.evaluator.encoder(recipe))
            folds = self.evaluator.folds(on_dev, all_items(self.dev))
            with suppress(ScoreError):  # dev is too small to be divided
                fitted = fitted.calibrated(self.dev, chosen.outputs, folds)
            return fitted

        name = f"predictor of {digest([recipe.to_json(), self._note(on_dev, self.dev, EXACT)])}"
        return System(recipe, remembered_predictor(self.study, name, fit, self.folder))

    def unseen(self, system: System) -> System:
        """A saved model's parts may have learned from dev, so they are fitted again without it."""
        recipe = system.recipe
        is_whitened_on_dev = recipe.whitening and self.corpus and self.corpus.about.cross_fitted
        if recipe.linear_map or is_whitened_on_dev:
            recipe = recipe.unfitted()
        return System(recipe, system.predictor.unfitted())

    def _note(self, system: System, task: Task, precision: Precision) -> str:
        """Name some outputs in the study. A resumed run may fit on another corpus."""
        known_by = [system.recipe.to_json(), system.predictor_key, task.data.fingerprint, precision]
        if system.needs_fitting and self.evaluator.fitter:
            known_by.append(self.evaluator.fitter.fingerprint)
        return f"outputs {digest(known_by)}"


def _is_slow_to_fit(system: System) -> bool:
    predictor = system.predictor
    learns = predictor.needs_fitting and predictor.uses_labels and predictor.uses_model
    return learns or system.recipe.needs_fitting
