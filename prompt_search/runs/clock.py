"""A limit of time or tokens: how much may go to racing, and how much to the closing scores."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

_SAFETY = 1.1
_WRAP_UP = 2.0  # seconds, to close the study and exit
_GRACE = 5.0  # seconds past the limit that having a winner at all is worth
_CLOSING_SHARE = 0.6
_FINAL_RACE_SHARE = 0.2
_PROPOSING_SHARE = 0.3


@dataclass
class Clock:
    """The time of a command, or of a part of one."""

    started: float
    limit: float | None
    pace: Callable[[float], float]
    """This turns tokens into seconds."""
    whole: "Clock | None" = None
    """This is the clock that it has a share of."""
    reporting: float = 0.0
    """The last report is expected to take these many seconds."""
    cut_short: bool = False
    """Whether the time limit has left anything undone."""
    now: Callable[[], float] = lambda: time.perf_counter()
    tokens: "Clock | None" = None
    """A budget of paid tokens is a second clock, which they move. Both must allow some work."""

    @property
    def is_limited(self) -> bool:
        """Say whether there is a limit of either kind."""
        return self.limit is not None or self.tokens is not None

    def note_cut(self) -> None:
        """Remember that the time limit has left something undone, in the whole command too."""
        self.cut_short = True
        if self.whole:
            self.whole.note_cut()

    @property
    def elapsed(self) -> float:
        return self.now() - self.started

    @property
    def left(self) -> float:
        if self.limit is None:
            return math.inf
        return self.limit - self.elapsed - self.reporting

    def share(self, part: float) -> "Clock":
        """Give a clock for a piece of work that may take this part of the time that is left."""
        if not self.is_limited:
            return self
        limit = None if self.limit is None else part * self.left
        tokens = self.tokens.share(part) if self.tokens else None
        return Clock(self.now(), limit, self.pace, self, now=self.now, tokens=tokens)

    def seconds_for(self, tokens: float) -> float:
        return _SAFETY * self.pace(tokens)

    def allows(self, tokens: float, *, for_winner: bool = False) -> bool:
        if self.tokens and not self.tokens.allows(tokens, for_winner=for_winner):
            return False
        return self.seconds_for(tokens) <= self.left + (_GRACE if for_winner else -_WRAP_UP)

    def allows_proposing(self) -> bool:
        """Whether a generator's slow work may go on, and still leave time to score its result."""
        return self.limit is None or self.elapsed <= _PROPOSING_SHARE * self.limit

    def allows_racing(self, tokens: float, closing: Sequence[float], *, final: bool) -> bool:
        """Whether a trial leaves time for the winner, and for a fair share of what follows it.

        `closing` has the tokens of scoring the leader in full, and then those of each later job.
        """
        if self.tokens and not self.tokens.allows_racing(tokens, closing, final=final):
            return False
        if self.limit is None:
            return True
        kept = 0.0
        if self.allows(closing[0], for_winner=True):
            kept = closing[0]
            for job in closing[1:]:
                if self.seconds_for(kept + job) > _CLOSING_SHARE * self.limit:
                    break
                kept += job
        spare = self.left - _WRAP_UP - self.seconds_for(kept + tokens)
        return spare >= (0 if final else _FINAL_RACE_SHARE * (self.limit - self.seconds_for(kept)))
