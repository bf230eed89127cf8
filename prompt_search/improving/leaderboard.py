"""A race's lines, worked out from the outputs that a study holds. No text is embedded here."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from embedders.precision import EXACT
from embedders.recipe import Recipe
from prompt_search.improving.race import Race
from prompt_search.runs.study.standings import Standings
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import Outcome
from prompt_search.scoring.bootstrap import interval, paired, resampled
from prompt_search.tasks.protocol import Floats, Outputs, all_items
from reports.record import Ancestor, Entry, Result, Score


class Leaderboard:
    """Keeps the lines that it has made, since each record has mostly the same."""

    def __init__(self, study: Study, stage: str, race: Race) -> None:
        self._study, self._stage, self.race = study, stage, race
        self._resampled = lru_cache(maxsize=64)(self._resample)
        self._made: dict[tuple[Outcome, Outcome], Entry] = {}

    @property
    def standings(self) -> Standings:
        return self._study.standings(self._stage)

    def entries(self, outcomes: Sequence[Outcome], top: Outcome | None = None) -> list[Entry]:
        """Give a line for each outcome, with its gap to `top`, which by default is the first."""
        rows = [(outcome, top or outcomes[0]) for outcome in outcomes]
        self._made = {row: self._made.get(row) or self._entry(*row) for row in rows}
        return list(self._made.values())

    def path(self, words: Recipe | None) -> list[Ancestor]:
        """Give the line of descent of some words, or of the leader, from its first ancestor."""
        standings, path = self.standings, dict[str, Ancestor]()
        same = (outcome for outcome in standings.ranked() if outcome.request.recipe == words)
        outcome = next(same, standings.leader())
        while outcome and outcome.request.key not in path:
            key, parent = outcome.request.key, standings.best.get(outcome.request.parent or "")
            if parent and parent.error:
                parent = None
            path[key] = Ancestor(key=key, gain=self._gain(outcome, parent) if parent else None)
            outcome = parent
        return list(reversed(path.values()))

    def in_task_order(self, outcome: Outcome) -> Outputs:
        """Give the outputs of a trial on all the items, in the order that the task has."""
        return outcome.outputs[np.argsort(self.race.order)]

    def _entry(self, outcome: Outcome, top: Outcome) -> Entry:
        request = outcome.request
        entry = Entry(
            key=request.key,
            template=request.recipe.template,
            recipe=request.recipe.to_json(),
            generator=request.generator,
            parent=request.parent,
            step=request.step,
            status="full" if request.is_whole else "partial",
            precision=request.precision,
            seconds=self.standings.arrivals[request.key],
        )
        if outcome.error:
            return entry.model_copy(update={"status": "failed", "error": outcome.error})
        dev = interval(self._resampled(outcome, request.items), request.items)
        gap = self._gain(outcome, top)
        return entry.model_copy(update={"dev": dev, "gap": gap})

    def _gain(self, outcome: Outcome, other: Outcome) -> Score:
        items = min(outcome.request.items, other.request.items)
        return interval(self._resampled(outcome, items) - self._resampled(other, items), items)

    def _resample(self, outcome: Outcome, items: int) -> Floats:
        race = self.race
        if items == race.size:  # the very resamples that `evaluate` draws
            return resampled(race.task, all_items(race.task), self.in_task_order(outcome))
        return resampled(race.task, race.order[:items], outcome.outputs[:items])


def scored_entry(
    key: str, recipe: Recipe, generator: str, step: str, dev: Result | None, top: Result | None
) -> Entry:
    """Give the line of a recipe that was in no race, with its gap to `top`."""
    return Entry(
        key=key,
        template=recipe.template,
        recipe=recipe.to_json(),
        generator=generator,
        parent=None,
        step=step,
        status="full",
        precision=EXACT,
        seconds=0,
        dev=dev.score if dev else None,
        gap=paired(dev, top),
    )


def ranked(entries: Sequence[Entry]) -> list[Entry]:
    """Sort some lines as a race does: by the items that they have seen, and then by their score."""
    return sorted(entries, key=lambda e: (-e.dev.items, -e.dev.score) if e.dev else (0, 0))
