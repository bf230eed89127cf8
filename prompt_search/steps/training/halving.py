"""Successive halving over a training's rate and its number of steps.

Each rung trains afresh, for twice as long as the one before, since the rate falls to 0 over a
trial and a long one is no continuation of a short one.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Self

from embedders.training.examples import Examples
from embedders.training.history import History
from embedders.training.method import Schedule
from prompt_search.settings.trainings import ScheduleOptions

RATES = (1e-4, 3e-5, 3e-4)  # the likeliest is first, in case time runs out
_RUNGS = 3
_BATCH, _BATCH_OF_LONG_TEXTS = 32, 16
_LONG_EXAMPLE = 200  # tokens, over all its texts
_USUAL_STEPS, _MOST_EPOCHS = 80, 8
MOST_TOKENS = {"cpu": 200_000}
"""The longest trial reads at most this many tokens. Work is counted, so that a run repeats."""
_TOKENS_ELSEWHERE = 10_000_000
_STRETCH = 1.5  # of those tokens, for a further rung
_CLIMBING = 2.0  # points
_WARMUP = 0.1


@dataclass(frozen=True)
class Halving:
    """What is tried. A rate or a length that the user gave is not searched."""

    batch_size: int
    rates: tuple[float, ...]
    lengths: tuple[int, ...]
    has_scouts: bool = False
    """If true, two trials of the likeliest rate go first, and may settle the search."""

    @classmethod
    def for_examples(
        cls, examples: Examples, tokens: float, options: ScheduleOptions, device: str
    ) -> Self:
        """Size the search for some examples, each of which has this many `tokens`."""
        usual = _BATCH_OF_LONG_TEXTS if tokens > _LONG_EXAMPLE else _BATCH
        size = min(options.batch_size or usual, len(examples))
        rates = (options.learning_rate,) if options.learning_rate else RATES
        if options.epochs or options.max_steps:
            given = Schedule.for_examples(examples, size, None, options.epochs, options.max_steps)
            return cls(size, rates, (given.steps,))
        epoch = len(examples) // size
        wanted = max(epoch, min(_USUAL_STEPS, _MOST_EPOCHS * epoch))
        affordable = int(MOST_TOKENS.get(device, _TOKENS_ELSEWHERE) / (size * tokens))
        longest = max(min(wanted, affordable), 2**_RUNGS)
        lengths = [longest >> rung for rung in reversed(range(_RUNGS))]
        if 2 * longest <= _STRETCH * affordable:
            lengths.append(2 * longest)
        return cls(size, rates, tuple(lengths))

    @property
    def usual_length(self) -> int:
        """Give the steps of the last rung that is always trained."""
        return self.lengths[:_RUNGS][-1]

    @property
    def usual_steps(self) -> int:
        """Count the steps of all the trials, in a search that takes its usual course."""
        return sum(self.scouts) or self.lengths[0] + self.steps_after(0, 0)

    @property
    def scouts(self) -> tuple[int, ...]:
        """Give half the usual length and the whole, or nothing if the user has fixed the length."""
        return self.lengths[1:_RUNGS] if self.has_scouts else ()

    def carry_out(self, attempt: Callable[[float, int, int], History]) -> None:
        """Have each trial trained in turn, until the search is over or time has run out.

        `attempt` takes a rate, a length, and the number of steps that are expected after it.
        """
        scouts = []
        for number, steps in enumerate(self.scouts, start=1):
            scouts.append(attempt(self.rates[0], steps, sum(self.scouts[number:])))
            if not scouts[-1].is_over(steps):
                return
        if scouts and _is_settled(*scouts):
            return

        rates, bests = self.rates, list[float]()
        while self.goes_on(bests):
            rung, histories = len(bests), {}
            steps = self.lengths[rung]
            for number, rate in enumerate(rates[: self.survivors(rung)]):
                histories[rate] = attempt(rate, steps, self.steps_after(rung, number))
                if not histories[rate].is_over(steps):
                    return
            ranks = {rate: halving_rank(history) for rate, history in sorted(histories.items())}
            rates = tuple(sorted(ranks, key=ranks.__getitem__, reverse=True))
            bests.append(max(history.best.score for history in histories.values()))

    def goes_on(self, bests: Sequence[float]) -> bool:
        """Say whether a rung follows those whose best scores these are.

        The rung past the usual ones is only for a score that is still climbing.
        """
        if len(bests) == len(self.lengths):
            return False
        return len(bests) < _RUNGS or bests[-1] >= max(bests[:-1]) + _CLIMBING

    def schedule(self, rate: float, steps: int, seed: int) -> Schedule:
        """Give the schedule of one trial."""
        schedule = Schedule(self.batch_size, rate, steps, seed, keeps_last=True)
        return replace(schedule, warmup=int(_WARMUP * steps))

    def steps_after(self, rung: int, number: int) -> int:
        """Count the steps that follow a rung's trial."""
        rungs = range(rung, max(rung + 1, min(_RUNGS, len(self.lengths))))
        trials = [self.lengths[each] for each in rungs for _ in range(self.survivors(each))]
        return sum(trials[number + 1 :])

    def survivors(self, rung: int) -> int:
        """Count the rates that are trained at a rung, which is numbered from 0."""
        return math.ceil(len(self.rates) / (1 << rung))


def _is_settled(half: History, whole: History) -> bool:
    """Say whether a rate has gained and then levelled off, so that another would end much alike."""
    if half.diverged or whole.diverged:
        return False
    has_gained = whole.best.score >= whole.looks[0].score + _CLIMBING
    return has_gained and abs(whole.best.score - half.best.score) < _CLIMBING


def halving_rank(history: History) -> tuple[int, float]:
    """Rank a trial for the next rung.

    Among trials that have gained nothing yet, the best score only marks the one that moved least.
    So they go by their loss, since some tasks get worse before they are learned.
    """
    if history.diverged:
        return 0, 0.0
    if history.best.score > history.looks[0].score:
        return 2, history.best.score
    return 1, -fmean(history.losses[history.step // 2 :])
