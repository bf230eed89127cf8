"""Drives a search: a generator's rounds, the closing race, then the test and the baselines.

Nothing is resumed from a saved position. A run starts from its first round every time, and the
study answers at once for the trials that it already holds.
"""

import logging
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from embedders.errors import ScoreError, SettingError
from embedders.precision import EXACT, Precision
from generators.protocol import Candidate, Context, Trial
from prompt_search.scoring import Scorer, check_varied
from prompt_search.searching.clock import Clock
from prompt_search.searching.forecast import Forecast
from prompt_search.searching.plan import Plan
from prompt_search.searching.race import Race
from prompt_search.searching.reporter import Reporter
from prompt_search.searching.standings import Standings
from prompt_search.searching.study import Request, Study
from prompt_search.searching.suggest import suggest
from prompt_search.tasks.protocol import Outputs
from reports.record import Record, Status

log = logging.getLogger("prompt_search")


class Driver:
    def __init__(
        self,
        plan: Plan,
        scorer: Scorer,
        study: Study,
        clock: Clock,
        show: Callable[[Status], None] | None,
    ) -> None:
        self.plan, self.scorer, self.study, self.clock = plan, scorer, study, clock
        self.race = Race(plan.dev, plan.seed)
        self.standings = Standings(study, self.race.size)
        self.forecast = Forecast(plan, scorer, study, self.standings, clock, show)
        self.reporter = Reporter(plan, scorer.embedder, study, self.race, self.standings, clock)
        self.cut_short = False
        self._candidates: dict[str, Candidate] = {}
        self._requests: dict[str, Request] = {}
        self._failed: dict[str, str] = {}

    def run(self) -> Record:
        """Whatever ends it, the report so far is written."""
        try:
            self.reporter.write("running")
            self.study.start_clock()
            self._play_rounds()
            self.forecast.end_rounds()
            self._admit_stored()
            self._choose()
            if winner := self.standings.winner():
                self._score_closing_jobs(winner.request)
        except BaseException:
            self.reporter.write("interrupted")
            raise
        return self.reporter.write("out of time" if self.cut_short else "finished")

    def _score_closing_jobs(self, winner: Request) -> None:
        for job in self.plan.winner_jobs(winner.recipe) + self.plan.baseline_jobs():
            if job.stored(self.study) is not None:
                continue
            tokens = self.scorer.tokens_for(job.recipe, job.task)
            if tokens and not self.clock.allows(tokens):
                self.cut_short = True
                continue
            self.forecast.begin_job(job, tokens)
            try:
                outputs = self.scorer.outputs(job.recipe, job.task)
                check_varied(outputs, job.recipe, job.task)
            except ScoreError as error:
                log.warning("No score for %s: %s", job.name, error)
                continue
            job.store(self.study, outputs)
            self.reporter.checkpoint()

    def _play_rounds(self) -> None:
        plan, seeds = self.plan, count(self.plan.seed << 20)
        context = Context(
            embedder=self.scorer.embedder,
            recipe=plan.recipe,
            template=plan.template,
            seed=plan.seed,
            trials=self._trials,
            suggest=lambda slots: suggest(slots, self._trials(), next(seeds)),
        )
        room = plan.budget.max_candidates or math.inf
        for number, proposals in enumerate(plan.generator.propose(context), start=1):
            field = []
            for candidate in proposals:
                if len(self._candidates) < room and (key := self._admit(candidate)):
                    field.append(key)
            if field:
                step = self._candidates[field[0]].step
                stage = f"Round {number}" + f" ({step})" * bool(step)
                self._race(stage, [*filter(None, [self.race.leader()]), *field], final=False)
            if self.cut_short or len(self._candidates) >= room:
                break
        if not self._candidates:
            raise SettingError(f"The generator {plan.generator.name!r} proposed no candidate.")

    def _trials(self) -> list[Trial]:
        standings = ((key, *self.race.standing(key)) for key in self.race.ranked())
        return [Trial(self._candidates[key], score, items) for key, items, score in standings]

    def _admit(self, candidate: Candidate) -> str | None:
        """The candidate's key, unless the model would read it as one that is already in."""
        key_of = self.scorer.embedder.key
        if (key := key_of(candidate.recipe)) in self._candidates:
            return None
        self._candidates[key] = candidate
        self._requests[key] = Request(
            key=key,
            recipe=candidate.recipe,
            generator=self.plan.generator.name,
            parent=key_of(candidate.parent) if candidate.parent else None,
            step=candidate.step,
            items=0,
            precision=self.plan.precision,
        )
        return key

    def _admit_stored(self) -> None:
        """Candidates of an earlier command on this folder stay in the running."""
        for outcome in self.study.outcomes:
            self._requests.setdefault(outcome.request.key, outcome.request)

    def _choose(self) -> None:
        """Hold the final race, and score whoever is left in full and in float32."""
        self._race("Final race", self._final_field(), final=True)
        for finalists in self.race.confirmations():
            self._wave("Finalists", finalists, self.race.size, EXACT, self._may_finish)
        if self._failed and self.race.leader() is None:
            raise ScoreError(f"No candidate has a score. {next(iter(self._failed.values()))}")

    def _final_field(self) -> list[str]:
        """Every candidate that has been scored, but only the best of the variations."""
        variations = [key for key in self.race.ranked() if self._requests[key].parent]
        out = {*variations[self.race.rules.variations :], *self._failed}
        scored = dict.fromkeys(outcome.request.key for outcome in self.study.outcomes)
        return [key for key in scored if key not in out]

    def _race(self, stage: str, field: list[str], *, final: bool) -> None:
        def may_start(request: Request) -> bool:
            tokens = self.forecast.tokens_for(request)
            return self.clock.allows_racing(tokens, self.forecast.closing_tokens(), final=final)

        race, precision = self.race, self.plan.precision
        if self.plan.budget.exhaustive:
            self._wave(stage, field, race.size, precision, may_start)
            return
        for keys, items in race.waves(field, final=final):
            if not self._wave(stage, keys, items, precision, may_start):
                return

    def _may_finish(self, request: Request) -> bool:
        return self.clock.allows(self.forecast.tokens_for(request), for_winner=True)

    def _wave(
        self,
        stage: str,
        keys: Sequence[str],
        items: int,
        precision: Precision,
        may_start: Callable[[Request], bool],
    ) -> bool:
        """Have the study score `keys` on `items`, and tell the race. False if time ran out."""
        wave = [replace(self._requests[key], items=items, precision=precision) for key in keys]
        self.forecast.begin_wave(stage, wave)

        def between_trials(request: Request) -> bool:
            self.reporter.checkpoint()
            return not self.study.outcomes or may_start(request)  # there must be a leader

        self.study.run_wave(wave, self._score, between_trials)
        outcomes = [self.study.answer(request) for request in wave]
        for outcome in filter(None, outcomes):
            if outcome.error:
                self._failed[outcome.request.key] = outcome.error
                self.race.withdraw(outcome.request.key)
            else:
                self.race.hear(outcome.request.key, outcome.outputs[:items])
        self.cut_short |= not all(outcomes)
        return all(outcomes)

    def _score(self, request: Request) -> tuple[Outputs, Mapping[int, float]]:
        """One trial. It goes on from the candidate's last, so no item is embedded twice."""
        earlier = self.study.deepest(request.key, request.precision)
        known = earlier.outputs if earlier else np.empty(0, np.float32)
        items = self.race.order[len(known) : request.items]
        new = self.scorer.outputs(request.recipe, self.plan.dev, items, request.precision)
        outputs = np.concatenate([known, new])
        if request.items == self.race.size:
            check_varied(outputs, request.recipe, self.plan.dev)
        rungs = [request.items] if self.plan.budget.exhaustive else self.race.rungs
        return outputs, {n: self.race.score(outputs[:n]) for n in rungs if n <= request.items}
