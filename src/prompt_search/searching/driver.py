"""Drives a search: the choice on dev, and then the test and the baselines."""

from collections.abc import Callable

from prompt_search.scoring import Scorer
from prompt_search.searching.choosing import choose, score_jobs
from prompt_search.searching.clock import Clock
from prompt_search.searching.contest import Venue
from prompt_search.searching.folds import cross_validate
from prompt_search.searching.plan import Plan
from prompt_search.searching.reporter import Reporter
from prompt_search.searching.study import Study
from reports.record import Record, Status

_BEFORE_THE_FOLDS = 0.4  # of a time limit


def drive(
    plan: Plan, scorer: Scorer, study: Study, clock: Clock, show: Callable[[Status], None] | None
) -> Record:
    """Whatever ends it, the report so far is written."""
    scorer.keeps_all = bool(plan.folds)
    first = clock.share(_BEFORE_THE_FOLDS) if plan.folds else clock
    venue = Venue.open(plan, scorer, study, first, show)
    reporter = Reporter(plan, scorer.embedder, study, venue.standings, clock)
    venue.checkpoint = reporter.checkpoint
    try:
        reporter.write("running")
        verdict = choose(venue)
        venue.clock = clock
        if verdict:
            with scorer.embedder.remembering():  # a whitening and its plain template share a pass
                score_jobs(venue, verdict.jobs(plan))
            score_jobs(venue, plan.baseline_jobs())
            cross_validate(venue, show)
    except BaseException:
        reporter.write("interrupted")
        raise
    return reporter.write("out of time" if venue.cut_short else "finished")
