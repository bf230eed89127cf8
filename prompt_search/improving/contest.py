"""One race among a generator's candidates, with the study doing the scoring.

Nothing is resumed from a saved position. A contest starts from its first round every time, and the
study answers at once for the trials that it already holds.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import count
from typing import Any

import numpy as np

from embedders.errors import SettingError
from embedders.precision import Precision
from embedders.recipe import Recipe, digest
from generators.protocol import Candidate, Context, Generator, Trial
from prompt_search.improving.context import RunContext
from prompt_search.improving.leaderboard import Leaderboard
from prompt_search.improving.race import Race, Rules
from prompt_search.runs.study.suggest import Suggester
from prompt_search.runs.study.trial import SCREENING, WORDS, Outcome, Request
from prompt_search.scoring.evaluator import check_varied
from prompt_search.scoring.system import System
from prompt_search.tasks.protocol import Outputs, Task, all_items
from reports import wording

MayStart = Callable[[Request], bool]


@dataclass(frozen=True)
class Racing:
    """How the candidates of one base are raced."""

    recipe: Recipe
    """Generators vary this."""
    template: str | None
    """A climb starts from this."""
    rules: Rules
    precision: Precision
    is_exhaustive: bool
    shares_pool: bool
    """Whether every candidate has the same vectors for the pool, which can then stay whole."""

    def task(self, run: RunContext) -> Task:
        """Give what the candidates race on: dev, or a part of it with a smaller pool."""
        return run.dev if self.shares_pool else _for_racing(run.dev, run.seed)

    def tokens(self, run: RunContext) -> tuple[float, int]:
        """Estimate the tokens of one item, and those of the pool that a candidate must embed."""
        task, embedder = self.task(run), run.embedder(self.recipe)
        own = embedder.count_tokens(self.recipe, task.texts(all_items(task)))
        if self.shares_pool:
            return own / task.data.items, 0
        # The vectors that are kept for this recipe are of no use to another candidate.
        pooled = task.requests(np.arange(0))
        pool = sum(embedder.count_tokens(self.recipe, each.texts, each.role) for each in pooled)
        return own / task.data.items, pool


@lru_cache(maxsize=2)
def _for_racing(dev: Task, seed: int) -> Task:
    return dev.for_racing(seed)


class Contest:
    """The trials of one contest carry the same `stage`, and so have standings of their own."""

    def __init__(self, racing: Racing, run: RunContext, stage: str) -> None:
        self._racing, self._run, self.stage = racing, run, stage
        self._embedder, self._evaluator = run.embedder(racing.recipe), run.evaluator
        self.race = Race(racing.task(run), run.seed, racing.rules)
        if self.race.task is not run.dev:
            self._evaluator = run.evaluator.fitting_on(run.corpus, self.race.task)
        self.leaderboard = Leaderboard(run.study, stage, self.race)
        self.requests: dict[str, Request] = {}
        self.failed: dict[str, str] = {}
        self._candidates: dict[str, Candidate] = {}
        self._out_of_time, self._rounds = False, count(1)
        self._item_tokens, self._pool_tokens = racing.tokens(run)
        self._first_token = run.evaluator.meter.tokens

    @property
    def tokens_spent(self) -> int:
        return self._run.evaluator.meter.tokens - self._first_token

    @property
    def fewest_texts(self) -> int:
        """Count the texts that each candidate's whitening can be fitted on."""
        return self._evaluator.fitter.fewest_texts if self._evaluator.fitter else 0

    def rounds(
        self, generator: Generator, room: float = math.inf
    ) -> Iterator[tuple[str, list[str]]]:
        """Yield each round's title and its new candidates, to be scored before the next round."""
        if self._out_of_time or len(self._candidates) >= room:
            return
        for proposals in generator.propose(self._context()):
            title, keys = f"Round {next(self._rounds)}", []
            for candidate in proposals:
                if len(self._candidates) < room and (key := self._admit(generator, candidate)):
                    keys.append(key)
            steps = {self._candidates[key].step for key in keys}
            if len(steps) == 1 and all(steps):
                title += f" ({steps.pop()})"
            if keys:
                yield title, keys
            if self._out_of_time or len(self._candidates) >= room:
                break
        if not self._candidates:
            raise SettingError(f"The generator {generator.name!r} proposed no candidate.")

    def hold_race(self, title: str, keys: list[str], may_start: MayStart, *, final: bool) -> None:
        """Race some candidates rung by rung. In a round, the leader so far runs too."""
        parents = [self.requests[key].parent for key in keys]
        # The final race of a climb also has its start, which has no parent.
        of_variations = self.stage == SCREENING or (any(parents) if final else all(parents))
        leader = self.race.leader()
        if leader is not None and not final:
            keys = [leader, *keys]
        for batch, items in self.race.waves(keys, final=final, of_variations=of_variations):
            if not self.run_trials(title, batch, items, may_start):
                return

    def run_trials(
        self,
        title: str,
        keys: Sequence[str],
        items: int,
        may_start: MayStart,
        precision: Precision | None = None,
    ) -> bool:
        """Have the study score `keys` on `items`, tell the race, and say whether time sufficed."""
        run, study = self._run, self._run.study
        precision, is_whole = precision or self._racing.precision, items == self.race.size
        batch = [
            replace(self.requests[key], items=items, precision=precision, is_whole=is_whole)
            for key in keys
        ]
        if self.stage == WORDS:
            unit = wording.unit(self.race.task.data)
            run.progress.expect_at_least(sum(map(self.tokens_for, batch)))
            run.progress.tell(f"{title}: {len(batch):,} on {items:,} {unit}")

        def between_trials(request: Request) -> bool:
            run.checkpoint()
            run.progress.refresh()
            return not study.outcomes(WORDS) or may_start(request)  # there must be a leader

        study.run_wave(batch, self._score, between_trials)
        outcomes = [study.answer(request) for request in batch]
        for outcome in filter(None, outcomes):
            if outcome.error:
                self.failed[outcome.request.key] = outcome.error
                self.race.withdraw(outcome.request.key)
            else:
                self.race.record(outcome.request.key, outcome.outputs[:items])
        if not all(outcomes):
            self._run_out_of_time()
        return all(outcomes)

    def tokens_for(self, request: Request) -> float:
        """Estimate the work of a trial, which goes on from its candidate's last."""
        earlier = self._run.study.deepest(request.key, request.precision)
        if earlier is None:
            return request.items * self._item_tokens + self._pool_tokens
        return max(request.items - len(earlier.outputs), 0) * self._item_tokens

    def finalist(self, outcome: Outcome) -> System:
        """Give a candidate's system. If it has raced on all of dev, that is its score there."""
        system = System.of(outcome.request.recipe)
        if outcome.is_final and self.race.task is self._run.dev:
            self._run.note_outputs(system, self.leaderboard.in_task_order(outcome))
        return system

    def trials(self) -> list[Trial]:
        standings = ((key, *self.race.standing(key)) for key in self.race.ranked())
        return [Trial(self._candidates[key], score, items) for key, items, score in standings]

    def key_of(self, recipe: Recipe) -> str:
        """Give the name that a recipe has in this contest's race."""
        key = self._embedder.key(recipe)
        return key if self.stage == WORDS else digest([self.stage, key])

    def _context(self) -> Context:
        run = self._run
        return Context(
            embedder=self._embedder,
            recipe=self._racing.recipe,
            template=self._racing.template,
            seed=run.seed,
            trials=self.trials,
            suggest=Suggester(self.trials, run.seed),
            texts=list(dict.fromkeys(run.dev.texts(all_items(run.dev)))),
            remember=self._remember,
            proceed=self._proceed,
        )

    def _remember(self, name: str, work: Callable[[], Any]) -> Any:
        study, note = self._run.proposals, f"proposals {name}"
        with study.lock(note):
            if (value := study.note(note)) is None:
                value = work()
                if not self._out_of_time:  # hurried work is done again, in full, on resuming
                    study.set_note(note, value)
        return value

    def _proceed(self, title: str, share: float) -> bool:
        self._run.progress.tell(f"{title}, {share:.0%}")
        if not self._run.budget.allows_proposing():
            self._run_out_of_time()
        return not self._out_of_time

    def _run_out_of_time(self) -> None:
        self._out_of_time = True
        self._run.budget.note_cut()

    def _admit(self, generator: Generator, candidate: Candidate) -> str | None:
        """Enter a candidate and give its key, unless the model reads it as an earlier one."""
        if candidate.recipe.is_transformed and self.stage == WORDS:
            raise SettingError(
                f"The generator {generator.name!r} proposed a whitening. Leave that to the "
                "read-out search, which follows every generator."
            )
        key = self.key_of(candidate.recipe)
        if key in self._candidates:
            return None
        self._candidates[key] = candidate
        self.requests[key] = Request(
            key=key,
            recipe=candidate.recipe,
            generator=generator.name,
            parent=self.key_of(candidate.parent) if candidate.parent else None,
            step=candidate.step,
            items=0,
            precision=self._racing.precision,
            stage=self.stage,
        )
        return key

    def _score(self, request: Request) -> tuple[Outputs, Mapping[int, float]]:
        """Run one trial. It goes on from the candidate's last, so no item is embedded twice."""
        race, system = self.race, System.of(request.recipe)
        earlier = self._run.study.deepest(request.key, request.precision)
        known = earlier.outputs if earlier else np.empty(0, np.float32)
        items = race.order[len(known) : request.items]
        new = self._evaluator.outputs(system, race.task, items, request.precision)
        outputs = np.concatenate([known, new])
        if request.is_whole:
            check_varied(outputs, request.recipe, race.task)
        rungs = [request.items]
        if self.stage == WORDS and not self._racing.is_exhaustive:
            rungs = [rung for rung in race.rungs if rung <= request.items]
        return outputs, {rung: race.score(outputs[:rung]) for rung in rungs}
