"""The leaderboard's lines, worked out from a study's outputs. No text is embedded here."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from prompt_search.runs.open_run import OpenRun, Results
from prompt_search.runs.stage import Fields, Leader
from prompt_search.runs.study.standings import Standings
from prompt_search.runs.study.trial import Outcome
from prompt_search.scoring.bootstrap import interval, paired, resampled
from prompt_search.searching.plan import SearchPlan
from prompt_search.searching.race import Race
from prompt_search.tasks.protocol import Floats, Outputs, all_items
from reports.record import Entry, Gain, Result, Score, Step


class Entries:
    """Keeps the lines that it has made, since each record has mostly the same."""

    def __init__(self, plan: SearchPlan) -> None:
        self._plan, self._race = plan, Race(plan.track, plan.seed)
        self._resampled = lru_cache(maxsize=64)(self._resample)
        self._made: dict[tuple[Outcome, Outcome], Entry] = {}

    def of(
        self, outcomes: Sequence[Outcome], standings: Standings, top: Outcome | None = None
    ) -> list[Entry]:
        """Give a line for each outcome, with its gap to `top`, which by default is the first."""
        rows = [(outcome, top or outcomes[0]) for outcome in outcomes]
        self._made = {row: self._made.get(row) or self._entry(*row, standings) for row in rows}
        return list(self._made.values())

    def on_dev(self, outcome: Outcome) -> Outputs | None:
        """Give a full trial's outputs in dev's own order, if it was on all of dev."""
        return None if self._plan.has_smaller_pool else self._in_task_order(outcome.outputs)

    def path(self, leader: Outcome | None, standings: Standings) -> list[Step]:
        """Give a candidate's line of descent, from the first of its ancestors down."""
        steps: dict[str, Step] = {}
        while leader and leader.request.key not in steps:
            key = leader.request.key
            parent = standings.best.get(leader.request.parent or "")
            parent = None if parent is None or parent.error else parent
            steps[key] = Step(key=key, gain=self._gain(leader, parent) if parent else None)
            leader = parent
        return list(reversed(steps.values()))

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


def words_of(leaders: Sequence[Leader]) -> Leader:
    """Give the best leader that is a template alone."""
    return next(leader for leader in leaders if not leader.is_refined)


def describe_gains(plan: SearchPlan, run: OpenRun, leaders: Sequence[Leader]) -> Fields:
    """Say what the words gained over the first baseline, and what the winner gained over them."""
    winner, words, start, tasks = leaders[0], words_of(leaders), plan.references[0], plan.tasks
    assert winner.dev is not None and words.dev is not None
    plain = run.result_of(words.dev, tasks.dev), run.result(words.recipe, tasks.test)
    refined = run.result_of(winner.dev, tasks.dev), winner.test
    return {
        "words": _gain(words, plain, start.name, run.baseline_results(start.recipe, tasks)),
        "readout": _gain(winner, refined, "the words alone", plain) if winner.is_refined else None,
    }


def _gain(leader: Leader, after: tuple[Result, Result | None], over: str, before: Results) -> Gain:
    dev, test = after
    return Gain(
        template=leader.recipe.template,
        dev=dev.score,
        test=test.score if test else None,
        over=over,
        dev_gain=paired(dev, before[0]),
        test_gain=paired(test, before[1]),
    )
