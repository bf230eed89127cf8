"""The step that races a generator's templates."""

import logging
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from operator import length_hint
from typing import Any

from embedders.errors import ScoreError
from embedders.precision import EXACT
from embedders.recipe import Recipe
from generators.protocol import Generator
from generators.sides import Given, Sides
from prompt_search.improving.contest import Contest, Racing
from prompt_search.improving.context import RunContext
from prompt_search.improving.improve import Step
from prompt_search.improving.race import Rules
from prompt_search.runs.study.trial import WORDS, Request
from prompt_search.scoring.system import System
from prompt_search.tasks.protocol import all_items
from reports import wording

log = logging.getLogger("prompt_search")

_USUAL_CANDIDATES = 20  # of a generator that gives no hint
_USUAL_ITEMS = 120  # that a candidate sees
_SHARE_OF_THE_FINAL_RACE = 0.2  # of a limit
_WORTH_A_RACE = 1.0  # points; a linear map makes up for most of a smaller gain
_LARGE_POOL = 20_000  # texts; a pass over more is worth it only for the leader
_LONG_DOCUMENT = 100  # tokens, on average


@dataclass(frozen=True)
class Templates(Step):
    title = "Trying prompts"

    generator: Generator
    racing: Racing
    max_candidates: int | None = None
    own_prompts: Sequence[Recipe] = ()
    """An embedder's own prompts race too, so that a prefix is compared with them from the start."""
    both_sides: bool = False
    """Whether the documents get a template of their own."""
    layers: Sequence[int] = ()
    """Later steps reread these, so the finalists' passes keep them."""
    scouts: int | None = None
    """So many candidates race first, and the rest only if one of them clearly gains."""

    def estimate(self, best: System, run: RunContext) -> float:
        task, (item, pool) = self.racing.task(run), self.racing.tokens(run)
        items = task.data.items
        if not self.racing.is_exhaustive:
            items = min(items, max(_USUAL_ITEMS, 2 * task.first_rung))
        finalist = run.evaluator.tokens_of(self.racing.recipe, run.dev.requests(all_items(run.dev)))
        return self._candidates * (items * item + pool) + finalist

    @property
    def _candidates(self) -> int:
        hint = self.scouts or length_hint(self.generator) or _USUAL_CANDIDATES
        return min(hint, self.max_candidates or hint)

    def propose(self, best: System, run: RunContext) -> list[System]:
        contest = Contest(self.racing, run, WORDS)
        run.journal.race = contest.leaderboard
        run.progress.leader = lambda: _leader(contest)
        run.study.start_clock()

        if self.own_prompts:
            self._race_rounds(contest, run, Given(self.own_prompts), math.inf)
        own = list(contest.requests)
        finalists = []
        if self.scouts and self._scouts_lose(contest, run, own):
            log.info("None of the first prefixes clearly gains, so no others are tried.")
            finalists = self._own_finalists(contest, run, own)
        run.journal.race_ended_early = bool(finalists) and not run.budget.is_cut
        finalists = finalists or self._best_of_all(contest, run, len(own))
        run.progress.leader = dict  # later steps start from the winner, who need not be the leader
        return finalists

    def _scouts_lose(self, contest: Contest, run: RunContext, own: list[str]) -> bool:
        """Race the first few candidates, and say whether none clearly beats the own prompts."""
        self._race_rounds(contest, run, self.generator, len(own) + self._candidates)
        race = contest.race
        has_others = contest.leaderboard.standings.best.keys() - contest.requests.keys()
        if has_others or not race.ranked(own):  # an earlier command's stay in the running
            return False
        ours = race.ranked(own)[0]
        ahead = list(takewhile(lambda key: key != ours, race.ranked()))
        if ahead:
            self._race(contest, run, "The first prompts", [ours, *ahead], final=True)
        if ours in contest.failed:
            return False
        gains = (race.is_clearly_ahead(key, ours, _WORTH_A_RACE) for key in race.ranked(ahead))
        return not any(gains)

    def _own_finalists(self, contest: Contest, run: RunContext, own: list[str]) -> list[System]:
        """They are baselines too, so their scores on all of dev cost nothing more."""
        run.keep_passes(self.racing.recipe, self.layers)
        _confirm(contest, run, contest.race.ranked(own))
        finalists = [System.of(contest.requests[key].recipe) for key in contest.race.ranked(own)]
        if finalists:
            run.score(finalists[0], for_winner=True)
        return finalists

    def _best_of_all(self, contest: Contest, run: RunContext, own: int) -> list[System]:
        room = own + (self.max_candidates or math.inf)
        self._race_rounds(contest, run, self.generator, room)
        if self.both_sides and not self._has_long_documents(contest, run):
            self._race_rounds(contest, run, Sides(), room)
        run.progress.begin("Comparing the best prompts")
        self._race(contest, run, "Final race", _final_candidates(contest, run), final=True)
        run.keep_passes(self.racing.recipe, self.layers)
        return _finalists(contest, run)

    def _race_rounds(
        self, contest: Contest, run: RunContext, generator: Generator, room: float
    ) -> None:
        for title, keys in contest.rounds(generator, room):
            run.progress.begin(f"{self.title}. {title}")
            self._race(contest, run, title, keys, final=False)

    def _race(
        self, contest: Contest, run: RunContext, title: str, keys: list[str], *, final: bool
    ) -> None:
        slack = 0 if final else _SHARE_OF_THE_FINAL_RACE
        whole_pool = 0
        if run.budget.is_limited and contest.race.task is not run.dev:
            whole_pool = run.evaluator.tokens_for(System.of(self.racing.recipe), run.dev)

        def may_start(request: Request) -> bool:
            self._expect_the_rest(contest, run)
            leader = contest.leaderboard.standings.leader()
            ahead = leader.request if leader else request
            in_full = replace(ahead, items=contest.race.size, precision=EXACT)
            winner = contest.tokens_for(in_full) + whole_pool
            return run.budget.spares(contest.tokens_for(request), winner=winner, slack=slack)

        if self.racing.is_exhaustive:
            contest.run_trials(title, keys, contest.race.size, may_start)
        else:
            contest.hold_race(title, keys, may_start, final=final)

    def _expect_the_rest(self, contest: Contest, run: RunContext) -> None:
        """Prompts may be longer than the one that was counted, so go by those tried so far."""
        tried = len(contest.leaderboard.standings.best)
        if tried:
            left = max(self._candidates + len(self.own_prompts), len(contest.requests)) - tried
            run.progress.expect_at_least(left * contest.tokens_spent / tried)

    def _has_long_documents(self, contest: Contest, run: RunContext) -> bool:
        """An embedder's prefix hardly moves a long document, and each costs a pass over them."""
        if not self.own_prompts or run.dev.is_public or self.racing.is_exhaustive:
            return False
        recipe, documents = self.racing.recipe, contest.race.task.searched_texts()
        tokens = run.embedder(recipe).count_tokens(recipe, documents)
        return tokens > _LONG_DOCUMENT * len(documents)


