"""The stage that fits a linear map to the user's labels, over their sentence embedder.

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
from embedders.recipe import LOCAL, LinearMap, Recipe, digest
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
            # The winner and the baselines must still be scored afterwards.
            later = sum(run.progress.expected.values())
            for recipe in self._candidates(words):
                if not run.clock.allows(later + run.scorer.tokens_for(recipe, self._dev)):
                    log.info("The time limit leaves no room for a linear map.")
                    run.clock.note_cut()
                    return
                run.score_finally([FinalScore("a linear map", recipe, self._dev)])
            chosen = Fitter(None, self._without_test(), run.scorer.vectors).fit(self._choose(words))
            note = {"seconds": time.perf_counter() - began} | pack_recipe(chosen)
            run.study.set_note(self._note(words), note)

    def leaders(self, before: list[Leader]) -> list[Leader]:
        note = self._run.study.note(self._note(before[0])) if before else None
        if not (note and "linear_map" in note["recipe"]):
            return before
        recipe = unpack_recipe(note)
        outputs = self._run.outputs(recipe.unfitted(), self._dev)
        return [Leader(recipe, outputs, is_refined=True), *before]

    def describe(self, leaders: list[Leader]) -> Fields:
        note = self._run.study.note(self._note(words_of(leaders))) if leaders else None
        if note is None:
            return {}
        words = words_of(leaders)
        results = self._results(words)
        entries = [
            Entry(
                key=self._embedder.key(recipe),
                template=recipe.template,
                recipe=recipe.to_json(),
                generator="linear map",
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

    def _candidates(self, words: Leader) -> list[Recipe]:
        """List the maps. Those over several layers come first, as their pass serves the others."""
        return [
            replace(words.recipe, layers=layers, linear_map=LinearMap("discriminants", strength))
            for layers in dict.fromkeys([self._layers, ()])
            for strength in STRENGTHS
        ]

    def _results(self, words: Leader) -> dict[Recipe, Result]:
        """Give the results of the words alone, and of each map that has a score."""
        assert words.dev is not None
        results = {each: self._run.result(each, self._dev) for each in self._candidates(words)}
        scored = {recipe: result for recipe, result in results.items() if result}
        return {words.recipe: self._run.result_of(words.dev, self._dev)} | scored

    def _choose(self, words: Leader) -> Recipe:
        """Go from the words to a map, and on to one over several layers, only for a clear gain."""
        results, chosen = self._results(words), words.recipe
        for layers in dict.fromkeys([(), self._layers]):
            maps = [each for each in results if each.linear_map and each.layers == layers]
            best = max(maps, key=lambda each: results[each].score.score, default=chosen)
            gains = np.subtract(results[best].resamples, results[chosen].resamples)
            gain = results[best].score.score - results[chosen].score.score
            if gain > _STANDARD_ERRORS * gains.std():
                chosen = best
        return chosen

    def _note(self, words: Leader) -> str:
        return f"linear map {digest(words.recipe.to_json())}"
