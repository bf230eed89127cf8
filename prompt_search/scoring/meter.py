"""Counting the tokens that are embedded, and learning from them how long further ones take."""

from embedders.precision import EXACT, Precision


class Meter:
    """One command's count. Only its first base is timed, as all estimates are in its tokens."""

    def __init__(self) -> None:
        self.tokens = 0
        self._base: str | None = None
        self._paces: dict[Precision, tuple[int, float]] = {}  # tokens, and the seconds they took

    def count(self, base: str, precision: Precision, tokens: int, seconds: float) -> None:
        """Add a batch."""
        self.tokens += tokens
        self._base = self._base or base
        if base == self._base:
            done, spent = self._paces.get(precision, (0, 0.0))
            self._paces[precision] = done + tokens, spent + seconds

    def seconds_for(self, tokens: float, precision: Precision = EXACT) -> float:
        """Estimate the time of some tokens, going by another precision if this one is untried."""
        done, seconds = self._paces.get(precision) or next(iter(self._paces.values()), (1, 0.0))
        return tokens * seconds / done
