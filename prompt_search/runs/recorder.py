"""Writing a run's record, its views and its model, while it runs and at its end."""

import platform
import time
from abc import ABC, abstractmethod
from importlib.metadata import version
from pathlib import Path

from embedders.recipe import Recipe
from prompt_search.runs import folder
from prompt_search.runs.clock import Clock
from prompt_search.runs.study.study import Study
from reports.record import Record, State

_LIBRARIES = ("prompt-search", "torch", "transformers", "optuna", "numpy")
# A report is written now and then during a run, but never takes over 2% of its time.
_QUIET_SECONDS = 30
_QUIET_FACTOR = 50


class Recorder(ABC):
    def __init__(self, path: Path, study: Study, clock: Clock, at_least: float = 0.0) -> None:
        """Earlier commands on this run are known to have taken `at_least` seconds."""
        self._path, self._study, self._clock = path, study, clock
        self._earlier_seconds: float = max(study.note("seconds") or 0.0, at_least)
        self._due = 0.0

    @property
    def seconds(self) -> float:
        return self._earlier_seconds + self._clock.elapsed

    def checkpoint(self) -> None:
        if time.perf_counter() >= self._due:
            self.write("running")

    def write(self, state: State) -> Record:
        began = time.perf_counter()
        with self._study.lock("record"):
            record, winner = self._record(state)
            if self._study.publish(record, winner):
                folder.write_run(record, winner, self._path)
        now = time.perf_counter()
        self._due = now + max(_QUIET_SECONDS, _QUIET_FACTOR * (now - began))
        return record

    @abstractmethod
    def _record(self, state: State) -> tuple[Record, Recipe | None]:
        """The record, and the recipe of its winner."""


def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}
