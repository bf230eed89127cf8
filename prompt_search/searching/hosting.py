"""Where a search keeps its study and who works on it: one process, or several that share it."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from embedders.errors import PromptSearchError
from prompt_search.runs import folder
from prompt_search.runs.clock import Clock
from prompt_search.runs.study.database import Database
from prompt_search.runs.study.shared import SharedStudy
from prompt_search.runs.study.study import NAME, Study, quiet_optuna
from prompt_search.runs.study.trial import WORDS
from prompt_search.scoring.scorer import Scorer
from prompt_search.searching.driver import drive
from prompt_search.searching.plan import Plan
from prompt_search.searching.workers import Order, helping, other_devices
from reports.record import Record, Status

log = logging.getLogger("prompt_search")


@dataclass(frozen=True)
class Host:
    database: Database | None
    """None keeps the study in the run's folder."""
    study: str
    workers: int

    def run(
        self,
        plan: Plan,
        trusted: bool,
        scorer: Scorer,
        started: float,
        show: Callable[[Status], None] | None,
    ) -> Record:
        data, limit = plan.dev.data, plan.budget.seconds
        devices = other_devices(scorer.embedders.of(plan.recipe).device, self.workers)
        clock = Clock(started, limit, scorer.seconds_for)
        database = self.database or Database.of_file(plan.folder / folder.STUDY)
        deadline = limit and time.time() + clock.left
        order = Order(
            plan, database, self.study, plan.shared_identity, scorer.cache, trusted, deadline
        )
        opened = self._shared if self.database else self._in_the_folder
        with quiet_optuna(), opened(plan, database) as study, helping(order, devices):
            log.info("Searching on %s (%s), in %s.", data.name, data.source, plan.folder)
            return drive(plan, scorer, study, clock, show)

    @contextmanager
    def _in_the_folder(self, plan: Plan, database: Database) -> Iterator[Study]:
        path, size = plan.folder / folder.STUDY, plan.track.data.items
        with folder.claim(plan.folder), ExitStack() as opened:
            study = opened.enter_context(Study.in_file(path, plan.identity, size))
            if self.workers > 1:
                study = opened.enter_context(
                    SharedStudy.joined(database, NAME, plan.identity, size)
                )
            try:
                yield study
            except PromptSearchError:
                if not study.outcomes(WORDS):
                    opened.close()
                    folder.discard(plan.folder)
                raise

    @contextmanager
    def _shared(self, plan: Plan, database: Database) -> Iterator[Study]:
        identity, size = plan.shared_identity, plan.track.data.items
        folder.check_free(plan.folder, database.shown, self.study)
        with SharedStudy.joined(
            database, self.study, identity, size, keeps_the_record=True
        ) as study:
            log.info("Working on the study %r in %s.", self.study, database.shown)
            folder.mark(plan.folder, database.shown, self.study)
            try:
                yield study
            except PromptSearchError:
                if not study.outcomes(WORDS) and study.discard():
                    folder.discard(plan.folder)
                raise
