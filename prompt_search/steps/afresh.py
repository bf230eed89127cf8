"""The step that is a loop of its own."""

from collections.abc import Sequence
from dataclasses import dataclass

from prompt_search.improving.context import RunContext
from prompt_search.improving.history import History
from prompt_search.improving.improve import Step, improve
from prompt_search.scoring.system import System


@dataclass(frozen=True)
class Afresh(Step):
    """Proposes the end of some steps, of which the first need not beat the best so far.

    So new weights get their own linear map before they meet a system that has one.
    """

    steps: Sequence[Step]

    def estimate(self, best: System, run: RunContext) -> float:
        return sum(step.estimate(best, run) for step in self.steps)

    def fits(self, best: System, run: RunContext) -> float:
        return sum(step.fits(best, run) for step in self.steps)

    def propose(self, best: System, run: RunContext) -> list[System]:
        end = improve(History(best), self.steps, run).best
        return [end.system] if end else []

    def usually_gains(self, run: RunContext) -> bool:
        return self.steps[0].usually_gains(run)
