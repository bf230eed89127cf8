"""Telling the user how far a command has got, and how long it may still take.

A command plans its jobs before it begins them. The time left is the rest of the present job plus
all that are still planned, at the pace so far.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from statistics import fmean, median_low
from typing import Any

from embedders.precision import EXACT, Precision
from prompt_search.runs.budget import Budget
from prompt_search.scoring.meter import Meter
from prompt_search.status import Status

# The jobs that follow a command's steps.
RETRAINING = "Training again, with dev's labels too"
TESTING = "Testing the winner"
BASELINES = "Testing the baselines"
FOLDS = "Cross-validating"
SIDE_EFFECTS = "Measuring side effects"

_OVERRUN = 0.5  # A job that is past its estimate is expected to overrun by this share more.
_LEAST_SECONDS = 1.0


@dataclass(frozen=True)
class Job:
    """Some work, in the units that its time can be estimated from."""

    title: str
    tokens: float = 0
    fits: float = 0
    """A fit is a map or a predictor that is cross-fitted and scored. It embeds nothing new."""
    seconds: float = 0
    like: str | None = None
    """Its fits take as long as those of the job with this title, if that is not its own."""


class Progress:
    """Shows a status of the whole command after each batch, trial and fit."""

    def __init__(
        self, meter: Meter, show: Callable[[Status], None] | None, budget: Budget | None = None
    ) -> None:
        self._meter, self._show, self._budget = meter, show, budget
        self._planned: list[Job] = []
        self._step = self._detail = ""
        self._fit_seconds: dict[str, list[float]] = {}  # by the job's title
        self._share, self._shown_at = 0.0, time.perf_counter()
        self._job, self._last_token = Job(""), 0.0
        self._began = self._on_time_at = self._shown_at
        self.tokens_a_fit = 0.0
        """Until a fit has been timed, it is taken to last as long as embedding this many."""
        self.leader: Callable[[], dict[str, Any]] = dict
        """This gives what a status says of the leading candidate."""

    def plan(self, *jobs: Job) -> None:
        """Note some work to come. It replaces any that was planned under the same titles."""
        self.drop(*(job.title for job in jobs))
        self._planned += jobs

    def drop(self, *titles: str) -> None:
        """Forget planned work that will not be done, or not under these titles."""
        self._planned = [job for job in self._planned if job.title not in titles]

    def begin(self, title: str) -> None:
        """Name what is done from now on. If a job was planned under this title, it starts.

        Nothing is shown until there is work, so a step that does not apply is never seen.
        """
        self._step, self._detail = title, ""
        for job in self._planned:
            if job.title == title:
                self._planned.remove(job)
                self._start(job)
                break

    def begin_one_of(self, whole: str, title: str, left: int) -> None:
        """Start the next of a planned job's equal parts, of which this many are `left`.

        The first has its share of the estimate. A later one takes as long as the one before.
        """
        planned = [job for job in self._planned if job.title == whole]
        seconds = sum(map(self._seconds_for, planned)) / left
        if self._job.title == whole:
            seconds = time.perf_counter() - self._began
        self.plan(Job(whole, seconds=(left - 1) * seconds))
        self._step, self._detail = title, ""
        self._start(Job(whole, seconds=seconds))

    def finish(self) -> None:
        """Show that only the report is left."""
        self._planned, self._step = [], "Writing the report"
        self._start(Job(self._step))
        self.tell()

    def expect(self, tokens: float) -> None:
        """Say how many tokens the present job has left."""
        self._last_token = self._meter.tokens + tokens

    def expect_at_least(self, tokens: float) -> None:
        self._last_token = max(self._last_token, self._meter.tokens + tokens)

    def tell(self, detail: str = "") -> None:
        """Say what the step is doing now, and show it."""
        self._detail = detail
        self.refresh()

    @contextmanager
    def fitting(self) -> Iterator[None]:
        """Time one fit, less any embedding within it."""
        began = time.perf_counter() - self._meter.seconds
        yield
        seconds = max(time.perf_counter() - self._meter.seconds - began, 0)
        self._fit_seconds.setdefault(self._job.title, []).append(seconds)
        self._job = replace(self._job, fits=max(self._job.fits - 1, 0))

    def refresh(self) -> None:
        if self._show is None or not self._step:
            return
        now, left = time.perf_counter(), None
        if self._meter.tokens or self._fit_seconds:
            left = self.seconds_left()
            if self._budget:
                left = max(min(left, self._budget.left), _LEAST_SECONDS)
            # The rest of the bar is spread over the time left, so it never stops or goes back.
            passed = now - self._shown_at
            self._share += (1 - self._share) * passed / (passed + left)
        self._shown_at = now
        stage = self._detail or self._step
        known = {"done": self._share, "total": 1, "seconds_left": left, **self.leader()}
        self._show(Status(step=self._step, stage=stage, **known))

    def seconds_left(self) -> float:
        """Estimate the time to the end of the command, whatever its time limit."""
        now = time.perf_counter()
        rest = replace(
            self._job,
            tokens=max(self._last_token - self._meter.tokens, 0),
            seconds=max(self._job.seconds - (now - self._began), 0),
        )
        own = self._seconds_for(rest, self._meter.precision)
        if own > _LEAST_SECONDS:
            self._on_time_at = now
        own = max(own, _OVERRUN * (now - self._on_time_at), _LEAST_SECONDS)
        return own + sum(map(self._seconds_for, self._planned))

    def part(self) -> "Progress":
        """Give the progress of a search within the present job. Its steps show as details."""

        def show(status: Status) -> None:
            self.tell(f"{self._step}. {status.stage}")

        return Progress(self._meter, show if self._show else None)

    def _start(self, job: Job) -> None:
        self._job = job
        self._began = self._on_time_at = time.perf_counter()
        self.expect(job.tokens)

    def _seconds_for(self, job: Job, precision: Precision = EXACT) -> float:
        embedding = self._meter.seconds_for(job.tokens, precision)
        return embedding + job.fits * self._a_fit(job.like or job.title) + job.seconds

    def _a_fit(self, title: str) -> float:
        """Estimate the seconds of one fit: by its own kind, by the others, or by the tokens."""
        if title in self._fit_seconds:
            return fmean(self._fit_seconds[title])
        if self._fit_seconds:
            return median_low(map(fmean, self._fit_seconds.values()))
        return self._meter.seconds_for(self.tokens_a_fit)
