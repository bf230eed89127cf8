"""The race: all candidates see the same shuffled items, rung by rung, and clear losers stop.

It knows nothing of models or of storage, so `benchmarks/racing.py` can replay it over stored
outputs. docs/results.md has the measurements behind the rules.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from prompt_search.runs.study.standings import place
from prompt_search.scoring.bootstrap import resampled_singly
from prompt_search.tasks.protocol import Floats, Outputs, Task

_RESAMPLES = 100
_THRIFTY_RUNG = 16
_CLIMBING_RUNG = 64
_FEWEST_RIVALS = 2


@dataclass(frozen=True)
class Rules:
    first_rung: int = 32
    growth: float = 2**0.5
    errors: float = 2.5
    """A candidate leaves the final race once it is behind by this many paired standard errors."""
    round_errors: float = 1.0
    """Fewer suffice in a generator's round, which only has to find a good leader."""
    round_items: int = 256
    """A round stops at this many items."""
    variation_items: int = 256
    """A round whose candidates vary earlier ones stops at this many."""
    halved_from: int | None = None
    """If set, such a round is thinned so that no later rung costs more than its first. A larger
    field than this is thinned as if it had this size. A final race among variations, which tie
    for long, then stops at `round_items`."""
    margin: float = 0.3
    """A gain of this many points is not worth chasing."""
    swing: float = 100.0
    """One unseen item can move a gap by about this, over the number of items. A few items decide
    most of a gap between close templates, so a small sample's own error is often too low."""
    variations: int = 8
    """The final race takes back this many candidates with a parent. A climb makes dozens of
    near-ties, each already beaten once, and judging them all again would triple its cost."""
    finalists: int = 3
    near_tie: float = 0.1
    """A reduced precision may have got a gap of this many points the wrong way round."""
    least_items: int = 0
    """Smaller rungs are skipped, on a device that they would leave idle."""

    def thrifty(self) -> Self:
        """Give rules that spend less on near-ties, and confirm only the leader in float32.

        Scored pairs also start on a smaller rung. A task that asks for a larger one keeps it.
        """
        first_rung = _THRIFTY_RUNG if self.first_rung == Rules.first_rung else self.first_rung
        rounds = replace(self, first_rung=first_rung, variation_items=128, halved_from=22)
        return replace(rounds, errors=2.2, variations=2, finalists=1)

    def for_a_long_climb(self) -> Self:
        """Give rules under which many rounds do not fit a few items.

        Every round starts on the same items. On very few, a leader that is lucky there would
        knock out all its children, generation after generation.
        """
        first_rung = max(self.first_rung, _CLIMBING_RUNG)
        items = Rules.variation_items
        return replace(self, first_rung=first_rung, variation_items=items, halved_from=None)

    def rungs(self, size: int) -> list[int]:
        rungs, rung = [], float(self.first_rung)
        while rung * 1.2 < size:
            if round(rung) >= self.least_items:
                rungs.append(round(rung))
            rung *= self.growth
        return [*rungs, size]


