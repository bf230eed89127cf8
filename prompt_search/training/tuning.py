"""The search for a soft prompt: short trials, of which the best goes on to the whole schedule.

A trial is the beginning of its candidate's full training, so the best loses no step. Nothing else
is stored: a resumed search replays TPE and the pruner over the trials' histories.
"""

import logging
from dataclasses import replace
from itertools import count, islice

import optuna
from optuna.trial import TrialState

from embedders.local.embedder import LocalEmbedder
from embedders.local.prompts import with_prompt
from embedders.recipe import digest
from embedders.training.history import History, look_is_due
from generators.optiprompt import Tuning
from generators.protocol import Candidate, Context, Trial
from prompt_search.runs.study.suggest import suggest
from prompt_search.training.driver import Driver
from prompt_search.training.plan import Prompting, TrainingCourse

log = logging.getLogger("prompt_search")

CANDIDATES = 16
TRIAL_STEPS = 20
RANDOM_TRIALS = 4  # before TPE has enough to go by; and the fewest that make a search
_SEARCH_SHARE = 0.5  # of a time limit

Curve = dict[int, float]


class PromptSearch:
    def __init__(self, embedder: LocalEmbedder, prompting: Prompting) -> None:
        self._embedder, self._prompting = embedder, prompting
        self._trials: list[tuple[Trial, TrainingCourse]] = []
        pruner = optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=1)
        self._study = optuna.create_study(direction="maximize", pruner=pruner)

    def __call__(self, driver: Driver) -> bool:
        """False if time ran out."""
        steps, most = driver.schedule.steps, self._prompting.max_candidates
        if most is None:  # whole models' checkpoints are too large to keep by the dozen
            most = CANDIDATES if driver.plan.method.frozen and steps >= 2 * TRIAL_STEPS else 1
        whole, brief = True, min(steps, TRIAL_STEPS)
        proposals = self._prompting.generator.propose(self._context(driver))
        for number, [candidate] in enumerate(islice(proposals, most)):
            course = self._course(driver, candidate)
            if number and not driver.recall(course).looks and not self._has_time(driver, number):
                whole = False
                break
            ahead = [brief] * (most - number) + [steps - brief] if most > 1 else [steps]
            if not (whole := self._try(driver, candidate, course, brief, ahead)):
                break
        return driver.finish(self._ranked()[0][1]) and whole

    def _try(
        self,
        driver: Driver,
        candidate: Candidate,
        course: TrainingCourse,
        steps: int,
        ahead: list[int],
    ) -> bool:
        def curve(history: History) -> Curve:
            looks = (look for look in history.looks if look.step <= steps)
            return {k.step: k.score for k in looks if look_is_due(k.step) or k.step == steps}

        def is_done(history: History) -> bool:
            return history.step >= steps or self._prunes(curve(history))

        history = driver.train(course, is_done, ahead)
        scores = curve(history)
        trial = Trial(candidate, max(scores.values()), len(driver.monitor.items))
        self._trials.append((trial, course))
        if not (history.diverged or is_done(history)):
            return False
        record = optuna.create_trial(
            state=TrialState.COMPLETE if steps in scores else TrialState.PRUNED,
            value=trial.score,
            intermediate_values=scores,
            user_attrs=dict(candidate.choices),
        )
        self._study.add_trial(record)
        driver.study.keep_training(course.name, record)
        return True

    def _prunes(self, curve: Curve) -> bool:
        trial = optuna.create_trial(state=TrialState.RUNNING, intermediate_values=curve)
        return self._study.pruner.prune(self._study, trial)

    def _has_time(self, driver: Driver, done: int) -> bool:
        """A budget that is too small for a few trials goes to the first candidate alone."""
        if (limit := driver.plan.time_limit) is None:
            return True
        wanted = driver.pacing.seconds_for(TRIAL_STEPS) * max(1, RANDOM_TRIALS - done)
        if not (fits := driver.clock.elapsed + wanted <= _SEARCH_SHARE * limit):
            log.info("The time limit ends the search. The best of %d has the rest.", done)
        return fits

    def _ranked(self) -> list[tuple[Trial, TrainingCourse]]:
        return sorted(self._trials, key=lambda each: -each[0].score)

    def _context(self, driver: Driver) -> Context:
        seed = driver.plan.seeds[0]
        seeds = count(seed << 20)

        def trials() -> list[Trial]:
            return [trial for trial, _ in self._ranked()]

        return Context(
            embedder=self._embedder,
            recipe=driver.plan.method.recipe,
            template=None,
            seed=seed,
            trials=trials,
            suggest=lambda slots: suggest(slots, trials(), next(seeds), RANDOM_TRIALS),
        )

    def _course(self, driver: Driver, candidate: Candidate) -> TrainingCourse:
        tuning, choices = Tuning.of(candidate), dict(candidate.choices)
        recipe = with_prompt(self._embedder, candidate.recipe, tuning.extra_vectors, tuning.deep)
        method = replace(driver.plan.method, recipe=recipe, temperature=tuning.temperature)
        seed = driver.plan.seeds[0]
        schedule = replace(driver.schedule, seed=seed, prompt_rate=tuning.learning_rate)
        return TrainingCourse(f"prompt {digest(choices)[:8]}", method, schedule, choices)
