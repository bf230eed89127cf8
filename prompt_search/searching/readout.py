"""A search's closing stage: how to read the best templates.

Other forms are first raced unwhitened, on few pairs. The best of them and the winner's own then get
one forward pass each, over dev and the corpus, and every further trial only rereads those.
"""

import logging
from collections.abc import Sequence

from embedders.backends import local
from embedders.recipe import Recipe
from generators.readouts import Readouts, form_of, searched_layers
from prompt_search.runs.study.trial import SCREENING, Outcome, Request
from prompt_search.searching.choice import Choice, readout_stage
from prompt_search.searching.contest import Contest, MayStart, Venue
from prompt_search.searching.forecast import OTHER_FORMS, OWN_FORM
from prompt_search.tasks.protocol import all_items

log = logging.getLogger("prompt_search")

_TEMPLATES = 3
_MOST_ITEMS = 2500  # on larger data, only the best read-out meets the rest


def choose_readout(venue: Venue, ranked: Sequence[Outcome]) -> None:
    """`ranked` has the first stage's candidates, from its winner down."""
    embedder, fitter, forecast = (
        local(venue.embedder, "The read-out search"),
        venue.scorer.fitter,
        venue.forecast,
    )
    own, others = forecast.take_job(OWN_FORM), forecast.take_job(OTHER_FORMS)
    contest = Contest(venue, readout_stage(venue.plan, ranked[0]))
    earlier, readout = Choice.stored(venue.study, contest.stage), venue.plan.recipe.readout
    if (earlier and earlier.whole) or ranked[0].request.recipe.readout != readout:
        return

    # Under a time limit the other forms give way first, and the closing scores last.
    closing = forecast.job_tokens()
    with_others = venue.clock.allows(closing + own + others)
    venue.cut_short |= not with_others
    if not venue.clock.allows(closing + own):
        log.info("The time limit leaves no room for the read-out search.")
        return

    def may_start(_: object) -> bool:
        return venue.clock.allows(closing)

    forecast.begin_job("Searching the read-out", own + others * with_others)
    recipes = [outcome.request.recipe for outcome in ranked if not outcome.error]
    leaders = [recipe for recipe in recipes if recipe.readout == readout][:_TEMPLATES]
    with embedder.remembering(searched_layers(embedder)):
        given = [leaders[0], *(_best_rival(venue, leaders, may_start) if with_others else [])]
        generator = Readouts.of_whitenings(embedder, given, fitter.fewest_texts if fitter else 0)
        for title, field in contest.rounds(generator):
            forecast.retitle(f"Searching the read-out. {title} of {generator.rounds + 1}")
            contest.wave(title, field, min(contest.race.size, _MOST_ITEMS), may_start)
        if (best := contest.race.leader()) is None:
            return
        recipe = contest.requests[best].recipe
        recipe = fitter.fit(recipe) if fitter and recipe.needs_fitting else recipe

    def may_finish(request: Request) -> bool:
        return venue.clock.allows(closing + forecast.tokens_for(request))

    if contest.wave("The best read-out", [best], contest.race.size, may_finish):
        Choice(best, recipe, whole=not venue.cut_short).store(venue.study, contest.stage)


def _best_rival(venue: Venue, leaders: Sequence[Recipe], may_start: MayStart) -> list[Recipe]:
    """The best recipe with another form than the winner's, if there is one."""
    embedder, dev, contest = (
        local(venue.embedder, "The read-out search"),
        venue.plan.dev,
        Contest(venue, SCREENING),
    )
    generator = Readouts.of_forms(embedder, leaders, dev.texts(all_items(dev)))
    for title, field in contest.rounds(generator):
        contest.hold_race(title, field, may_start, final=False)
    recipes = (trial.candidate.recipe for trial in contest.trials())
    return [recipe for recipe in recipes if form_of(recipe) != form_of(leaders[0])][:1]
