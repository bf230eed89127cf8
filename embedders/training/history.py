"""What has happened in one training so far."""

from dataclasses import dataclass, field
from typing import NamedTuple

_EARLY_LOOKS = (5, 10, 20, 40, 80)  # most of the gain comes at once
_LOOK_EVERY = 125


class StepScore(NamedTuple):
    """The model's evaluation on dev after a step."""

    step: int
    score: float
    low: float
    high: float
    alignment: float
    uniformity: float


@dataclass
class History:
    """The progress of one training.

    Args:
        losses: The loss of each step.
        looks: The evaluations on dev.
        seconds: The time that the steps took, without the evaluations.
        diverged: Whether the next step's loss, or this step's vectors, were not finite.
        keeps_last: Whether the last evaluation counts as the best.
    """

    losses: list[float] = field(default_factory=list)
    looks: list[StepScore] = field(default_factory=list)
    seconds: float = 0.0
    diverged: bool = False
    keeps_last: bool = False

    @property
    def step(self) -> int:
        return len(self.losses)

    @property
    def best(self) -> StepScore:
        if self.keeps_last:
            return self.looks[-1]
        return max(self.looks, key=lambda look: look.score)

    @property
    def has_looked(self) -> bool:
        """Tell whether the model has been evaluated at the present step."""
        return bool(self.looks) and self.looks[-1].step == self.step

    def is_over(self, steps: int) -> bool:
        return self.diverged or (self.step >= steps and self.has_looked)


def look_is_due(step: int) -> bool:
    return step in _EARLY_LOOKS or step % _LOOK_EVERY == 0
