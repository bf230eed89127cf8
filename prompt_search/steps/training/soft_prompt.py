"""The step that tunes a soft prompt: short trials, of which the best goes on to the whole schedule.

A trial is the beginning of its candidate's full training, so the best loses no step. Nothing else
is stored: a resumed search replays TPE and the pruner over the trials' histories.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

import optuna
from optuna.trial import TrialState

from embedders.backends import local
from embedders.errors import SettingError
from embedders.local.encoders import layer_list
from embedders.local.prompts import describe, with_prompt
from embedders.recipe import Recipe, digest
from embedders.training.history import History, look_is_due
from embedders.training.method import Method, Schedule
from generators import protocol
from generators.optiprompt import OptiPrompt, Tuning
from prompt_search.improving.context import RunContext
from prompt_search.improving.journal import Trial
from prompt_search.runs.study.suggest import Suggester
from prompt_search.scoring.system import System
from prompt_search.settings.trainings import PromptOptions
from prompt_search.steps.training.method import clearly_different
from prompt_search.steps.training.trainer import Trainer, TrainingStep, is_costly
from prompt_search.tasks.protocol import Task
from reports.record import Entry, Slot

if TYPE_CHECKING:
    from embedders.local.embedder import LocalEmbedder

log = logging.getLogger("prompt_search")

CANDIDATES = 16
TRIAL_STEPS = 20
RANDOM_TRIALS = 4  # before TPE has enough to go by; and the fewest that make a search
_TEMPLATES = 3  # of a run's, to start from
_SEARCH_SHARE = 0.5  # of a time limit
_BUDGETS = "the steps and the candidates of the prompts"


@dataclass(frozen=True, kw_only=True)
class SoftPrompt(TrainingStep):
    options: PromptOptions
    varies_template: bool = True
    discrete: Sequence[Entry] = ()
    """The leaderboard shows these templates beside the prompts."""

    def method(
        self, start: Recipe, embedder: "LocalEmbedder", dev: Task, templates: Sequence[str] = ()
    ) -> Method:
        options, method = self.options, super().method(start, embedder, dev, templates)
        recipe = replace(method.recipe, prompt=None)
        if options.extra_vectors == 0 and not embedder.tokenizer.tunable(recipe):
            raise SettingError(f"{recipe.template!r} has no token to tune. Add --extra-vectors.")
        if method.halves and not options.second_template:
            # Another template would read the halves without the prompt, which would learn one view.
            method = replace(method, partner=None)
        return replace(method, recipe=recipe, frozen=options.freeze_lm)

    def propose(self, best: System, run: RunContext) -> list[System]:
        options, method = self.options, self._method(best, run)
        schedule = self._schedule(method, run, options.lm_learning_rate)
        trainer = Trainer(self, method, schedule, run)
        embedder = local(run.embedder(method.recipe), "Training")
        trainer.log.templates = self.discrete
        trainer.log.slots = lambda recipe: [Slot(**s._asdict()) for s in describe(embedder, recipe)]
        most = options.max_candidates or _usual_candidates(method, schedule, embedder, run.dev)
        if not run.budget.is_spent:  # else a later stage rests on this one, with the budgets it had
            run.study.set_note(_BUDGETS, [schedule.steps, most])
        steps, most = run.study.note(_BUDGETS) or [schedule.steps, most]
        schedule = trainer.log.schedule = replace(schedule, steps=steps)

        search = _Search(trainer, run, min(schedule.steps, TRIAL_STEPS))
        suggest = Suggester(search.standings, run.seed, RANDOM_TRIALS)
        context = protocol.Context(
            embedder, method.recipe, None, run.seed, search.standings, suggest
        )
        proposals = self._generator(method, embedder, run).propose(context)
        for number, [candidate] in enumerate(islice(proposals, most)):
            tuning, choices = Tuning.of(candidate), dict(candidate.choices)
            recipe = with_prompt(embedder, candidate.recipe, tuning.extra_vectors, tuning.deep)
            trial = Trial(
                f"prompt {digest(choices)[:8]}",
                replace(method, recipe=recipe, temperature=tuning.temperature),
                replace(schedule, prompt_rate=tuning.learning_rate),
                choices,
            )
            if not search.try_out(candidate, trial, later=most - number - 1):
                run.budget.note_cut()
                break
        trainer.train(search.leader)
        return [trainer.finalist(search.leader)]

    def _generator(self, method: Method, embedder: "LocalEmbedder", run: RunContext) -> OptiPrompt:
        options, recipe = self.options, method.recipe
        templates = [recipe.template]
        if self.varies_template and recipe.readout == "mask" and not recipe.masks:
            templates += clearly_different(recipe.template, self._other_templates(run))
        given = options.learning_rate, options.extra_vectors, options.temperature, options.deep
        starts_deep = method.halves and layer_list(embedder.base.model) is not None
        return OptiPrompt(templates[:_TEMPLATES], *given, starts_deep=starts_deep)


def _usual_candidates(
    method: Method, schedule: Schedule, embedder: "LocalEmbedder", dev: Task
) -> int:
    if not method.frozen:  # whole models' checkpoints are too large to keep by the dozen
        return 1
    if schedule.steps < 2 * TRIAL_STEPS:
        return 1
    if is_costly(embedder, method.recipe, dev):  # the trials would take over an hour
        return 1
    return CANDIDATES


class _Search:
    """The short trials, which Optuna's median pruner may stop."""

    def __init__(self, trainer: Trainer, run: RunContext, steps: int) -> None:
        self._trainer, self._run, self._steps = trainer, run, steps
        self._tried: list[tuple[protocol.Trial, Trial]] = []
        pruner = optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=1)
        self._study = optuna.create_study(direction="maximize", pruner=pruner)

    @property
    def leader(self) -> Trial:
        return self._tried[0][1]

    def standings(self) -> list[protocol.Trial]:
        return [standing for standing, _ in self._tried]

    def try_out(self, candidate: protocol.Candidate, trial: Trial, later: int) -> bool:
        """Train a candidate briefly, before `later` others, and say whether time sufficed."""
        trainer = self._trainer
        if self._tried and not trainer.recall(trial).looks and not self._has_time():
            return False
        history = trainer.train(trial, later * self._steps, self._is_done)
        curve = self._curve(history)
        standing = protocol.Trial(candidate, max(curve.values()), trainer.log.look_items)
        self._tried = sorted([*self._tried, (standing, trial)], key=lambda each: -each[0].score)
        if not (history.diverged or self._is_done(history)):
            return False
        record = optuna.create_trial(
            state=TrialState.COMPLETE if self._steps in curve else TrialState.PRUNED,
            value=standing.score,
            intermediate_values=curve,
            user_attrs=dict(candidate.choices),
        )
        self._study.add_trial(record)
        self._run.study.keep_training(trial.name, record)
        return True

    def _curve(self, history: History) -> dict[int, float]:
        looks = [look for look in history.looks if look.step <= self._steps]
        return {k.step: k.score for k in looks if look_is_due(k.step) or k.step == self._steps}

    def _is_done(self, history: History) -> bool:
        if history.step >= self._steps:
            return True
        curve = self._curve(history)
        trial = optuna.create_trial(state=TrialState.RUNNING, intermediate_values=curve)
        return self._study.pruner.prune(self._study, trial)

    def _has_time(self) -> bool:
        """A budget that is too small for a few trials goes to the first candidate alone."""
        budget, done = self._run.budget, len(self._tried)
        if budget.limit is None:
            return True
        wanted = self._trainer.seconds_for(TRIAL_STEPS) * max(1, RANDOM_TRIALS - done)
        fits = budget.elapsed + wanted <= _SEARCH_SHARE * budget.limit
        if not fits:
            log.info("Prompts tried: %d. The best is trained for the time that is left.", done)
        return fits
