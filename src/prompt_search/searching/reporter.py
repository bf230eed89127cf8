"""From a study to the run record, and into the run's folder. No text is embedded here."""

import platform
import time
from functools import lru_cache
from importlib.metadata import version
from typing import TYPE_CHECKING

import numpy as np

from embedders.recipe import Recipe
from embedders.saving import save_recipe
from prompt_search.searching import folder
from prompt_search.searching.clock import Clock
from prompt_search.searching.closing import Job, Reference
from prompt_search.searching.plan import Plan
from prompt_search.searching.race import Race
from prompt_search.searching.standings import Standings
from prompt_search.searching.study import SCREENING, Outcome, Study
from prompt_search.searching.verdict import Verdict, find_verdict
from prompt_search.tasks.bootstrap import interval, paired, resampled, result
from prompt_search.tasks.protocol import Floats, Outputs, all_items
from reports.record import (
    Baseline,
    Entry,
    Gain,
    ReadoutSearch,
    Record,
    Result,
    Score,
    State,
    Step,
    Winner,
)

if TYPE_CHECKING:
    from embedders.embedder import Embedder

_MISTAKES = 10
_READOUTS = 10
_LIBRARIES = ("prompt-search", "torch", "transformers", "optuna", "numpy")
# A report is written now and then during a search, but never takes over 2% of its time.
_QUIET_SECONDS = 30
_QUIET_FACTOR = 50
_SECONDS_AN_ITEM = 5e-5  # roughly what the bootstrap takes

Results = tuple[Result | None, Result | None]
"""On dev, and on test."""


