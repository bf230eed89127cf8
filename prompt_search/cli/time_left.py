"""Putting the time left into words that claim no more than is known."""

import time

from reports import wording

_PATIENCE = 90  # seconds
_LEAST_FALL = 0.5  # of the time that has passed


class TimeLeft:
    """An estimate that has stopped falling is wrong, so it is then given as unsure."""

    def __init__(self) -> None:
        self._marked_at, self._marked = 0.0, float("inf")

    def __call__(self, seconds: float) -> str:
        """Give the words for the newest estimate."""
        now = time.monotonic()
        passed = now - self._marked_at
        if self._marked - seconds >= _LEAST_FALL * min(passed, _PATIENCE):
            self._marked_at, self._marked = now, seconds
        elif passed > _PATIENCE:
            self._marked = max(self._marked, seconds)
            return f"longer than expected, perhaps {wording.duration(seconds)} more"
        return f"about {wording.duration(seconds)} left in all"
