"""Who has won, going by all the stages of a study."""

from dataclasses import dataclass, field, replace

import numpy as np

from embedders.recipe import Recipe
from prompt_search.runs.final_scores import FinalScore
from prompt_search.runs.study.standings import Standings
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import Outcome
from prompt_search.searching.choice import Choice, readout_stage
from prompt_search.searching.plan import Plan
from prompt_search.searching.race import Rules
from prompt_search.tasks.protocol import Outputs, all_items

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
    finalists: dict[Outcome, Outputs] = field(default_factory=dict)
    """If the race had a smaller pool, the outputs of those that met the whole, best first."""

    def jobs(self, plan: Plan) -> list[FinalScore]:
        plain = plan.test_jobs("the winning words alone", self.words.request.recipe)
        return plan.winner_jobs(self.recipe) + plain * (self.outcome is not self.words)


def find_verdict(plan: Plan, study: Study, standings: Standings) -> Verdict | None:
    if (raced := _of_the_race(plan, study, standings)) is None or plan.track is plan.dev:
        return raced
    jobs = _finalists(plan, raced, standings)
    met = {o: outputs for o, job in jobs.items() if (outputs := job.stored(study)) is not None}
    items = all_items(plan.dev)
    ranked = sorted(met, key=lambda o: -plan.dev.metric(items, met[o], np.ones((1, len(items))))[0])
    if not ranked:
        return None
    words = next((o for o in ranked if o.request.stage == raced.words.request.stage), raced.words)
    best, finalists = ranked[0], {outcome: met[outcome] for outcome in ranked}
    return replace(raced, words=words, outcome=best, recipe=jobs[best].recipe, finalists=finalists)


def finalist_jobs(plan: Plan, study: Study, standings: Standings) -> list[FinalScore]:
    """The race's best, on all of dev with its whole pool."""
    raced = None if plan.track is plan.dev else _of_the_race(plan, study, standings)
    return list(_finalists(plan, raced, standings).values()) if raced else []


def _finalists(plan: Plan, raced: Verdict, standings: Standings) -> dict[Outcome, FinalScore]:
    leaders = [outcome for outcome in standings.ranked() if not outcome.error]
    recipes = {raced.outcome: raced.recipe} | {
        outcome: outcome.request.recipe for outcome in leaders
    }
    numbered = enumerate(list(recipes)[: Rules.finalists], start=1)
    return {outcome: plan.finalist_job(n, recipes[outcome]) for n, outcome in numbered}


def _of_the_race(plan: Plan, study: Study, standings: Standings) -> Verdict | None:
    if (words := standings.winner()) is None:
        return None
    stage = readout_stage(plan, words)
    if not plan.readout_search or (choice := Choice.stored(study, stage)) is None:
        return Verdict(words, words, words.request.recipe, None)
    readouts = Standings(study, plan.track.data.items, stage)
    readouts.update()
    best = readouts.best[choice.key]
    if best.error or best.score < words.score + _LEAST_GAIN:
        return Verdict(words, words, words.request.recipe, readouts)
    return Verdict(words, best, choice.recipe, readouts)
