"""The time limit: how much may go to racing, and how much is kept back for the closing scores."""

import math
import time
from collections.abc import Callable, Sequence

_SAFETY = 1.1
_WRAP_UP = 2.0  # seconds, to close the study and exit
_GRACE = 5.0  # seconds past the limit that having a winner at all is worth
_CLOSING_SHARE = 0.6
_FINAL_RACE_SHARE = 0.2
_PROPOSING_SHARE = 0.3


class Clock:
    def __init__(self, started: float, limit: float | None, pace: Callable[[float], float]) -> None:
        """`pace` turns tokens into seconds."""
        self.started = started
        self._limit = math.inf if limit is None else limit
        self._pace = pace
        self.reporting = 0.0
        """The seconds that the last report is expected to take."""

    @property
    def elapsed(self) -> float:
        return time.perf_counter() - self.started

    @property
    def left(self) -> float:
        return self._limit - self.elapsed - self.reporting

    def share(self, part: float) -> "Clock":
        """A clock for a piece of work that may take this part of the time that is left."""
        if self._limit == math.inf:
            return self
        return Clock(time.perf_counter(), part * self.left, self._pace)

    def seconds_for(self, tokens: float) -> float:
        return _SAFETY * self._pace(tokens)

    def allows(self, tokens: float, *, for_winner: bool = False) -> bool:
        return self.seconds_for(tokens) <= self.left + (_GRACE if for_winner else -_WRAP_UP)

    def allows_proposing(self) -> bool:
        """Whether a generator's slow work may go on, and still leave time to score its result."""
        return self.elapsed <= _PROPOSING_SHARE * self._limit

    def allows_racing(self, tokens: float, closing: Sequence[float], *, final: bool) -> bool:
        """Whether a trial leaves time for the winner, and for a fair share of what follows it.

        `closing` has the tokens of scoring the leader in full, and then those of each later job.
        """
        if self._limit == math.inf:
            return True
        kept = 0.0
        if self.allows(closing[0], for_winner=True):
            kept = closing[0]
            for job in closing[1:]:
                if self.seconds_for(kept + job) > _CLOSING_SHARE * self._limit:
                    break
                kept += job
        spare = self.left - _WRAP_UP - self.seconds_for(kept + tokens)
        return spare >= (0 if final else _FINAL_RACE_SHARE * (self._limit - self.seconds_for(kept)))