class Reporter:
    def __init__(
        self,
        plan: Plan,
        embedder: "Embedder",
        study: Study,
        standings: Standings,
        clock: Clock,
    ) -> None:
        self._plan, self._embedder, self._study = plan, embedder, study
        self._race, self._standings, self._clock = Race(plan.dev, plan.seed), standings, clock
        standings.update()  # a killed run's last trials are later than its last note
        self._earlier_seconds: float = max(study.note("seconds") or 0.0, standings.seconds)
        self._due = 0.0
        self._resampled = lru_cache(maxsize=64)(self._resample)
        self._entries: dict[tuple[Outcome, Outcome], Entry] = {}  # by outcome and first row

    def checkpoint(self) -> None:
        self._clock.reporting = _SECONDS_AN_ITEM * self._standings.items_scored
        if time.perf_counter() >= self._due:
            self.write("running")

    def write(self, state: State) -> Record:
        began = time.perf_counter()
        verdict = find_verdict(self._plan, self._study, self._standings)
        record = self._record(state, verdict)
        if verdict:
            save_recipe(verdict.recipe, self._plan.folder / folder.MODEL)
        folder.write_record(record, self._plan.folder)
        self._study.set_note("seconds", record.seconds)
        now = time.perf_counter()
        self._due = now + max(_QUIET_SECONDS, _QUIET_FACTOR * (now - began))
        return record

    def _record(self, state: State, verdict: Verdict | None) -> Record:
        plan, standings = self._plan, self._standings
        ranked = standings.ranked()
        winner = self._winner(verdict) if verdict else None
        rows = [(outcome, ranked[0]) for outcome in ranked]
        self._entries = {
            row: self._entries.get(row) or self._entry(*row, standings) for row in rows
        }
        return Record(
            state=state,
            folder=str(plan.folder),
            base=plan.recipe.base,
            generator=plan.generator.name,
            settings={
                "base": plan.recipe.base,
                "revision": plan.recipe.revision,
                "template": plan.template,
                "max_length": plan.recipe.max_length,
                "seed": plan.seed,
                "max_candidates": plan.budget.max_candidates,
                "time_limit": plan.budget.seconds,
                "exhaustive": plan.budget.exhaustive,
                "device": plan.device,
                "racing_precision": plan.precision,
                "readout_search": plan.readout_search,
                **getattr(plan.generator, "report_settings", {}),
            },
            versions={"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
            dev=plan.dev.data,
            test=plan.test.data if plan.test else None,
            shared_items=int(plan.dev.shared(plan.test.pairs).sum()) if plan.test else 0,
            seconds=self._earlier_seconds + self._clock.elapsed,
            search_seconds=standings.seconds,
            passes=standings.items_scored / self._race.size,
            entries=list(self._entries.values()),
            leads=standings.leads,
            path=self._path(standings.leader()),
            winner=winner,
            baselines=[self._baseline(line, winner) for line in plan.references] if winner else [],
            readout=self._readout(verdict) if verdict else None,
        )

    def _entry(self, outcome: Outcome, top: Outcome, standings: Standings) -> Entry:
        request = outcome.request
        in_full = request.items == self._race.size
        entry = Entry(
            key=request.key,
            template=request.recipe.template,
            recipe=request.recipe.to_json(),
            generator=request.generator,
            parent=request.parent,
            step=request.step,
            status="failed" if outcome.error else "full" if in_full else "partial",
            precision=request.precision,
            seconds=standings.arrivals[request.key],
            error=outcome.error,
        )
        if outcome.error:
            return entry
        dev = interval(self._resampled(outcome, request.items), request.items)
        gap = self._gain(outcome, top)
        return entry.model_copy(update={"dev": dev, "gap": gap, "estimate": top.score + gap.score})

    def _path(self, leader: Outcome | None) -> list[Step]:
        steps: dict[str, Step] = {}
        while leader and (key := leader.request.key) not in steps:
            parent = self._standings.best.get(leader.request.parent or "")
            parent = None if parent is None or parent.error else parent
            steps[key] = Step(key=key, gain=self._gain(leader, parent) if parent else None)
            leader = parent
        return list(reversed(steps.values()))

    def _winner(self, verdict: Verdict) -> Winner:
        plan, recipe = self._plan, verdict.recipe
        outputs = self._in_task_order(verdict.outcome.outputs)
        texts = [t for task in (plan.dev, plan.test) if task for t in task.texts(all_items(task))]
        return Winner(
            template=recipe.template,
            recipe=recipe.to_json(),
            dev=result(plan.dev, outputs),
            test=self._on_test(recipe),
            mistakes=plan.dev.mistakes(outputs, _MISTAKES),
            cut_texts=self._embedder.count_cut(recipe, texts),
        )

    def _baseline(self, line: Reference, winner: Winner) -> Baseline:
        dev, test = self._on_both(line)
        return Baseline(
            kind=line.kind,
            name=line.name,
            template=line.recipe.template if line.recipe.readout == "mask" else None,
            dev=dev.score if dev else None,
            test=test.score if test else None,
            dev_gain=paired(winner.dev, dev),
            test_gain=paired(winner.test, test),
        )

    def _readout(self, verdict: Verdict) -> ReadoutSearch | None:
        if (readouts := verdict.readouts) is None:
            return None
        plan, ranked = self._plan, readouts.ranked()
        screening = Standings(self._study, self._race.size, SCREENING)
        screening.update()

        def gain(
            outcome: Outcome, recipe: Recipe, over: str, before: Results
        ) -> tuple[Gain, Results]:
            dev, test = (
                result(plan.dev, self._in_task_order(outcome.outputs)),
                self._on_test(recipe),
            )
            return Gain(
                template=recipe.template,
                dev=dev.score,
                test=test.score if test else None,
                over=over,
                dev_gain=paired(dev, before[0]),
                test_gain=paired(test, before[1]),
            ), (dev, test)

        start = plan.references[0]
        words, plain = gain(
            verdict.words, verdict.words.request.recipe, start.name, self._on_both(start)
        )
        readout, _ = gain(verdict.outcome, verdict.recipe, "the words alone", plain)
        return ReadoutSearch(
            tried=len(ranked) + len(screening.best),
            seconds=readouts.seconds + screening.seconds,
            fit=plan.corpus.about if plan.corpus else None,
            entries=[self._entry(each, verdict.words, readouts) for each in ranked[:_READOUTS]],
            words=words,
            readout=None if verdict.outcome is verdict.words else readout,
        )

    def _on_both(self, line: Reference) -> Results:
        return self._result(Job(line.name, line.recipe, self._plan.dev)), self._on_test(line.recipe)

    def _on_test(self, recipe: Recipe) -> Result | None:
        return next(map(self._result, self._plan.winner_jobs(recipe)), None)

    def _result(self, job: Job) -> Result | None:
        outputs = job.stored(self._study)
        return None if outputs is None else result(job.task, outputs)

    def _gain(self, outcome: Outcome, other: Outcome) -> Score:
        items = min(outcome.request.items, other.request.items)
        return interval(self._resampled(outcome, items) - self._resampled(other, items), items)

    def _resample(self, outcome: Outcome, items: int) -> Floats:
        race = self._race
        if items == race.size:  # the very resamples that `evaluate` draws
            return resampled(race.task, all_items(race.task), self._in_task_order(outcome.outputs))
        return resampled(race.task, race.order[:items], outcome.outputs[:items])

    def _in_task_order(self, outputs: Outputs) -> Outputs:
        return outputs[np.argsort(self._race.order)]
