"""A search's first stage: the generator's rounds, the final race, and the finalists."""

import math

from embedders.errors import ScoreError
from embedders.precision import EXACT
from prompt_search.runs.study.trial import WORDS, Request
from prompt_search.searching.contest import Contest, Venue


def choose_words(venue: Venue) -> None:
    plan, clock, forecast = venue.plan, venue.clock, venue.forecast
    contest = Contest(venue)

    def hold(title: str, field: list[str], *, final: bool) -> None:
        def may_start(request: Request) -> bool:
            tokens = forecast.tokens_for(request)
            return clock.allows_racing(tokens, forecast.closing_tokens(), final=final)

        if plan.budget.exhaustive:
            contest.wave(title, field, contest.race.size, may_start)
        else:
            contest.hold_race(title, field, may_start, final=final)

    def may_finish(request: Request) -> bool:
        return clock.allows(forecast.tokens_for(request), for_winner=True)

    if plan.given:
        for title, field in contest.rounds(plan.given):
            hold(title, field, final=False)
    room = len(contest.requests) + (plan.budget.max_candidates or math.inf)  # baselines are free
    for generator in plan.generators:
        for title, field in contest.rounds(generator, room):
            hold(title, field, final=False)
    forecast.end_rounds()
    hold("Final race", _final_field(contest), final=True)
    for finalists in contest.race.confirmations():
        contest.wave("Finalists", finalists, contest.race.size, may_finish, EXACT)
    if contest.failed and contest.race.leader() is None:
        raise ScoreError(f"No candidate has a score. {next(iter(contest.failed.values()))}")


def _final_field(contest: Contest) -> list[str]:
    """Every candidate that has been scored, but only the best of the variations.

    Those of an earlier command on this folder stay in the running.
    """
    scored = [outcome.request for outcome in contest.venue.study.outcomes(WORDS)]
    for request in scored:
        contest.requests.setdefault(request.key, request)
    variations = [key for key in contest.race.ranked() if contest.requests[key].parent]
    out = {*variations[contest.race.rules.variations :], *contest.failed}
    return [key for key in dict.fromkeys(request.key for request in scored) if key not in out]
