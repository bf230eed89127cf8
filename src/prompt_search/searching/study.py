"""The Optuna study of a run. It holds every trial's per-item outputs, so a run can be replayed."""

import base64
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy import URL

from embedders.errors import RunError, ScoreError, first_line
from embedders.files import writing
from embedders.precision import EXACT, Precision
from embedders.recipe import Recipe
from prompt_search.tasks.protocol import Outputs
from reports.record import FORMAT

NAME = "prompt-search"
WORDS, SCREENING = "words", "read-out screening"
"""The stages, beside those of `choice.readout_stage`."""
COMMAND, SEARCH = "the command", "a search"
"""A part of a run's identity, and what it is for the runs that were stored without it."""
_QUEUE = 32  # Optuna reads every waiting trial to start one, so few wait at a time
_LOCK_PATIENCE = 3600  # seconds that a reader, such as optuna-dashboard, may hold the file


@dataclass(frozen=True)
class Request:
    """What a trial is to do: score a candidate on the first `items` of the race's order."""

    key: str
    recipe: Recipe
    generator: str
    parent: str | None
    step: str
    items: int
    precision: Precision
    stage: str = WORDS

    @property
    def job(self) -> tuple[str, int, Precision]:
        return self.key, self.items, self.precision


@dataclass(frozen=True, eq=False)
class Outcome:
    request: Request
    outputs: Outputs
    """Empty if the trial failed."""
    score: float
    seconds: float
    error: str = ""


Scoring = Callable[[Request], tuple[Outputs, Mapping[int, float]]]
"""Gives a request's outputs, and its score at each rung up to the last."""


class Study:
    def __init__(self, path: Path, identity: Mapping[str, Any], size: int) -> None:
        """Open or create the study. The caller holds the run's lock."""
        self._size, self._folder = size, path.parent
        self._by_stage: dict[str, list[Outcome]] = defaultdict(list)
        self._by_key: dict[str, list[Outcome]] = defaultdict(list)
        if not path.exists():
            _create(path, identity)
        try:
            self._storage = _storage(path)
            self._study = _load(self._storage)
        except Exception as error:  # SQLAlchemy's, Alembic's or Optuna's
            raise RunError(
                f"{str(path)!r} is not a readable study ({first_line(error)}). Use another --out."
            ) from error
        self._notes = self._study.user_attrs
        _check_identity(path.parent, self._notes, identity)
        if self._notes["format"] < FORMAT:  # its trials read as they are, but not the reverse
            self.set_note("format", FORMAT)
        self._waiting: dict[int, Request] = {}
        for trial in self._study.get_trials(deepcopy=False):
            if "request" in trial.user_attrs:
                self._recover(trial)
        self.start_clock()

    def close(self) -> None:
        self._storage.remove_session()
        self._storage.engine.dispose()

    def start_clock(self) -> None:
        """A trial's seconds run from the end of the one before, so they add up to the search's."""
        self._mark = time.perf_counter()

    def note(self, name: str) -> Any:
        return self._notes.get(name)

    def set_note(self, name: str, value: Any) -> None:
        self._study.set_user_attr(name, value)
        self._notes[name] = value

    def settle(self, name: str, given: Any, default: Any) -> Any:
        """A setting that the run keeps once it has begun. Only a `given` one can conflict."""
        if (stored := self.note(name)) is None:
            self.set_note(name, default if given is None else given)
        elif given is not None:
            _check_same(self._folder, {name: stored}, {name: given})
        return self.note(name)

    def keep_training(self, name: str, trial: FrozenTrial) -> None:
        """Add a prompt's finished trial, once. It is for Optuna's own tools to show."""
        if all(t.user_attrs.get("name") != name for t in self._study.get_trials(deepcopy=False)):
            trial.set_user_attr("name", name)
            self._study.add_trial(trial)

    def outcomes(self, stage: str) -> Sequence[Outcome]:
        return self._by_stage[stage]

    def deepest(self, key: str, precision: Precision) -> Outcome | None:
        """The candidate's furthest trial that was at least as exact as `precision`."""
        return max(self._usable(key, precision), key=lambda o: o.request.items, default=None)

    def answer(self, request: Request) -> Outcome | None:
        """The earliest trial that already did what `request` asks."""
        usable = self._usable(request.key, request.precision)
        return next((o for o in usable if o.error or o.request.items >= request.items), None)

    def run_wave(
        self, wave: Sequence[Request], score: Scoring, may_start: Callable[[Request], bool]
    ) -> None:
        """Queue the requests that have no answer yet, and run them while `may_start` agrees."""
        for start in range(0, len(wave), _QUEUE):
            for request in self._queue(wave[start : start + _QUEUE]):
                if not may_start(request):
                    return
                self._run_next(score)

    def _queue(self, requests: Sequence[Request]) -> list[Request]:
        """Make the waiting trials these requests, less those answered, and give them in order."""
        wanted = {request.job: request for request in requests if not self.answer(request)}
        if not wanted:
            return []
        for number, request in list(self._waiting.items()):
            if not wanted.pop(request.job, None):  # left by a search with other budgets
                self._abandon(number)
        for request in wanted.values():
            stored = vars(request) | {"recipe": request.recipe.to_json()}
            about = {"template": request.recipe.template, "request": stored}
            self._study.enqueue_trial({}, about)
        waiting = self._study.get_trials(deepcopy=False, states=[TrialState.WAITING])
        self._waiting = {trial.number: _request(trial) for trial in waiting}
        return list(self._waiting.values())

    def _run_next(self, score: Scoring) -> None:
        try:
            self._study.optimize(lambda t: self._objective(t, score), n_trials=1, catch=ScoreError)
        except UnboundLocalError as error:  # Optuna's answer to Ctrl-C while it stores a result
            raise (error.__context__ or error) from None

    def _objective(self, trial: optuna.Trial, score: Scoring) -> float:
        request = self._waiting.pop(trial.number)
        try:
            outputs, rungs = score(request)
        except ScoreError as error:
            self._finish(trial, request, np.empty(0, np.float32), 0.0, str(error))
            raise
        for rung, value in rungs.items():
            trial.report(value, step=rung)
        self._finish(trial, request, outputs, rungs[request.items])
        if request.items < self._size:
            raise optuna.TrialPruned
        return rungs[request.items]

    def _finish(
        self, trial: optuna.Trial, request: Request, outputs: Outputs, score: float, error: str = ""
    ) -> None:
        seconds = time.perf_counter() - self._mark
        self.start_clock()
        result = {"outputs": pack(outputs), "score": score, "seconds": seconds, "error": error}
        trial.set_user_attr("outcome", result)
        self._add(Outcome(request, outputs, score, seconds, error))

    def _recover(self, trial: FrozenTrial) -> None:
        request, result = _request(trial), trial.user_attrs.get("outcome")
        if result:
            self._add(Outcome(request, **(result | {"outputs": unpack(result["outputs"])})))
        if trial.state == TrialState.WAITING:
            self._waiting[trial.number] = request
        elif trial.state == TrialState.RUNNING:  # nobody else holds the lock, so its process died
            if not result or result["error"]:
                self._abandon(trial.number)
            elif request.items < self._size:
                self._study.tell(trial.number, state=TrialState.PRUNED)
            else:
                self._study.tell(trial.number, result["score"])

    def _abandon(self, number: int) -> None:
        study_id = self._storage.get_study_id_from_name(NAME)
        trial_id = self._storage.get_trial_id_from_study_id_trial_number(study_id, number)
        self._storage.set_trial_state_values(trial_id, TrialState.FAIL)
        self._waiting.pop(number, None)

    def _add(self, outcome: Outcome) -> None:
        self._by_stage[outcome.request.stage].append(outcome)
        self._by_key[outcome.request.key].append(outcome)

    def _usable(self, key: str, precision: Precision) -> list[Outcome]:
        return [o for o in self._by_key[key] if o.request.precision in (precision, EXACT)]


