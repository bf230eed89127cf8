"""The step that searches how a language model's best template is read.

Other forms are first raced unwhitened, on few items. The template's own form, and any that is
clearly better, then get one pass over dev and the corpus, and every further trial rereads that.
"""

import logging
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from embedders.backends import local
from embedders.exporting.formats import loses_a_format
from embedders.precision import EXACT
from embedders.recipe import Recipe, digest
from generators.readouts import Readouts, form_of, searched_layers
from prompt_search.improving.contest import Contest, Racing
from prompt_search.improving.context import RunContext
from prompt_search.improving.improve import Step
from prompt_search.runs.study.trial import SCREENING
from prompt_search.scoring.system import System
from prompt_search.tasks.protocol import all_items

log = logging.getLogger("prompt_search")

_USUAL_ROUNDS = 7  # each counts as a fit
MOST_ITEMS = 2500  # on larger data, only the best read-outs meet the rest
_SCREENED_ITEMS, _SCREENED_FORMS = 625, 2.5  # in a usual screening, as if in float32


@dataclass(frozen=True)
class Readout(Step):
    title = "Searching the read-out"

    racing: Racing

    def estimate(self, best: System, run: RunContext) -> float:
        return sum(self._tokens(run))

    def fits(self, best: System, run: RunContext) -> float:
        return _USUAL_ROUNDS

    def propose(self, best: System, run: RunContext) -> list[System]:
        if best.recipe.readout != self.racing.recipe.readout:  # a plug-in has chosen another
            return []
        # Other words or another corpus start the search afresh.
        texts = run.corpus and [run.corpus.texts, run.corpus.about.cross_fitted]
        name = f"read-out {digest([best.recipe.to_json(), texts])}"
        screening = Contest(self.racing, run, SCREENING)
        contest = Contest(replace(self.racing, precision=EXACT), run, name)
        with run.study.lock(name):  # its trials reread states that only one worker has
            found = run.study.note(name)
            if not (found and found["is_whole"]):
                found = self._search(best.recipe, screening, contest, run) or found
        if found is None:
            return []
        run.journal.readouts = [contest.leaderboard, screening.leaderboard]
        return [contest.finalist(contest.leaderboard.standings.best[key]) for key in found["keys"]]

    def _search(
        self, words: Recipe, screening: Contest, contest: Contest, run: RunContext
    ) -> dict[str, Any] | None:
        """Note the best read-out, and the best that keeps every export format."""
        own, others = self._tokens(run)
        tries_other_forms = run.budget.allows_extra(
            own + others
        )  # under a limit, they give way first
        if not tries_other_forms:
            run.budget.note_cut()
        if not run.budget.allows_extra(own):
            log.info("The time limit leaves no room for the read-out search.")
            return None
        embedder = local(run.embedder(words), "The read-out search")
        run.keep_passes(words, searched_layers(embedder))
        run.progress.tell()
        forms = [words]
        if tries_other_forms:
            forms += _better_form(words, screening, run)
        generator = Readouts.of_whitenings(embedder, forms, contest.fewest_texts)
        if words.readout == "mask":
            generator = generator.weighing_words()
        items = min(contest.race.size, MOST_ITEMS)
        for title, keys in contest.rounds(generator):
            run.progress.tell(f"{self.title}. {title} of {generator.rounds + 1}")
            with run.progress.fitting():
                contest.run_trials(title, keys, items, lambda request: run.budget.allows_extra(0))
        ranked = contest.race.ranked()
        exact = [key for key in ranked if not loses_a_format(contest.requests[key].recipe, words)]
        keys = list(dict.fromkeys([*ranked[:1], *exact[:1]]))
        found = {"keys": keys, "is_whole": not run.budget.is_cut}
        run.study.set_note(contest.stage, found)
        return found

    def _tokens(self, run: RunContext) -> tuple[float, float]:
        """Estimate the work on the template's own form, and on the others."""
        recipe, corpus, (item, pool) = self.racing.recipe, run.corpus, self.racing.tokens(run)
        task, own = self.racing.task(run), 0
        if corpus and (task is not run.dev or not corpus.about.cross_fitted):
            own = run.embedder(recipe).count_tokens(recipe, corpus.texts)
        screened = min(_SCREENED_ITEMS, _SCREENED_FORMS * task.data.items)
        return own, screened * item + _SCREENED_FORMS * pool


def _better_form(words: Recipe, screening: Contest, run: RunContext) -> list[Recipe]:
    """Give the best recipe with another form than the template's own, if it is clearly ahead."""
    embedder = local(run.embedder(words), "The read-out search")
    generator = Readouts.of_forms(embedder, words, run.dev.texts(all_items(run.dev)))
    race = partial(
        screening.hold_race, may_start=lambda request: run.budget.allows_extra(0), final=False
    )
    for title, keys in screening.rounds(generator):
        race(title, keys)
    tried = [trial.candidate.recipe for trial in screening.trials()]
    own = [recipe for recipe in tried if form_of(recipe) == form_of(words)][:1]
    other = [recipe for recipe in tried if form_of(recipe) != form_of(words)][:1]
    if own and other:
        ahead, behind = screening.key_of(other[0]), screening.key_of(own[0])
        if ahead == screening.race.leader():  # the own form may have been thinned out, still tied
            race("The best form", [behind])
        if not screening.race.is_clearly_ahead(ahead, behind, screening.race.rules.margin):
            return []
    return other