class Race:
    def __init__(self, task: Task, seed: int, rules: Rules | None = None) -> None:
        self.task = task
        self.rules = rules or Rules(first_rung=task.first_rung)
        self.size = task.data.items
        self.order = task.shuffled(np.random.default_rng(seed))
        self.rungs = self.rules.rungs(self.size)
        self._outputs: dict[str, Outputs] = {}
        self._scores: dict[str, float] = {}

    def score(self, outputs: Outputs) -> float:
        """Score the outputs of the first items of the order."""
        count = len(outputs)
        return float(self.task.metric(self.order[:count], outputs, np.ones((1, count)))[0])

    def record(self, key: str, outputs: Outputs) -> None:
        self._outputs[key], self._scores[key] = outputs, self.score(outputs)

    def withdraw(self, key: str) -> None:
        self._outputs.pop(key, None)
        self._scores.pop(key, None)

    def seen(self, key: str) -> int:
        return len(self._outputs.get(key, ()))

    def standing(self, key: str) -> tuple[int, float]:
        return self.seen(key), self._scores[key]

    def ranked(self, keys: Iterable[str] | None = None) -> list[str]:
        """Sort candidates, best first: by the rung reached, the score there, and their hash."""
        known = self._scores if keys is None else [key for key in keys if key in self._scores]
        return sorted(known, key=self._place)

    def leader(self) -> str | None:
        return min(self._scores, key=self._place, default=None)

    def waves(
        self, field: Sequence[str], *, final: bool, of_variations: bool = False
    ) -> Iterator[tuple[list[str], int]]:
        """Yield who needs how many items, and expect to `record` them before the next wave.

        It ends when one is left, or at the last rung of a round or of the final race.
        """
        rules = self.rules
        errors, ceiling = rules.errors, self.size
        if not final:
            items = rules.variation_items if of_variations else rules.round_items
            errors, ceiling = rules.round_errors, max(items, 4 * rules.first_rung)
        is_halved, starters = of_variations and rules.halved_from, len(field)
        if is_halved and final:
            ceiling = max(rules.round_items, 4 * rules.first_rung)
        for rung in self.rungs:
            if wave := [key for key in field if self.seen(key) < rung]:
                yield wave, rung
            field = [key for key in field if self.seen(key) >= rung]
            if rung >= ceiling or not field:
                return
            field = self._survivors(field, rung, errors)
            if is_halved and not final:
                field = self._halved(field, rung, starters)
            if len(field) == 1:
                return

    def confirmations(self) -> Iterator[list[str]]:
        """Yield who must be scored in full and in float32, and expect to `record` them.

        A confirmed score can fall behind an unconfirmed one, which is then called up too.
        """
        called: set[str] = set()
        while new := [key for key in self.finalists() if key not in called]:
            yield new
            called.update(new)
            if self.rules.finalists == 1 and self._is_near_the_lead(new[0]):
                return

    def finalists(self) -> list[str]:
        """Give the leader, and any near-tie that has seen all the items."""
        ranked = self.ranked()[: self.rules.finalists]
        if not ranked or self.seen(ranked[0]) < self.size:
            return ranked[:1]
        bar = (self.size, self._scores[ranked[0]] - self.rules.near_tie)
        return [key for key in ranked if self.standing(key) >= bar]

    def is_clearly_ahead(self, key: str, other: str, margin: float) -> bool:
        """Say whether one candidate leads another by more than a margin and a standard error."""
        rung = min(self.seen(key), self.seen(other))
        scores = self._resampled([key, other], rung)
        gaps = scores[key] - scores[other]
        return bool(gaps[0] - self._error(gaps, rung) > margin)

    def _is_near_the_lead(self, key: str) -> bool:
        if self.seen(key) < self.size:
            return False
        return self._scores[key] >= self._scores[self.ranked()[0]] - self.rules.margin

    def _error(self, gaps: Floats, rung: int) -> float:
        return float(np.hypot(gaps[1:].std(), self.rules.swing / rung))

    def _place(self, key: str) -> tuple[bool, int, float, str]:
        return place(key, *self.standing(key))

    def _survivors(self, field: Sequence[str], rung: int, errors: float) -> list[str]:
        """Keep those who could still be ahead of the rung's best on all the items, best first."""
        scores = self._resampled(field, rung)
        best, *rest = sorted(field, key=lambda key: (-scores[key][0], key))
        # The goal is the score on this data, so there is no doubt left once all of it is seen.
        doubt = errors * np.sqrt(1 - rung / self.size)

        def has_hope(key: str) -> bool:
            gaps = scores[key] - scores[best]
            return bool(gaps[0] + doubt * self._error(gaps, rung) > self.rules.margin)

        # One that has gone further already is judged there, where more is known.
        return [best, *(key for key in rest if self.seen(key) > rung or has_hope(key))]

    def _halved(self, field: Sequence[str], rung: int, starters: int) -> list[str]:
        """Keep the best that the next rung has room for, and those who have run it already."""
        starters = min(starters, self.rules.halved_from or starters)
        room = math.ceil(starters * self.rungs[0] / round(rung * self.rules.growth))
        waiting = self.ranked(key for key in field if self.seen(key) == rung)
        out = waiting[max(room, _FEWEST_RIVALS) :]
        return [key for key in field if key not in out]

    def _resampled(self, field: Sequence[str], rung: int) -> dict[str, Floats]:
        task, items = self.task, self.order[:rung]
        return {
            k: resampled_singly(task, items, self._outputs[k][:rung], _RESAMPLES) for k in field
        }
