"""Drives a search: the choice on dev, and then the test and the baselines."""

from collections.abc import Callable

from prompt_search.runs.clock import Clock
from prompt_search.runs.study.study import Study
from prompt_search.scoring.scorer import Scorer
from prompt_search.searching.choosing import choose, score_jobs
from prompt_search.searching.contest import Venue
from prompt_search.searching.folds import cross_validate
from prompt_search.searching.plan import Plan
from prompt_search.searching.reporter import Reporter
from reports.record import Record, Status

_BEFORE_THE_FOLDS = 0.4  # of a time limit

Show = Callable[[Status], None] | None


def drive(plan: Plan, scorer: Scorer, study: Study, clock: Clock, show: Show) -> Record:
    """Whatever ends it, the report so far is written."""
    venue = open_venue(plan, scorer, study, clock, show)
    reporter = Reporter(plan, venue.embedder, study, venue.standings, clock)
    venue.checkpoint = reporter.checkpoint
    try:
        reporter.write("running")
        work(venue, clock, show)
    except BaseException:
        reporter.write("interrupted")
        raise
    return reporter.write("out of time" if venue.cut_short else "finished")


def open_venue(plan: Plan, scorer: Scorer, study: Study, clock: Clock, show: Show) -> Venue:
    scorer.fit_on(plan.corpus, plan.track)
    if plan.budget.seconds:
        scorer.find_pace(plan.recipe, plan.dev)
    scorer.keeps_all = bool(plan.folds)
    first = clock.share(_BEFORE_THE_FOLDS) if plan.folds else clock
    return Venue.open(plan, scorer, study, first, show)


def work(venue: Venue, clock: Clock, show: Show) -> None:
    verdict, venue.clock = choose(venue), clock
    if verdict:
        with venue.embedder.remembering():  # a whitening and its plain template share a pass
            score_jobs(venue, verdict.jobs(venue.plan))
        score_jobs(venue, venue.plan.baseline_jobs())
        cross_validate(venue, show)
