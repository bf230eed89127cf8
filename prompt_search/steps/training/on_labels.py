"""The step that trains on the user's own labels. It searches the rate and the length on dev."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from embedders.backends import local
from embedders.recipe import Recipe
from embedders.training.examples import Examples
from embedders.training.history import History
from embedders.training.method import Method
from prompt_search.improving.context import RunContext
from prompt_search.improving.journal import Trial
from prompt_search.scoring.system import System
from prompt_search.steps.fits import map_layers
from prompt_search.steps.training.halving import Halving
from prompt_search.steps.training.labels import with_negatives
from prompt_search.steps.training.method import text_lengths
from prompt_search.steps.training.trainer import Trainer, TrainingStep
from prompt_search.tasks.protocol import Floats, Task

_CHEAP_POOL = 50_000  # tokens
_SPECIAL_TOKENS = 2
WORK_A_TOKEN = 4  # one view, forward and back, against one pass of inference


@dataclass(frozen=True, kw_only=True)
class TrainOnLabels(TrainingStep):
    examples_of: Callable[[Task], Examples]
    """This gives a task's examples, without any that holds a held-out text."""

    def estimate(self, best: System, run: RunContext) -> float:
        halving, a_step = self._planned(best.recipe, run)
        return halving.usual_steps * a_step

    def estimate_one_trial(self, best: System, run: RunContext) -> float:
        """Estimate the work of a trial of the usual length, such as is trained again at the end."""
        halving, a_step = self._planned(best.recipe, run)
        return halving.usual_length * a_step

    def propose(self, best: System, run: RunContext) -> list[System]:
        assert run.train
        method = self._method(best, run)
        recipe, halving = method.recipe, self._halving(method, run)
        # A smaller pool can rank the trials wrongly, so one that costs little is used whole.
        pool = run.embedder(recipe).count_tokens(recipe, run.dev.searched_texts())
        usual = halving.schedule(halving.rates[0], halving.usual_length, run.seed)
        trainer = Trainer(self, method, usual, run, run.dev if pool <= _CHEAP_POOL else None)
        needed = halving.lengths[-1] * halving.batch_size
        mine = partial(
            with_negatives, self.corpus.examples, run.train, run.evaluator, recipe, needed
        )
        trial = _search(trainer, halving, method, cache(mine), run)
        trainer.log.schedule = trial.schedule
        trainer.log.retrain = partial(self._retrain, trainer, halving, trial, run)
        trained = trainer.kept(trial)
        run.keep_passes(trained, map_layers(run.embedder(trained), trained, run.dev))
        return [trainer.finalist(trial)]

    def usually_gains(self, run: RunContext) -> bool:
        """On labelled texts it nearly always does, by less than a small dev can show."""
        return bool(run.dev.label_sets())

    def _halving(self, method: Method, run: RunContext) -> Halving:
        """A resumed run keeps the search that it began with, on any device."""
        halving = self._sized(self._lengths(method.recipe, run, method.sentence_tokens), run)
        if len(halving.lengths) == 1:  # the user gave it, and may raise it
            return halving
        return replace(halving, lengths=tuple(self._settled(run, "lengths", halving.lengths)))

    def _planned(self, recipe: Recipe, run: RunContext) -> tuple[Halving, float]:
        """Give the search that is expected, and the work of one of its steps."""
        lengths = self._lengths(recipe, run)
        halving = self._sized(lengths, run)
        template = run.embedder(recipe).count_tokens(recipe, [""])
        return halving, halving.batch_size * float((lengths + template).sum()) * WORK_A_TOKEN

    def _sized(self, lengths: Floats, run: RunContext) -> Halving:
        tokens = float((lengths + _SPECIAL_TOKENS).sum())
        halving = Halving.for_examples(self.corpus.examples, tokens, self.options, self.team.device)
        return replace(halving, has_scouts=self.usually_gains(run))

    def _lengths(self, recipe: Recipe, run: RunContext, cut: int | None = None) -> Floats:
        """Give the mean tokens of each text of an example. A mined negative is like a positive."""
        examples, embedder = self.corpus.examples, local(run.embedder(recipe), "Training")
        lengths: Floats = text_lengths(embedder, recipe, examples).clip(0, cut).mean(1)
        return np.append(lengths, lengths[-1]) if examples.kind == "pairs" else lengths

    def _retrain(
        self,
        trainer: Trainer,
        halving: Halving,
        best: Trial,
        run: RunContext,
        recipe: Recipe,
        task: Task,
        name: str,
        seed: int,
    ) -> Recipe | None:
        """Train as the best trial did, for as many epochs, on another task's examples."""
        examples = self.examples_of(task)
        steps = round(best.schedule.steps * len(examples) / len(self.corpus.examples))
        steps = max(1, min(steps, self.options.max_steps or steps))
        schedule = halving.schedule(best.schedule.learning_rate, steps, seed)
        needed = steps * halving.batch_size
        mine = partial(with_negatives, examples, task, run.evaluator, best.method.recipe, needed)
        trial = Trial(f"{best.name}, {name}", best.method, schedule, {}, mine, is_candidate=False)
        history = trainer.train(trial)
        if history.diverged or not history.is_over(steps):
            return None
        kept = trainer.kept(trial)
        head = kept.head if recipe.head else None
        return replace(recipe, weights=kept.weights, head=head, prompt=kept.prompt)


def _search(
    trainer: Trainer,
    halving: Halving,
    method: Method,
    examples: Callable[[], Examples],
    run: RunContext,
) -> Trial:
    """Give the trial with the best score. A tie goes to the lower rate, and then to the longer."""
    scores: dict[Trial, float] = {}

    def place(trial: Trial) -> tuple[float, float, int]:
        return -scores[trial], trial.schedule.learning_rate, -trial.schedule.steps

    def attempt(rate: float, steps: int, steps_after: int) -> History:
        name = f"rate {rate:g}"
        if len(halving.lengths) > 1:  # a length that the user gave may be raised, to go on
            name += f" for {steps} steps"
        choices = {"learning rate": f"{rate:g}", "steps": str(steps)}
        trial = Trial(name, method, halving.schedule(rate, steps, run.seed), choices, examples)
        history = trainer.train(trial, steps_after)
        if not scores or (history.is_over(steps) and not history.diverged):
            scores[trial] = history.best.score
        return history

    halving.carry_out(attempt)
    return min(scores, key=place)
