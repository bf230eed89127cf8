"""The choice of a winner on dev: the words, the read-out, and the whole pool."""

from collections.abc import Sequence

from prompt_search.runs.final_scores import FinalScore
from prompt_search.searching.contest import Venue
from prompt_search.searching.readout import choose_readout
from prompt_search.searching.verdict import Verdict, finalist_jobs, find_verdict
from prompt_search.searching.words import choose_words


def choose(venue: Venue) -> Verdict | None:
    """None if time ran out before anything was scored in full."""
    plan, study, standings = venue.plan, venue.study, venue.standings
    study.start_clock()
    choose_words(venue)
    if plan.readout_search and standings.winner():
        with study.lock("read-out"):  # its trials reread states that only one worker has
            choose_readout(venue, standings.ranked())
    finalists = finalist_jobs(plan, study, standings)
    with venue.embedder.remembering():  # a whitening and its plain template share a pass
        score_jobs(venue, finalists[:1], for_winner=True)
        score_jobs(venue, finalists[1:])
    return find_verdict(plan, study, standings)


def score_jobs(venue: Venue, jobs: Sequence[FinalScore], *, for_winner: bool = False) -> None:
    for job in venue.study.claim_each({job.note: job for job in jobs}):
        if job.stored(venue.study) is not None:
            continue
        tokens = venue.scorer.tokens_for(job.recipe, job.task)
        if tokens and not venue.clock.allows(tokens, for_winner=for_winner):
            venue.cut_short = True
            continue
        venue.forecast.begin_job(job.title, tokens)
        job.score(venue.scorer, venue.study)
        venue.checkpoint()
