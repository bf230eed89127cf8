"""Drives a training run: each seed is trained, and its best checkpoint scored as it was saved."""

import logging
from collections.abc import Callable
from dataclasses import replace

from embedders.embedder import Embedder
from embedders.recipe import Recipe, Weights
from embedders.training.checkpoints import Checkpoints
from embedders.training.history import History
from embedders.training.loop import Stepper, train
from embedders.training.method import Schedule
from embedders.training.team import Team
from prompt_search.scoring import Scorer
from prompt_search.searching.clock import Clock
from prompt_search.searching.folder import CHECKPOINTS
from prompt_search.searching.study import Study
from prompt_search.training.monitor import Monitor, count_items
from prompt_search.training.pacing import Pacing
from prompt_search.training.plan import Plan
from prompt_search.training.reporter import Reporter
from reports import wording
from reports.record import Record, Status

log = logging.getLogger("prompt_search")


class Driver:
    def __init__(
        self,
        plan: Plan,
        schedule: Schedule,
        team: Team,
        scorer: Scorer,
        study: Study,
        clock: Clock,
        show: Callable[[Status], None] | None,
    ) -> None:
        self._plan, self._schedule, self._team = plan, schedule, team
        self._scorer, self._study, self._clock = scorer, study, clock
        items = study.settle("pairs to look at", None, count_items(scorer, plan.start, plan.dev))
        self._monitor = Monitor(scorer, plan.dev, items)
        self._pacing = Pacing(plan, schedule.steps, scorer, self._monitor, clock, show)
        self._reporter = Reporter(plan, schedule, team, items, scorer.embedder, study, clock)

    def drive(self) -> Record:
        """Whatever ends it, the report so far is written."""
        stored = {
            seed: Checkpoints(self._plan.folder / CHECKPOINTS / f"seed-{seed}")
            for seed in self._plan.seeds
        }
        for seed, checkpoints in stored.items():
            if (history := checkpoints.history()).looks:
                self._reporter.hear(seed, history, checkpoints.best(history))
        try:
            self._reporter.write("running")
            whole = all(self._run_seed(seed, checkpoints) for seed, checkpoints in stored.items())
        except BaseException:
            self._reporter.write("interrupted")
            raise
        return self._reporter.write("finished" if whole else "out of time")

    def _run_seed(self, seed: int, checkpoints: Checkpoints) -> bool:
        """False if time ran out."""
        steps, history = self._schedule.steps, checkpoints.history()
        if not history.is_over(steps):
            history = self._train(seed, checkpoints, history)
        if history.diverged:
            log.warning(wording.diverged(history.step, history.best.step))
        best = checkpoints.best(history)
        self._reporter.hear(seed, history, best)
        return self._score(best) and history.is_over(steps)

    def _train(self, seed: int, checkpoints: Checkpoints, history: History) -> History:
        plan, schedule = self._plan, replace(self._schedule, seed=seed)
        if history.step:
            log.info("Resuming after step %s.", f"{history.step:,}")
        learner = self._team.learner(plan.method, seed, plan.precision, plan.held_tokens)
        self._scorer.embedder = learner.embedder
        self._scorer.find_pace(plan.method.recipe, plan.dev)
        work = learner.work(plan.corpus.examples.batch(1, schedule.batch_size, seed))
        self._pacing.begin(seed, history, work / self._team.size)

        def go_on(history: History) -> bool:
            self._reporter.hear(seed, history)
            self._reporter.checkpoint()
            return self._pacing.allows_step(history)

        stepper = Stepper(learner, schedule, self._team)
        return train(stepper, plan.corpus.examples, checkpoints, self._monitor.look, go_on)

    def _score(self, best: Recipe) -> bool:
        """False if time ran out."""
        scorer = self._scorer
        loaded: dict[Weights | None, Embedder] = {}  # never the learner's, which has moved on
        for number, job in enumerate(self._plan.jobs(best)):
            if job.stored(self._study) is not None:
                continue
            if job.recipe.weights not in loaded:
                loaded[job.recipe.weights] = Embedder.of(job.recipe, self._team.device)
            scorer.embedder = loaded[job.recipe.weights]
            tokens = scorer.tokens_for(job.recipe, job.task)
            if tokens and not self._clock.allows(tokens, for_winner=number == 0):
                return False
            self._pacing.begin_job(job.title, tokens)
            job.score(scorer, self._study)
        return True
