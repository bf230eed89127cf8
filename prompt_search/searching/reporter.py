"""A search's record, from its study."""

from embedders.protocol import Embedder
from embedders.recipe import Recipe
from generators.protocol import Traits
from prompt_search.runs.clock import Clock
from prompt_search.runs.figures import make_deployment
from prompt_search.runs.recorder import Recorder, versions
from prompt_search.runs.study.standings import Standings
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import Outcome
from prompt_search.searching.figures import Figures
from prompt_search.searching.folds import HeldOut
from prompt_search.searching.plan import Plan
from prompt_search.searching.verdict import find_verdict
from reports.record import Data, Deployment, Entry, Record, State

_SECONDS_AN_ITEM = 5e-5  # roughly what the bootstrap takes


class Reporter(Recorder):
    def __init__(
        self,
        plan: Plan,
        embedder: Embedder,
        study: Study,
        standings: Standings,
        clock: Clock,
    ) -> None:
        standings.update()  # a killed run's last trials are later than its last note
        super().__init__(plan.folder, study, clock, at_least=standings.seconds)
        self._plan, self._standings, self._embedder = plan, standings, embedder
        self._figures = Figures(plan, embedder, study)
        self._entries: dict[tuple[Outcome, Outcome], Entry] = {}  # by outcome and first row

    def checkpoint(self) -> None:
        self._clock.reporting = _SECONDS_AN_ITEM * self._standings.items_scored
        super().checkpoint()

    def _record(self, state: State) -> tuple[Record, Recipe | None]:
        plan, standings, figures = self._plan, self._standings, self._figures
        verdict = find_verdict(plan, self._study, standings)
        ranked = standings.ranked()
        held_out = HeldOut.stored(plan, self._study)
        winner = figures.winner(verdict, held_out) if verdict else None
        rows = [(outcome, ranked[0]) for outcome in ranked]
        self._entries = {
            row: self._entries.get(row) or figures.entry(*row, standings) for row in rows
        }
        # With its read-out, a runner-up's template can be the one that wins.
        own = (o for o in ranked if verdict and _same_words(o.request.recipe, verdict.recipe))
        record = Record(
            state=state,
            folder=str(plan.folder),
            base=plan.recipe.base,
            generator=plan.generator.name,
            settings={
                "base": plan.recipe.base,
                "revision": plan.recipe.revision,
                "template": plan.template,
                "readout": plan.recipe.readout,
                "max_length": plan.recipe.max_length,
                "seed": plan.seed,
                "max_candidates": plan.budget.max_candidates,
                "time_limit": plan.budget.seconds,
                "exhaustive": plan.budget.exhaustive,
                "device": plan.device,
                "racing_precision": plan.precision,
                "readout_search": plan.readout_search,
                **Traits.of(plan.generator).report_settings,
            },
            versions=versions(),
            dev=plan.dev.data,
            test=plan.test.data if plan.test else self._folded(),
            shared_items=int(plan.dev.shared(plan.test).sum()) if plan.test else 0,
            seconds=self.seconds,
            search_seconds=standings.seconds,
            passes=standings.items_scored / plan.track.data.items,
            entries=list(self._entries.values()),
            leads=standings.leads,
            path=figures.path(next(own, standings.leader()), standings),
            winner=winner,
            baselines=[figures.baseline(line, winner) for line in plan.references]
            if winner
            else [],
            readout=figures.readout(verdict, winner, ranked[0]) if verdict and winner else None,
            selection=plan.selection,
            track=None if plan.track is plan.dev else plan.track.data,
            finalists=figures.finalists(verdict) if verdict else [],
            folds=held_out.templates if held_out else [] if plan.folds else None,
            deployment=self._deployment(verdict.recipe) if verdict else None,
        )
        return record, verdict.recipe if verdict else None

    def _folded(self) -> Data | None:
        data, folds = self._plan.dev.data, len(self._plan.folds)
        changes = {"name": f"{data.name}, cross-validated in {folds} folds", "note": ""}
        return data.model_copy(update=changes) if folds else None

    def _deployment(self, winner: Recipe) -> Deployment | None:
        if (present := self._plan.start.present) is None:
            return None
        stored = {self._embedder.key(recipe.side("document")) for recipe in (winner, present)}
        return make_deployment(winner, self._plan.dev, changes_vectors=len(stored) > 1)


def _same_words(one: Recipe, other: Recipe) -> bool:
    return (one.template, one.document_template) == (other.template, other.document_template)
