"""How long a training will take, and whether its time limit allows another step."""

import logging
from collections.abc import Callable

from embedders.training.history import History, look_is_due
from prompt_search.scoring import Scorer
from prompt_search.searching.clock import Clock
from prompt_search.tasks.protocol import all_items
from prompt_search.training.monitor import Monitor
from prompt_search.training.plan import Plan
from reports import wording
from reports.record import Status

log = logging.getLogger("prompt_search")

_OVERHEAD = 1.2  # dropout and the optimiser, over a step's matrix products
_SECONDS_A_BYTE = 2e-8  # of weights: to write the last checkpoint, and to load the models to score


class Pacing:
    def __init__(
        self,
        plan: Plan,
        steps: int,
        scorer: Scorer,
        monitor: Monitor,
        clock: Clock,
        show: Callable[[Status], None] | None,
    ) -> None:
        self._plan, self._steps, self._scorer, self._clock = plan, steps, scorer, clock
        self._show, self._announced = show, False
        embedder, recipe = scorer.embedder, plan.method.recipe
        self._look = embedder.count_tokens(recipe, monitor.texts)
        self._closing = [
            scorer.tokens_for(plan.start, job.task)
            if job.recipe is plan.start
            else embedder.count_tokens(recipe, job.task.texts(all_items(job.task)))
            for job in plan.jobs(recipe)
        ]
        self._weight_bytes = sum(p.nbytes for p in embedder.base.model.parameters())
        self._seed, self._history, self._work = plan.seeds[0], History(), 0.0

    def begin(self, seed: int, history: History, work: float) -> None:
        """`work` is that of one step, in tokens of inference."""
        self._seed, self._history, self._work = seed, history, work
        self._scorer.on_batch = lambda: self._tell("Scoring dev", self._seconds_left())

    def allows_step(self, history: History) -> bool:
        self._history = history
        left = self._seconds_left()
        if not self._announced:
            self._announced, limit = True, self._plan.time_limit
            cut = " The time limit will end it sooner." if limit and left > self._clock.left else ""
            log.info("This should take about %s, scoring included.%s", wording.duration(left), cut)
        self._tell("Training", left)
        seconds = self._step_seconds() + _SECONDS_A_BYTE * self._weight_bytes
        looks = 1 + look_is_due(history.step + 1)
        tokens = seconds / self._scorer.seconds_for(1) + looks * self._look
        return self._clock.allows_racing(tokens, self._closing, final=True)

    def begin_job(self, title: str, tokens: int) -> None:
        scorer, before = self._scorer, self._scorer.tokens_done

        def tell() -> None:
            if self._show:
                done = min(scorer.tokens_done - before, tokens)
                self._show(Status(stage=title, done=done, total=tokens))

        scorer.on_batch = tell

    def _step_seconds(self) -> float:
        if self._history.step:
            return self._history.seconds / self._history.step
        return _OVERHEAD * self._scorer.seconds_for(self._work)

    def _seconds_left(self) -> float:
        def from_step(done: int, closing: float) -> float:
            steps = range(done + 1, self._steps + 1)
            looks = sum(map(look_is_due, steps[:-1])) + 1 + (done == 0)
            scoring = self._scorer.seconds_for(looks * self._look + closing)
            return len(steps) * self._step_seconds() + scoring

        later_seeds = self._plan.seeds[-1] - self._seed
        own = from_step(self._history.step, sum(self._closing))
        return own + later_seeds * from_step(0, sum(self._closing[::2]))

    def _tell(self, doing: str, left: float) -> None:
        history = self._history
        parts = [f"Seed {self._seed}"] * (len(self._plan.seeds) > 1)
        if history.losses:
            best = f"best dev {history.best.score:.2f} at step {history.best.step:,}"
            parts.append(f"Loss {history.losses[-1]:.3g}, {best}")
        stage = ". ".join([*parts, f"{doing}, step {history.step:,} of {self._steps:,}"])
        if self._show:
            left = max(0.0, min(left, self._clock.left))
            self._show(Status(stage=stage, done=history.step, total=self._steps, seconds_left=left))
