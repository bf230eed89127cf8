"""The parts of the run record, worked out from a study's outputs. No text is embedded here."""

from functools import lru_cache

import numpy as np

from embedders.protocol import Embedder
from embedders.recipe import Recipe
from prompt_search.runs.figures import make_baseline, make_winner
from prompt_search.runs.final_scores import FinalScore, Reference
from prompt_search.runs.study.standings import Standings
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import SCREENING, Outcome
from prompt_search.scoring.bootstrap import interval, paired, resampled, result
from prompt_search.scoring.scorer import count_cut
from prompt_search.searching.folds import DESIGN_EFFECT, HeldOut
from prompt_search.searching.plan import Plan
from prompt_search.searching.race import Race
from prompt_search.searching.verdict import Verdict
from prompt_search.tasks.protocol import Floats, Outputs, all_items
from reports.record import (
    Baseline,
    Entry,
    Finalist,
    Gain,
    ReadoutSearch,
    Result,
    Score,
    Step,
    Winner,
)

_READOUTS = 10

Results = tuple[Result | None, Result | None]
"""On dev, and on test."""


class Figures:
    def __init__(self, plan: Plan, embedder: Embedder, study: Study) -> None:
        self._plan, self._embedder, self._study = plan, embedder, study
        self._race = Race(plan.track, plan.seed)
        self._resampled = lru_cache(maxsize=64)(self._resample)
        self._cut = lru_cache(maxsize=8)(lambda r: count_cut(embedder, r, [plan.dev, plan.test]))
        self._results: dict[tuple[FinalScore, float], Result] = {}

    def entry(self, outcome: Outcome, top: Outcome, standings: Standings) -> Entry:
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

    def path(self, leader: Outcome | None, standings: Standings) -> list[Step]:
        steps: dict[str, Step] = {}
        while leader and (key := leader.request.key) not in steps:
            parent = standings.best.get(leader.request.parent or "")
            parent = None if parent is None or parent.error else parent
            steps[key] = Step(key=key, gain=self._gain(leader, parent) if parent else None)
            leader = parent
        return list(reversed(steps.values()))

    def winner(self, verdict: Verdict, held_out: HeldOut | None) -> Winner:
        dev, recipe = self._plan.dev, verdict.recipe
        if held_out:
            test: Result | None = result(self._plan.folded, held_out.outputs, DESIGN_EFFECT)
        else:
            test = self._on_test(recipe)
        outputs = self._on_dev(verdict, verdict.outcome)
        return make_winner(recipe, dev, outputs, test, self._cut(recipe))

    def finalists(self, verdict: Verdict) -> list[Finalist]:
        return [
            Finalist(recipe=o.request.recipe.to_json(), dev=result(self._plan.dev, outputs).score)
            for o, outputs in verdict.finalists.items()
        ]

    def baseline(self, line: Reference, winner: Winner) -> Baseline:
        return make_baseline(line, winner, *self._on_both(line))

    def readout(self, verdict: Verdict, winner: Winner, raced: Outcome) -> ReadoutSearch | None:
        if (readouts := verdict.readouts) is None:
            return None
        ranked, start = readouts.ranked(), self._plan.references[0]
        screening = Standings(self._study, self._race.size, SCREENING)
        screening.update()
        words = verdict.words
        if verdict.finalists and words not in verdict.finalists:  # time ran out
            return None
        dev = result(self._plan.dev, self._on_dev(verdict, words))
        plain, refined = (dev, self._on_test(words.request.recipe)), (winner.dev, winner.test)
        readout = _stage_gain(verdict.outcome, refined, "the words alone", plain)
        return ReadoutSearch(
            tried=len(ranked) + len(screening.best),
            seconds=readouts.seconds + screening.seconds,
            fit=self._plan.corpus.about if self._plan.corpus else None,
            entries=[self.entry(each, raced, readouts) for each in ranked[:_READOUTS]],
            words=_stage_gain(words, plain, start.name, self._on_both(start)),
            readout=None if verdict.outcome is words else readout,
        )

    def _on_dev(self, verdict: Verdict, outcome: Outcome) -> Outputs:
        met = verdict.finalists
        return met[outcome] if met else self._in_task_order(outcome.outputs)

    def _on_both(self, line: Reference) -> Results:
        """A baseline was not chosen on dev, so in a cross-validation that is its test too."""
        plan, dev = self._plan, self._result(line.job(self._plan.dev))
        if plan.folds:
            return dev, self._result(line.job(plan.folded), DESIGN_EFFECT)
        return dev, self._result(line.job(plan.test)) if plan.test else None

    def _on_test(self, recipe: Recipe) -> Result | None:
        return next(map(self._result, self._plan.winner_jobs(recipe)), None)

    def _result(self, job: FinalScore, design_effect: float = 1) -> Result | None:
        key = job, design_effect
        if key not in self._results and (outputs := job.stored(self._study)) is not None:
            self._results[key] = result(job.task, outputs, design_effect)
        return self._results.get(key)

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


def _stage_gain(
    outcome: Outcome, after: tuple[Result, Result | None], over: str, before: Results
) -> Gain:
    dev, test = after
    return Gain(
        template=outcome.request.recipe.template,
        dev=dev.score,
        test=test.score if test else None,
        over=over,
        dev_gain=paired(dev, before[0]),
        test_gain=paired(test, before[1]),
    )
