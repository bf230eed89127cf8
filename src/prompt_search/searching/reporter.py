"""Writing the run's record, its views and its model, during a search and at its end."""

import platform
import time
from importlib.metadata import version
from typing import TYPE_CHECKING

from embedders.saving import save_recipe
from prompt_search.searching import folder
from prompt_search.searching.clock import Clock
from prompt_search.searching.figures import Figures
from prompt_search.searching.plan import Plan
from prompt_search.searching.standings import Standings
from prompt_search.searching.study import Outcome, Study
from prompt_search.searching.verdict import Verdict, find_verdict
from reports.record import Entry, Record, State

if TYPE_CHECKING:
    from embedders.embedder import Embedder

_LIBRARIES = ("prompt-search", "torch", "transformers", "optuna", "numpy")
# A report is written now and then during a search, but never takes over 2% of its time.
_QUIET_SECONDS = 30
_QUIET_FACTOR = 50
_SECONDS_AN_ITEM = 5e-5  # roughly what the bootstrap takes


class Reporter:
    def __init__(
        self,
        plan: Plan,
        embedder: "Embedder",
        study: Study,
        standings: Standings,
        clock: Clock,
    ) -> None:
        self._plan, self._study, self._standings, self._clock = plan, study, standings, clock
        self._figures = Figures(plan, embedder, study)
        standings.update()  # a killed run's last trials are later than its last note
        self._earlier_seconds: float = max(study.note("seconds") or 0.0, standings.seconds)
        self._due = 0.0
        self._entries: dict[tuple[Outcome, Outcome], Entry] = {}  # by outcome and first row

    def checkpoint(self) -> None:
        self._clock.reporting = _SECONDS_AN_ITEM * self._standings.items_scored
        if time.perf_counter() >= self._due:
            self.write("running")

    def write(self, state: State) -> Record:
        began = time.perf_counter()
        verdict = find_verdict(self._plan, self._study, self._standings)
        record = self._record(state, verdict)
        if verdict:
            save_recipe(verdict.recipe, self._plan.folder / folder.MODEL)
        folder.write_record(record, self._plan.folder)
        self._study.set_note("seconds", record.seconds)
        now = time.perf_counter()
        self._due = now + max(_QUIET_SECONDS, _QUIET_FACTOR * (now - began))
        return record

    def _record(self, state: State, verdict: Verdict | None) -> Record:
        plan, standings, figures = self._plan, self._standings, self._figures
        ranked = standings.ranked()
        winner = figures.winner(verdict) if verdict else None
        rows = [(outcome, ranked[0]) for outcome in ranked]
        self._entries = {
            row: self._entries.get(row) or figures.entry(*row, standings) for row in rows
        }
        # With its read-out, a runner-up's template can be the one that wins.
        own = (o for o in ranked if winner and o.request.recipe.template == winner.template)
        return Record(
            state=state,
            folder=str(plan.folder),
            base=plan.recipe.base,
            generator=plan.generator.name,
            settings={
                "base": plan.recipe.base,
                "revision": plan.recipe.revision,
                "template": plan.template,
                "max_length": plan.recipe.max_length,
                "seed": plan.seed,
                "max_candidates": plan.budget.max_candidates,
                "time_limit": plan.budget.seconds,
                "exhaustive": plan.budget.exhaustive,
                "device": plan.device,
                "racing_precision": plan.precision,
                "readout_search": plan.readout_search,
                **getattr(plan.generator, "report_settings", {}),
            },
            versions={"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
            dev=plan.dev.data,
            test=plan.test.data if plan.test else None,
            shared_items=int(plan.dev.shared(plan.test.pairs).sum()) if plan.test else 0,
            seconds=self._earlier_seconds + self._clock.elapsed,
            search_seconds=standings.seconds,
            passes=standings.items_scored / plan.dev.data.items,
            entries=list(self._entries.values()),
            leads=standings.leads,
            path=figures.path(next(own, standings.leader()), standings),
            winner=winner,
            baselines=[figures.baseline(line, winner) for line in plan.references]
            if winner
            else [],
            readout=figures.readout(verdict, winner) if verdict and winner else None,
        )
