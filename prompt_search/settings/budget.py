"""What a search may spend."""

import math
import re
from dataclasses import dataclass

from embedders.errors import SettingError

_UNITS = {"": 1, "s": 1, "m": 60, "h": 3600}


@dataclass(frozen=True)
class Budget:
    max_candidates: int | None = None
    seconds: float | None = None
    """For the whole command."""
    exhaustive: bool = False

    def __post_init__(self) -> None:
        if self.max_candidates is not None and self.max_candidates < 1:
            raise SettingError(f"--max-candidates {self.max_candidates} must be at least 1.")


def parse_duration(limit: str | float | None) -> float | None:
    """Seconds, from a number of them or from a string such as 90s, 20m or 2h."""
    if limit is None:
        return None
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([smh]?)", str(limit).strip().lower())
    seconds = float(match[1]) * _UNITS[match[2]] if match else 0
    if not 0 < seconds < math.inf:
        raise SettingError(f"The time limit {limit!r} is not a duration. Write 90s, 20m or 2h.")
    return seconds
