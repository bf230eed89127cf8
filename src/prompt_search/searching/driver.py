"""Drives a search: the words, then the read-out, then the test and the baselines."""

from collections.abc import Callable, Sequence

from prompt_search.scoring import Scorer
from prompt_search.searching.clock import Clock
from prompt_search.searching.closing import Job
from prompt_search.searching.contest import Venue
from prompt_search.searching.forecast import Forecast
from prompt_search.searching.plan import Plan
from prompt_search.searching.readout import choose_readout
from prompt_search.searching.reporter import Reporter
from prompt_search.searching.standings import Standings
from prompt_search.searching.study import Study
from prompt_search.searching.verdict import find_verdict
from prompt_search.searching.words import choose_words
from reports.record import Record, Status


def drive(
    plan: Plan, scorer: Scorer, study: Study, clock: Clock, show: Callable[[Status], None] | None
) -> Record:
    """Whatever ends it, the report so far is written."""
    standings = Standings(study, plan.dev.data.items)
    reporter = Reporter(plan, scorer.embedder, study, standings, clock)
    forecast = Forecast(plan, scorer, study, standings, clock, show)
    venue = Venue(plan, scorer, study, clock, forecast, reporter.checkpoint)
    try:
        reporter.write("running")
        study.start_clock()
        choose_words(venue)
        if plan.readout_search and standings.winner():
            choose_readout(venue, standings.ranked())
        if verdict := find_verdict(plan, study, standings):
            with scorer.embedder.remembering():  # a whitening and its plain template share a pass
                _score(venue, verdict.jobs(plan))
            _score(venue, plan.baseline_jobs())
    except BaseException:
        reporter.write("interrupted")
        raise
    return reporter.write("out of time" if venue.cut_short else "finished")


def _score(venue: Venue, jobs: Sequence[Job]) -> None:
    for job in jobs:
        if job.stored(venue.study) is not None:
            continue
        tokens = venue.scorer.tokens_for(job.recipe, job.task)
        if tokens and not venue.clock.allows(tokens):
            venue.cut_short = True
            continue
        venue.forecast.begin_job(job.title, tokens)
        job.score(venue.scorer, venue.study)
        venue.checkpoint()