def pack(outputs: Outputs) -> str:
    return base64.b64encode(outputs.astype("<f4").tobytes()).decode()


def unpack(packed: str) -> Outputs:
    return np.frombuffer(base64.b64decode(packed), "<f4")


@contextmanager
def quiet_optuna() -> Iterator[None]:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)


def _request(trial: FrozenTrial) -> Request:
    stored = trial.user_attrs["request"]
    return Request(**(stored | {"recipe": Recipe.from_json(stored["recipe"])}))


def _storage(path: Path) -> optuna.storages.RDBStorage:
    url = URL.create("sqlite", database=str(path)).render_as_string()
    settings = {"connect_args": {"timeout": _LOCK_PATIENCE}}
    return optuna.storages.RDBStorage(url, engine_kwargs=settings)


def _load(storage: optuna.storages.RDBStorage) -> optuna.Study:
    # Generators propose and the race prunes, so Optuna's own sampler and pruner stay idle.
    sampler, pruner = optuna.samplers.RandomSampler(0), optuna.pruners.NopPruner()
    return optuna.load_study(study_name=NAME, storage=storage, sampler=sampler, pruner=pruner)


def _create(path: Path, identity: Mapping[str, Any]) -> None:
    with writing(path) as scratch:
        storage = _storage(scratch)
        study = optuna.create_study(storage=storage, study_name=NAME, direction="maximize")
        study.set_user_attr("format", FORMAT)
        study.set_user_attr("identity", identity)
        storage.remove_session()
        storage.engine.dispose()


def _check_identity(folder: Path, notes: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    if notes["format"] > FORMAT:
        raise RunError(f"{str(folder)!r} is a run of a later version. Upgrade prompt-search.")
    stored = {COMMAND: SEARCH} | notes["identity"]
    _check_same(folder, {COMMAND: stored[COMMAND]}, given)
    _check_same(folder, stored, given)


def _check_same(folder: Path, stored: Mapping[str, Any], given: Mapping[str, Any]) -> None:
    conflicts = [
        f"{name} was {stored[name]} and is now {given[name]}"
        for name in stored
        if stored[name] != given[name]
    ]
    if conflicts:
        raise RunError(
            f"{str(folder)!r} holds a run with other settings: {'; '.join(conflicts)}. "
            "Repeat its settings to resume it, or choose another --out."
        )
