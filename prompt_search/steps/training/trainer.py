"""What the steps that train share: the method, and the training of one trial after another."""

import logging
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from embedders.backends import Embedders, local
from embedders.errors import SettingError
from embedders.recipe import Recipe
from embedders.training.checkpoints import Checkpoints
from embedders.training.history import History, StepScore, look_is_due
from embedders.training.learner import training_precision
from embedders.training.loop import Stepper, train
from embedders.training.method import LABELLED_TOKENS, Method, Schedule
from embedders.training.team import Team
from prompt_search.improving.context import RunContext
from prompt_search.improving.improve import Step
from prompt_search.improving.journal import TrainingLog, Trial, TrialState
from prompt_search.runs.layout import CHECKPOINTS
from prompt_search.scoring.evaluator import Evaluator
from prompt_search.scoring.geometry import observe
from prompt_search.scoring.system import System
from prompt_search.settings.trainings import MethodOptions, ScheduleOptions
from prompt_search.steps.training.method import (
    as_start,
    choose_method,
    is_on_halves,
    suited_cut,
    text_lengths,
)
from prompt_search.tasks.protocol import Task, all_items
from prompt_search.tasks.reading.training_set import TrainingSet
from reports import wording

if TYPE_CHECKING:
    from embedders.local.embedder import LocalEmbedder

log = logging.getLogger("prompt_search")

_MOST_ITEMS, _ITEMS_IF_COSTLY = 2500, 500  # of dev, in each evaluation during a training
_COSTLY = 1e11  # tokens × layers × width²: about 15 s on two cores
_MOST_WORK_ON_A_CPU = 20 * _COSTLY  # bert-base, on about 3,800 short triplets
_FEWEST_STEPS_ON_A_CPU = 40
_WORK_A_TOKEN = 7  # two views, forward and back, against one pass of inference
_OVERHEAD = 1.2  # dropout and the optimiser, over a step's matrix products
_SECONDS_A_BYTE = 2e-8  # of weights: to write the last checkpoint, and to load the models to score


