"""Writing a run's record, its views and its models, while it runs and at its end."""

import time
from pathlib import Path

from prompt_search.assessing.assess import Assessment
from prompt_search.improving.context import RunContext
from prompt_search.improving.stages import Work
from prompt_search.plan import Plan
from prompt_search.recording.record import Records
from prompt_search.runs.folder import write_run
from prompt_search.runs.layout import RECORD
from reports.record import Record, State

# A report is written now and then during a run, but never takes over 2% of its time.
_QUIET_SECONDS = 30
_QUIET_FACTOR = 50
_SECONDS_AN_ITEM = 5e-5  # roughly what the bootstrap takes


class Recorder:
    def __init__(self, plan: Plan, work: Work, run: RunContext) -> None:
        self._plan, self._work, self._meter = plan, work, run.evaluator.meter
        self._study, self._budget = run.study, run.budget
        # A killed run's last trials are later than its last note.
        self._earlier_seconds: float = max(
            run.study.note("seconds") or 0.0, run.study.standings().seconds
        )
        self._due = 0.0

    def checkpoint(self) -> None:
        """Write the record so far, if that is due."""
        self._budget.reporting = _SECONDS_AN_ITEM * self._study.standings().items_scored
        if time.perf_counter() >= self._due:
            self.write_unfinished("running")

    def write_unfinished(self, state: State) -> None:
        """A run that has only replayed its study keeps its record, which knows more."""
        has_written = self._due > 0
        if self._meter.tokens or has_written or not (self._plan.folder / RECORD).exists():
            self.write(state)

    def stands_for(self, found: Assessment) -> str | None:
        """Name what the verdict on an assessment advises."""
        return Records(self._plan, self._work, found, "finished", 0).all()[0].record.stands_for

    def write(self, state: State, found: Assessment | None = None) -> Record:
        """Write all that there is, and give the run's record."""
        began, seconds = time.perf_counter(), self._earlier_seconds + self._budget.elapsed
        found = found or Assessment(self._plan.baselines)
        with self._study.lock("record"):
            own, *stages = Records(self._plan, self._work, found, state, seconds).all()
            if self._study.publish(*own):
                for record, models in [*stages, own]:
                    write_run(record, models, Path(record.folder))
        now = time.perf_counter()
        self._due = now + max(_QUIET_SECONDS, _QUIET_FACTOR * (now - began))
        return own.record
