"""Who has won, going by both stages of a study."""

from dataclasses import dataclass

from embedders.recipe import Recipe
from prompt_search.searching.choice import Choice, readout_stage
from prompt_search.searching.closing import Job
from prompt_search.searching.plan import Plan
from prompt_search.searching.standings import Standings
from prompt_search.searching.study import Outcome, Study

_LEAST_GAIN = 0.01  # below this, a read-out only differs by rounding


@dataclass(frozen=True)
class Verdict:
    words: Outcome
    """The first stage's winner."""
    outcome: Outcome
    """The same, unless a read-out beat it."""
    recipe: Recipe
    """`outcome`'s, fitted."""
    readouts: Standings | None
    """None until the read-out search has ended."""

    def jobs(self, plan: Plan) -> list[Job]:
        plain = plan.test_jobs("the winning words alone", self.words.request.recipe)
        return plan.winner_jobs(self.recipe) + plain * (self.outcome is not self.words)


def find_verdict(plan: Plan, study: Study, standings: Standings) -> Verdict | None:
    if (words := standings.winner()) is None:
        return None
    stage = readout_stage(plan, words)
    if not plan.readout_search or (choice := Choice.stored(study, stage)) is None:
        return Verdict(words, words, words.request.recipe, None)
    readouts = Standings(study, plan.dev.data.items, stage)
    readouts.update()
    best = readouts.best[choice.key]
    if best.error or best.score < words.score + _LEAST_GAIN:
        return Verdict(words, words, words.request.recipe, readouts)
    return Verdict(words, best, choice.recipe, readouts)
