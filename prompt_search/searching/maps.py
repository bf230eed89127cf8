"""The stage that fits a sentence embedder to the user's data: a linear map, and rare words.

Each map is cross-fitted on all of dev, with its whole pool. The chosen one is then fitted again on
all of dev. It is no race: the maps share their vectors, so each costs little more than its fit.
"""

import logging
import time
from dataclasses import replace

import numpy as np

from embedders.backends import local
from embedders.memory import MOST_BYTES
from embedders.precision import EXACT
from embedders.recipe import LOCAL, LinearMap, RareWords, Recipe, digest
from prompt_search.fitting.fitter import Fitter
from prompt_search.runs.final_scores import FinalScore
from prompt_search.runs.open_run import OpenRun
from prompt_search.runs.stage import Fields, Leader, Stage
from prompt_search.runs.study.trial import pack_recipe, unpack_recipe
from prompt_search.scoring.bootstrap import paired
from prompt_search.searching.entries import describe_gains, words_of
from prompt_search.searching.plan import SearchPlan
from prompt_search.tasks.protocol import Task, all_items
from reports.record import Entry, ReadoutSearch, Result

log = logging.getLogger("prompt_search")

_TITLE = "Fitting linear maps"
STRENGTHS = (3.0, 0.5)
SHARES = (0.25, 0.5)  # of rare words
_STANDARD_ERRORS = 1.0
"""A more elaborate recipe must be ahead by this many paired standard errors to be chosen."""


class MapStage(Stage):
    """The study keeps each map's outputs, and the chosen map with its arrays, as notes."""

    def __init__(self, plan: SearchPlan, run: OpenRun) -> None:
        self._plan, self._dev = plan, plan.tasks.dev
        self._run = replace(run, scorer=run.scorer.fitting_on(None, self._dev))
        self._embedder = run.scorer.embedders.of(plan.recipe)
        self._layers = self._layers_to_join()
        run.progress.expected[_TITLE] = run.scorer.tokens_of(
            plan.recipe, self._dev.needs(all_items(self._dev))
        )

    def run(self, leaders: list[Leader]) -> None:
        self._run.progress.expected.pop(_TITLE)
        if not leaders:
            return
        words, run, began = leaders[0], self._run, time.perf_counter()
        with run.study.lock("linear map"), self._embedder.remembering(self._layers):
            if run.study.note(self._note(words)):
                return
            if not self._score(self._maps(words)):
                return
            if not self._score(self._with_rare_words(words)):
                return
            fitter = Fitter(None, self._without_test(), run.scorer.vectors, run.scorer.embedders)
            note = pack_recipe(fitter.fit(self._choose(words)))
            run.study.set_note(self._note(words), note | {"seconds": time.perf_counter() - began})

    def leaders(self, before: list[Leader]) -> list[Leader]:
        note = self._run.study.note(self._note(before[0])) if before else None
        if note is None or note["recipe"] == before[0].recipe.to_json():
            return before
        recipe = unpack_recipe(note)
        outputs = self._run.outputs(recipe.unfitted(), self._dev)
        return [Leader(recipe, outputs, is_refined=True), *before]

    def describe(self, leaders: list[Leader]) -> Fields:
        note = self._run.study.note(self._note(words_of(leaders))) if leaders else None
        if note is None:
            return {}
        words = words_of(leaders)
        results = self._results(words, [*self._maps(words), *self._with_rare_words(words)])
        entries = [
            Entry(
                key=self._embedder.key(recipe),
                template=recipe.template,
                recipe=recipe.to_json(),
                generator="fit",
                parent=None,
                step="",
                status="full",
                precision=EXACT,
                seconds=0,
                dev=results[recipe].score,
                gap=paired(results[recipe], results[words.recipe]),
            )
            for recipe in sorted(results, key=lambda each: -results[each].score.score)
        ]
        gains = describe_gains(self._plan, self._run, leaders)
        tried, seconds = len(entries) - 1, note["seconds"]
        return {
            "readout": ReadoutSearch(
                tried=tried, seconds=seconds, fit=None, entries=entries, **gains
            )
        }

    def _without_test(self) -> Task:
        """Give dev without the items that a test file has too, which the report counts."""
        test = self._plan.tasks.test
        shared = self._dev.shared(test) if test else np.zeros(1, bool)
        if not shared.any():
            return self._dev
        return self._dev.subset(np.flatnonzero(~shared), np.flatnonzero(shared))

    def _layers_to_join(self) -> tuple[int, ...]:
        """Give the embeddings, the middle layer and the last, if their states can be kept."""
        recipe = self._plan.recipe
        pool_bytes = 3 * 4 * self._plan.width * self._dev.data.pool
        if recipe.backend != LOCAL or recipe.truncate_dim or pool_bytes > MOST_BYTES / 2:
            return ()
        depth = local(self._embedder, "A map over several layers").depth
        return tuple(sorted({0, depth // 2, depth}))

    def _score(self, recipes: list[Recipe]) -> bool:
        """Score some recipes, if that leaves time for the winner's and the baselines' scores."""
        run = self._run
        for recipe in recipes:
            tokens = sum(run.progress.expected.values()) + run.scorer.tokens_for(recipe, self._dev)
            if not run.clock.allows(tokens):
                log.info("The time limit leaves no room for a linear map.")
                run.clock.note_cut()
                return False
            run.score_finally([FinalScore("a fitted recipe", recipe, self._dev)])
        return True

    def _maps(self, words: Leader) -> list[Recipe]:
        """List the maps. Those over several layers come first, as their pass serves the others."""
        return [
            replace(words.recipe, layers=layers, linear_map=LinearMap("discriminants", strength))
            for layers in dict.fromkeys([self._layers, ()])
            for strength in STRENGTHS
        ]

    def _with_rare_words(self, words: Leader) -> list[Recipe]:
        if words.recipe.backend != LOCAL:
            return []
        return [replace(self._choose_map(words), rare_words=RareWords(share)) for share in SHARES]

    def _choose_map(self, words: Leader) -> Recipe:
        """Go from the words to a map, and on to one over several layers."""
        chosen = words.recipe
        for layers in dict.fromkeys([(), self._layers]):
            maps = [each for each in self._maps(words) if each.layers == layers]
            chosen = self._clearly_better(words, chosen, maps)
        return chosen

    def _choose(self, words: Leader) -> Recipe:
        return self._clearly_better(words, self._choose_map(words), self._with_rare_words(words))

    def _clearly_better(self, words: Leader, simpler: Recipe, recipes: list[Recipe]) -> Recipe:
        """Give the best of some recipes if it is clearly ahead of a simpler one, or else that."""
        results = self._results(words, [simpler, *recipes])
        scored = [recipe for recipe in recipes if recipe in results]
        best = max(scored, key=lambda recipe: results[recipe].score.score, default=simpler)
        error = np.subtract(results[best].resamples, results[simpler].resamples).std()
        gain = results[best].score.score - results[simpler].score.score
        return best if gain > _STANDARD_ERRORS * error else simpler

    def _results(self, words: Leader, recipes: list[Recipe]) -> dict[Recipe, Result]:
        """Give the results of the words alone, and of those of the recipes that have a score."""
        assert words.dev is not None
        results = {recipe: self._run.result(recipe, self._dev) for recipe in recipes}
        scored = {recipe: result for recipe, result in results.items() if result}
        return scored | {words.recipe: self._run.result_of(words.dev, self._dev)}

    def _note(self, words: Leader) -> str:
        return f"linear map {digest(words.recipe.to_json())}"
