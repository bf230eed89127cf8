"""Counting the tokens that are embedded, and learning from them how long further ones take."""

from embedders.precision import EXACT, Precision

_GAIN_OF_A_REDUCED_PRECISION = 2  # about that of int8 with AVX2; newer processors gain more


class Meter:
    """One command's count. All estimates of time are in the tokens of its first base."""

    def __init__(self) -> None:
        self.tokens, self.seconds = 0, 0.0
        self.precision: Precision = EXACT
        """The last batch ran in this."""
        self._base: str | None = None
        self._paces: dict[Precision, tuple[int, float]] = {}  # tokens, and the seconds they took
        self._exact: dict[str, tuple[int, float]] = {}  # the same in float32, for every base

    def tokens_a_second(self, base: str) -> float | None:
        """Give a base's speed in float32, if it has embedded anything in that."""
        tokens, seconds = self._exact.get(base, (0, 0.0))
        return tokens / seconds if tokens and seconds else None

    def count(self, base: str, precision: Precision, tokens: int, seconds: float) -> None:
        """Add a batch."""
        self.tokens += tokens
        self.seconds += seconds
        self.precision = precision
        if precision == EXACT:
            done, spent = self._exact.get(base, (0, 0.0))
            self._exact[base] = done + tokens, spent + seconds
        self._base = self._base or base
        if base == self._base:
            done, spent = self._paces.get(precision, (0, 0.0))
            self._paces[precision] = done + tokens, spent + seconds

    def seconds_for(self, tokens: float, precision: Precision = EXACT) -> float:
        """Estimate the time of some tokens, going by another precision if this one is untried."""
        if not self._paces:
            return 0
        timed = precision if precision in self._paces else next(iter(self._paces))
        done, seconds = self._paces[timed]
        if precision == EXACT and timed != EXACT:
            seconds *= _GAIN_OF_A_REDUCED_PRECISION
        return tokens * seconds / done