def _final_candidates(contest: Contest, run: RunContext) -> list[str]:
    """Give every candidate that has been scored, but only the best of the variations.

    Those of an earlier command on this folder stay in the running.
    """
    scored = [outcome.request for outcome in run.study.outcomes(WORDS)]
    for request in scored:
        contest.requests.setdefault(request.key, request)
    variations = [key for key in contest.race.ranked() if contest.requests[key].parent]
    out = {*variations[contest.race.rules.variations :], *contest.failed}
    return [key for key in dict.fromkeys(request.key for request in scored) if key not in out]


def _confirm(contest: Contest, run: RunContext, keys: list[str]) -> None:
    """Score some candidates on all the race's items, in float32."""

    def may_finish(request: Request) -> bool:
        return run.budget.allows(contest.tokens_for(request), for_winner=True)

    contest.run_trials("Finalists", keys, contest.race.size, may_finish, EXACT)


def _finalists(contest: Contest, run: RunContext) -> list[System]:
    """Confirm the leaders, and give the shortlist."""
    for keys in contest.race.confirmations():
        _confirm(contest, run, keys)
    if contest.failed and contest.race.leader() is None:
        raise ScoreError(f"No candidate has a score. {next(iter(contest.failed.values()))}")
    standings = contest.leaderboard.standings
    if standings.winner() is None:
        return []
    ranked = [outcome for outcome in standings.ranked() if not outcome.error]
    if contest.race.task is run.dev:
        return [contest.finalist(outcome) for outcome in ranked if outcome.is_final]
    # The whole pool can change the order, so the best few meet it.
    count = 1 if run.dev.data.pool > _LARGE_POOL else Rules.finalists
    finalists = [contest.finalist(outcome) for outcome in ranked[:count]]
    run.score(finalists[0], for_winner=True)
    return finalists


def _leader(contest: Contest) -> dict[str, Any]:
    standings = contest.leaderboard.standings
    about: dict[str, Any] = {"candidates": len(standings.best)}
    about["unit"] = wording.unit(contest.race.task.data)
    if leader := standings.leader():
        about["leader"], about["leader_score"] = leader.request.recipe.template, leader.score
        about["leader_items"] = leader.request.items
    return about