@dataclass(frozen=True, kw_only=True)
class TrainingStep(Step):
    title = "Preparing to train"

    options: ScheduleOptions
    corpus: TrainingSet
    team: Team
    seeds: int = 1
    suits_cut: bool = False
    """Whether the cut moves with the texts' lengths, as it does for the user's own."""
    templates: Sequence[str] = ()
    """These are the templates of the run that the training starts from, best first."""

    def estimate(self, best: System, run: RunContext) -> float:
        schedule = self._default_schedule(best.recipe, self._affordable_steps(best.recipe, run))
        tokens = self._tokens_of_a_step(best.recipe, schedule.batch_size, run)
        return self.seeds * schedule.steps * _WORK_A_TOKEN * tokens

    def method(
        self, start: Recipe, embedder: "LocalEmbedder", dev: Task, templates: Sequence[str] = ()
    ) -> Method:
        """Say how a model is trained, and refuse options that do not suit it."""
        options, examples = self.options, self.corpus.examples
        training_precision(options.precision, embedder)
        if not isinstance(options, MethodOptions):  # the start has its classifier
            return Method(start, sentence_tokens=options.sentence_tokens or LABELLED_TOKENS)
        if options.word_weight is not None:
            start = start.changed(word_weight=options.word_weight)
        method = choose_method(embedder, as_start(start, dev), examples.kind, options, templates)
        if self.suits_cut and not options.sentence_tokens:
            return replace(method, sentence_tokens=suited_cut(embedder, method, examples))
        return method

    def _method(self, best: System, run: RunContext) -> Method:
        embedder = local(run.embedder(best.recipe), "Training")
        return self.method(best.recipe, embedder, run.dev, self._other_templates(run))

    def _other_templates(self, run: RunContext) -> Sequence[str]:
        """In a pipeline, the search's templates are in the run's own study."""
        raced = [each for each in run.study.standings().ranked() if not each.error]
        return self.templates or list(dict.fromkeys(each.request.recipe.template for each in raced))

    def _schedule(self, method: Method, run: RunContext, rate: float | None) -> Schedule:
        """A resumed run keeps the batch and the length that it began with, on any device."""
        start, hurried = method.recipe, run.budget.limit is not None and self.team.device == "cpu"
        most = self._settled(run, "affordable steps", self._affordable_steps(start, run))
        usual = self._default_schedule(start, most, hurried=hurried)
        size = self._settled(run, "batch", usual.batch_size)
        if self.options.batch_size and self.options.batch_size > size:
            log.warning("The corpus is smaller than a batch, so it is one batch.")
        schedule = self._default_schedule(start, most, size, rate)
        if most and not (self.options.epochs or self.options.max_steps):
            log.info("On a CPU the training is cut short. --epochs gives a longer one.")
        return replace(schedule, seed=run.seed)

    def _default_schedule(
        self,
        start: Recipe,
        affordable: int = 0,
        size: int | None = None,
        rate: float | None = None,
        *,
        hurried: bool = False,
    ) -> Schedule:
        """`affordable` is its number of steps, unless that is 0 or the user gave a length."""
        options, examples = self.options, self.corpus.examples
        halves = isinstance(options, MethodOptions) and is_on_halves(start, examples.kind, options)
        steps = options.max_steps
        if affordable and not (steps or options.epochs):
            steps = affordable
        size = size or options.batch_size
        return Schedule.for_examples(
            examples, size, rate, options.epochs, steps, hurried=hurried, halves=halves
        )

    def _affordable_steps(self, start: Recipe, run: RunContext) -> int:
        """Count the steps that a CPU affords on pairs or triplets. 0 means all of them."""
        if self.team.device != "cpu" or self.corpus.examples.kind not in ("pairs", "triplets"):
            return 0
        whole, embedder = self._default_schedule(start), local(run.embedder(start), "Training")
        size = self._default_schedule(start, affordable=1).batch_size
        work = self._tokens_of_a_step(start, size, run) * embedder.depth * embedder.width**2
        steps = max(_FEWEST_STEPS_ON_A_CPU, math.ceil(_MOST_WORK_ON_A_CPU / work))
        return steps if steps * size < whole.steps * whole.batch_size else 0

    def _tokens_of_a_step(self, start: Recipe, size: int, run: RunContext) -> int:
        texts = [text for column in self.corpus.examples.columns for text in column[:size]]
        return run.embedder(start).count_tokens(start, texts)

    def _settled(self, run: RunContext, name: str, value: Any) -> Any:
        """Give a value as it was when the run began."""
        return run.study.remember(f"{name} of {type(self).__name__}", lambda: value)


