"""How much work a search has left, counted in tokens. Progress and the time limit both use it."""

from collections.abc import Callable, Sequence
from operator import length_hint

from embedders.precision import EXACT, Precision
from prompt_search.runs.clock import Clock
from prompt_search.runs.study.standings import Standings
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import Request
from prompt_search.scoring.scorer import Scorer
from prompt_search.searching.plan import Plan
from prompt_search.searching.race import Rules
from prompt_search.tasks.protocol import Task, all_items
from reports import wording
from reports.record import Status

OWN_FORM, OTHER_FORMS = "the winner's read-outs", "other forms' read-outs"

# In a typical race:
_ITEMS_A_CANDIDATE = 120
_SCREENED_ITEMS = 2500  # over all the forms of a read-out search
_FORMS = 10
_FINAL_WAVES = 4  # the work that follows an early wave of the final race, as a multiple of it


class Forecast:
    def __init__(
        self,
        plan: Plan,
        scorer: Scorer,
        study: Study,
        standings: Standings,
        clock: Clock,
        show: Callable[[Status], None] | None,
    ) -> None:
        def full_pass(task: Task) -> int:
            return scorer.tokens_of(plan.recipe, task.needs(all_items(task)))

        self._scorer, self._study, self._standings = scorer, study, standings
        self._clock, self._show, self._precision = clock, show, plan.precision
        track = plan.track
        self._size, self._unit = track.data.items, wording.unit(track.data)
        self._item = (
            scorer.embedders.of(plan.recipe).count_tokens(
                plan.recipe, track.texts(all_items(track))
            )
            / self._size
        )
        self._pool = scorer.tokens_of(plan.recipe, track.needs(all_items(track)[:0]))
        self._shares_pool = plan.shares_documents
        finalists = range(1, 1 + Rules.finalists * (track is not plan.dev))
        met = [plan.finalist_job(number, plan.recipe) for number in finalists]
        jobs = [*met[:1], *plan.winner_jobs(plan.recipe), *met[1:]]
        self._jobs: dict[str, float] = {job.title: full_pass(job.task) for job in jobs}
        for job in plan.baseline_jobs():
            if job.stored(study) is None:
                self._jobs[job.title] = scorer.tokens_for(job.recipe, job.task)
        for job in [*plan.winner_jobs(plan.recipe), *plan.baseline_jobs()]:
            if job.title in self._jobs and (job.task is plan.test or plan.shares_documents):
                own = scorer.embedders.of(plan.recipe).count_tokens(
                    plan.recipe, job.task.texts(all_items(job.task))
                )
                self._jobs[job.title] = min(self._jobs[job.title], own)  # the pool is kept from dev
        if plan.readout_search:
            texts = plan.corpus.texts if plan.corpus else []
            fitting = scorer.embedders.of(plan.recipe).count_tokens(plan.recipe, texts)
            crossed = plan.corpus and plan.corpus.about.cross_fitted and track is plan.dev
            own = round(self._pool + self._item * self._size + (0 if crossed else fitting))
            screened = self._item * min(_SCREENED_ITEMS, 10 * self._size) + _FORMS * self._pool
            self._jobs[OWN_FORM], self._jobs[OTHER_FORMS] = own, own + screened
        hint = length_hint(plan.generator)
        self._expected = min(hint, plan.budget.max_candidates or hint)
        raced = max(_ITEMS_A_CANDIDATE, 2 * track.first_rung)
        each = self._item * (self._size if plan.budget.exhaustive else min(self._size, raced))
        self._each = each + (0 if self._shares_pool else self._pool)
        self._stage, self._total, self._start = "", 0.0, 0
        self._waves_ahead = self._ahead = 0.0
        scorer.on_batch = self._tell

    def tokens_for(self, request: Request) -> float:
        return self._tokens(request.key, request.items, request.precision)

    def closing_tokens(self) -> list[float]:
        """For scoring the leader in full, and then for each job that follows."""
        leader = self._standings.leader()
        rest = self._tokens(leader.request.key if leader else "", self._size, EXACT)
        return [rest, *self._jobs.values()]

    def end_rounds(self) -> None:
        self._expected, self._waves_ahead = 0, _FINAL_WAVES

    def begin_wave(self, stage: str, wave: Sequence[Request]) -> None:
        if tokens := sum(map(self.tokens_for, wave)):
            self._ahead = tokens * self._waves_ahead * (1 - wave[0].items / self._size)
            self._begin(f"{stage}: {len(wave):,} on {wave[0].items:,} {self._unit}", tokens)

    def take_job(self, title: str) -> float:
        return self._jobs.pop(title, 0)

    def job_tokens(self) -> float:
        return sum(self._jobs.values())

    def begin_job(self, title: str, tokens: float) -> None:
        self.take_job(title)
        self._ahead = 0
        if tokens:
            self._begin(title, tokens)

    def retitle(self, title: str) -> None:
        self._stage = title
        self._tell()

    def show_share(self, title: str, share: float) -> None:
        """For a generator's own work, whose length in tokens is unknown."""
        if self._show:
            self._show(Status(stage=title, done=share, total=1))

    def _tokens(self, key: str, items: int, precision: Precision) -> float:
        earlier = self._study.deepest(key, precision)
        has_pool = earlier or (self._shares_pool and self._standings.best)
        own = max(items - len(earlier.outputs if earlier else ()), 0) * self._item
        return own + (0 if has_pool else self._pool)

    def _begin(self, stage: str, tokens: float) -> None:
        self._stage, self._total, self._start = stage, tokens, self._scorer.tokens_done
        self._tell()

    def _tell(self) -> None:
        if self._show is None:
            return
        leader, tried = self._standings.leader(), len(self._standings.best)
        done = min(self._scorer.tokens_done - self._start, self._total)
        rest, *jobs = self.closing_tokens()
        unborn = max(self._expected - tried, 0) * self._each
        racing = self._scorer.seconds_for(unborn + self._ahead, self._precision)
        closing = self._scorer.seconds_for(max(self._total, rest) - done + sum(jobs))
        seconds = min(racing + closing, max(self._clock.left, 0))
        self._show(
            Status(
                stage=self._stage,
                done=done,
                total=self._total,
                seconds_left=seconds if self._scorer.tokens_done else None,
                candidates=tried,
                leader=leader.request.recipe.template if leader else None,
                leader_score=leader.score if leader else None,
                leader_items=leader.request.items if leader else None,
                unit=self._unit,
            )
        )
