"""The one loop: try each step on the best system so far, and keep what gains on dev."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from prompt_search.improving.choose import choose
from prompt_search.improving.context import RunContext
from prompt_search.improving.history import Choice, History
from prompt_search.runs.progress import Job
from prompt_search.scoring.system import System


class Step(ABC):
    """One way to look for a better system. It may race or train inside, but it never chooses."""

    title = "Trying other systems"
    """The progress shows this while it runs."""
    rescores_the_best = False
    """If true, its proposals include the best so far, in a form that compares with the others."""

    @abstractmethod
    def estimate(self, best: System, run: RunContext) -> float:
        """Estimate its work in tokens, for the time limit and for the time left."""

    def fits(self, best: System, run: RunContext) -> float:
        """Estimate how many maps or predictors it fits, for the time left."""
        return 0

    def job(self, best: System, run: RunContext) -> Job:
        return Job(self.title, self.estimate(best, run), self.fits(best, run))

    @abstractmethod
    def propose(self, best: System, run: RunContext) -> list[System]:
        """Give a few systems to score on dev, or none if the step does not apply.

        A resumed run calls this again, so slow work belongs in the study or in checkpoints.
        """

    def usually_gains(self, run: RunContext) -> bool:
        """Say whether its first proposal is the best on most data of this kind."""
        return False


def improve(
    history: History,
    steps: Sequence[Step],
    run: RunContext,
    tell: Callable[[History], None] = lambda history: None,
) -> History:
    """Carry a history through some steps. `tell` hears of it after each."""
    jobs = [step.job(history.system, run) for step in steps]
    run.progress.plan(*jobs)
    with run.passes:
        for number, step in enumerate(steps):
            run.budget.later_steps = sum(job.tokens for job in jobs[number + 1 :])
            run.progress.begin(step.title)
            began = time.perf_counter()
            scored = [run.score(system) for system in step.propose(history.system, run)]
            finalists = [each for each in scored if each is not None]
            usual = scored[0] if scored and step.usually_gains(run) else None
            present = None if finalists and step.rescores_the_best else history.best
            chosen = choose(present, finalists, usual)
            if chosen is None:  # time ran out before anything had a score
                break
            history = history.add(Choice(finalists, chosen, time.perf_counter() - began))
            tell(history)
    return history