class Trainer:
    """Trains a step's trials, each from its own checkpoint, and keeps the stage's log of them."""

    def __init__(
        self,
        step: TrainingStep,
        method: Method,
        schedule: Schedule,
        run: RunContext,
        watched: Task | None = None,
    ) -> None:
        """The trials are evaluated on `watched`, which by default is dev with a smaller pool."""
        if schedule.batch_size < step.team.size:
            raise SettingError(
                f"A batch of {schedule.batch_size} cannot be shared by {step.team.size} processes."
            )
        self._step, self._run = step, run
        self._watched = watched or run.dev.for_racing(0)
        recipe = method.recipe
        embedder = local(run.embedder(recipe), "Training")
        self._precision = training_precision(step.options.precision, embedder)
        count = step._settled(
            run, "items to look at", _count_items(embedder, recipe, self._watched)
        )
        self._items = self._watched.shuffled(np.random.default_rng(0))[:count]
        self._look_tokens, self._dev_tokens = (
            sum(embedder.count_tokens(recipe, each.texts, each.role) for each in requests)
            for requests in (
                self._watched.requests(self._items),
                run.dev.requests(all_items(run.dev)),
            )
        )
        self._saving = _SECONDS_A_BYTE * sum(p.nbytes for p in embedder.base.model.parameters())
        self._step_seconds, self._has_announced = 0.0, False

        examples = step.corpus.examples
        is_cut = text_lengths(embedder, recipe, examples) > method.sentence_tokens
        cut = {"cut_texts": round(is_cut.mean(1).sum() * len(examples))}
        corpus = step.corpus.about.model_copy(update=cut | {"cut_at": method.sentence_tokens})
        settings = {"device": step.team.device, "processes": step.team.size}
        settings |= {"precision": self._precision, "seeds": step.seeds}
        self.log = run.journal.training = TrainingLog(corpus, method, schedule, count, settings)
        _announce(self.log, run)

    def recall(self, trial: Trial) -> History:
        """Read what a trial has done so far, in earlier commands too."""
        history = self._checkpoints(trial).history()
        if history.looks and trial.is_candidate:
            self.log.trials[trial.name] = TrialState(trial, history, self.kept(trial))
        return history

    def kept(self, trial: Trial) -> Recipe:
        """Give a trial's best checkpoint."""
        checkpoints = self._checkpoints(trial)
        return checkpoints.best(checkpoints.history())

    def train(
        self,
        trial: Trial,
        steps_after: int = 0,
        is_done: Callable[[History], bool] = lambda history: False,
    ) -> History:
        """Train to the schedule's end, until `is_done`, or until time is up.

        `steps_after` counts the steps of the trials to come, for the estimate of the time left.
        """
        run, step, history = self._run, self._step, self.recall(trial)
        if history.is_over(trial.schedule.steps) or (history.has_looked and is_done(history)):
            return history
        run.progress.begin(f"Training {trial.name}")
        if history.step:
            log.info("Going on with %s after step %s.", trial.name, f"{history.step:,}")
        examples = trial.examples() if trial.examples else step.corpus.examples
        schedule = replace(trial.schedule, batch_size=min(trial.schedule.batch_size, len(examples)))
        recipe, frozen = trial.method.recipe, None
        if trial.method.frozen:  # only then can one copy of the weights serve the scores too
            frozen = local(run.embedder(recipe), "Training")
        else:
            run.evaluator.embedders.clear()
        held_tokens = step.options.held_tokens
        learner = step.team.learner(
            trial.method, schedule.seed, self._precision, held_tokens, frozen
        )
        # The weights in training have no name yet, so the run's evaluator must never meet them.
        evaluator = replace(run.evaluator, embedders=Embedders().add(learner.embedder, recipe))
        evaluator.find_pace(recipe, run.dev)
        if not self._step_seconds:
            work = learner.work(examples.batch(1, schedule.batch_size, schedule.seed))
            self._step_seconds = _OVERHEAD * evaluator.meter.seconds_for(work / step.team.size)

        def go_on(history: History) -> bool:
            if trial.is_candidate:
                self.log.trials[trial.name] = TrialState(trial, history, None)
            run.checkpoint()
            return not is_done(history) and self._allows_step(trial, history, steps_after)

        stepper, look = Stepper(learner, schedule, step.team), partial(self._look, trial, evaluator)
        history = train(stepper, examples, self._checkpoints(trial), look, go_on)
        if not (history.is_over(schedule.steps) or is_done(history)):
            run.budget.note_cut()
        return self.recall(trial)

    def finalist(self, trial: Trial) -> System:
        """Give a trial's best checkpoint, once that has been scored as it is saved."""
        history, system = self.recall(trial), System.of(self.kept(trial))
        if history.diverged:
            log.warning(wording.diverged(history.step, history.best.step))
        self._run.score(system, name="the trained model", for_winner=True)
        return system

    def step_seconds(self) -> float:
        """Estimate the time of one step: from the pace of scoring, and then from the steps."""
        return self._step_seconds

    def seconds_for(self, steps: int, done: int = 0) -> float:
        """Estimate the time from step `done` to step `steps`, with the evaluations on dev."""
        looks = 1
        if not self.log.schedule.keeps_last:
            looks += sum(map(look_is_due, range(done + 1, steps)))
        looking = self._run.evaluator.meter.seconds_for(looks * self._look_tokens)
        return (steps - done) * self.step_seconds() + looking

    def _allows_step(self, trial: Trial, history: History, steps_after: int) -> bool:
        """Show the progress, and say whether another step leaves time to score the result."""
        run, pace = self._run, self._run.evaluator.meter.seconds_for(1)
        if history.step:
            self._step_seconds = history.seconds / history.step
        own = self.seconds_for(trial.schedule.steps, history.step)
        run.progress.expect((own + steps_after * self.step_seconds()) / pace + self._dev_tokens)
        run.progress.tell(_doing(trial, history))
        if history.step and not self._has_announced:
            self._has_announced, left = True, run.progress.seconds_left()
            cut = " The time limit will end it sooner." if left > run.budget.left else ""
            log.info("This should take about %s, scoring included.%s", wording.duration(left), cut)
        looks = 1 + look_is_due(history.step + 1)
        tokens = (self.step_seconds() + self._saving) / pace + looks * self._look_tokens
        return run.budget.spares(tokens, winner=self._dev_tokens)

    def _look(self, trial: Trial, evaluator: Evaluator, recipe: Recipe, step: int) -> StepScore:
        if not trial.is_candidate:
            return StepScore(step, 0, 0, 0, 0, 0)
        for earlier in self.log.trials.values():
            if step == 0 and earlier.trial.method == trial.method:  # both start from one model
                return earlier.curve.looks[0]
        self._run.progress.tell(f"Scoring dev at step {step:,}")
        score, _, alignment, uniformity = observe(evaluator, recipe, self._watched, self._items)
        return StepScore(step, score.score, score.low, score.high, alignment, uniformity)

    def _checkpoints(self, trial: Trial) -> Checkpoints:
        return Checkpoints(self._run.folder / CHECKPOINTS / trial.name.replace(" ", "-"))


def is_costly(embedder: "LocalEmbedder", recipe: Recipe, dev: Task) -> bool:
    """Say whether scoring dev is slow. It goes by the work, and not by the clock."""
    tokens = embedder.count_tokens(recipe, dev.texts(all_items(dev)[:_MOST_ITEMS]))
    return embedder.device.type == "cpu" and tokens * embedder.depth * embedder.width**2 > _COSTLY


def _count_items(embedder: "LocalEmbedder", recipe: Recipe, dev: Task) -> int:
    if is_costly(embedder, recipe, dev):
        return min(dev.data.items, _ITEMS_IF_COSTLY)
    return min(dev.data.items, _MOST_ITEMS)


def _announce(about: TrainingLog, run: RunContext) -> None:
    if about.corpus.cut_texts and about.corpus.kind != "texts":
        log.warning("%s", wording.cut_in_training(about.corpus))
    schedule, method = about.schedule, about.method
    log.info(
        "%s A training has %s steps at batch %s, with dev on %s, in %s.",
        *(wording.corpus(about.corpus), f"{schedule.steps:,}", schedule.batch_size),
        *(run.dev.data.name, run.folder),
    )
    if method.partner:
        log.info("The first template:  %s", method.recipe.template)
        log.info("The second template: %s", method.partner)


def _doing(trial: Trial, history: History) -> str:
    parts = [f"Step {history.step:,} of {trial.schedule.steps:,}"]
    if history.losses:
        parts.append(f"Loss {history.losses[-1]:.3g}")
    if history.losses and not history.keeps_last:
        parts[-1] += f", best dev {history.best.score:.2f} at step {history.best.step:,}"
    return ". ".join(parts)
