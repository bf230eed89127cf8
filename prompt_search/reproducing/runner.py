"""Runs a table's rows, and keeps each score as it comes."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from embedders.backends import local
from embedders.errors import DataError, RunError, first_line
from embedders.files import check_ours, check_writable, write_text
from embedders.recipe import digest
from prompt_search.api.evaluate import evaluate
from prompt_search.api.search import search
from prompt_search.api.train import optiprompt, train
from prompt_search.data.named.catalogue import NLI, WIKIPEDIA
from prompt_search.models.load import load
from prompt_search.models.model import Model
from prompt_search.outputs import is_reproduction
from prompt_search.reproducing.cost import REDUCED_ITEMS, REDUCED_STEPS, WholeProgress
from prompt_search.reproducing.tables import Making, PaperRow
from prompt_search.runs.run import Run
from prompt_search.settings.judging import ReproduceSettings
from reports.reproduction import Figure

log = logging.getLogger("prompt_search")

RECORD, FORMAT = "reproduction.json", 1
_FUNCTIONS: dict[str, Callable[..., Run]] = {f.__name__: f for f in (search, optiprompt, train)}
_SHARED = ("data_dir", "device", "cache")
_CORPORA = {"texts": WIKIPEDIA, "triplets": NLI}


class Runner:
    def __init__(self, folder: Path, settings: ReproduceSettings) -> None:
        self._folder, self._reduced, self._base = folder, settings.reduced, settings.base
        self._corpora = {"texts": settings.corpus, "triplets": settings.triplets}
        # Every function that a row calls is given these options.
        self._shared = {name: getattr(settings, name) for name in _SHARED}
        self._progress = WholeProgress(settings.progress or (lambda status: None), self._reduced)
        self._shared["progress"] = self._progress
        self._scores, self._faults = _read(folder / RECORD), dict[str, str]()
        self._loaded: dict[str, Model] = {}

    def model(self, base: str) -> Model:
        """Load a row's base, or the user's in its place. Only the last one is kept in memory."""
        name = self._base or base
        if name not in self._loaded:
            self._loaded = {name: load(name, device=self._shared["device"])}
        return self._loaded[name]

    def is_done(self, row: PaperRow) -> bool:
        return self._key(row) in self._scores

    def run(self, rows: Sequence[PaperRow], of_all_tables: Sequence[PaperRow], pace: float) -> None:
        """Score the rows that are left. One whose corpus is out of reach stays blank, with the
        reason.

        The rows `of_all_tables`, and the seconds of a pass, are for the time left.
        """

        def begin(row: PaperRow) -> None:
            others = [each for each in of_all_tables if not self.is_done(each)]
            self._progress.expect([row, *others], pace)

        left = [row for row in rows if not self.is_done(row)]
        pooled = [row for row in left if row.reading.get("readout") in ("mean", "first-last")]
        if left:
            check_writable(self._folder / RECORD)
        if pooled:  # one pass serves them all
            embedder = local(self.model(pooled[0].base).embedder, "`reproduce`")
            with embedder.remembering([0, embedder.depth]):
                for row in pooled:
                    begin(row)
                    self._score(row, self.model(row.base))
        for row in left:
            if self.is_done(row):  # as a pooled row is, or one that repeats another
                continue
            begin(row)
            try:
                made = self._make(row.making, row.base) if row.making else None
            except DataError as error:
                log.warning("%s is not run: %s", row.name, error)
                self._faults[self._key(row)] = f"not run: {error}"
            else:
                self._score(row, made or self.model(row.base))

    def figure(self, row: PaperRow) -> Figure:
        ours, corpus = self._scores.get(self._key(row)), self._own_corpus(row.making)
        departures = {
            "reduced": self._reduced,
            f"on {self._base}": self._base not in (None, row.base),
            f"trained on {corpus}": corpus,
            self._faults.get(self._key(row), "not run"): ours is None,
        }
        return Figure(
            name=row.name,
            data=row.data,
            ours=ours,
            published=row.published,
            difference=None if ours is None or row.published is None else ours - row.published,
            second_hand=row.second_hand,
            note="; ".join(note for note, holds in departures.items() if holds),
        )

    def _score(self, row: PaperRow, model: Model | Run) -> None:
        sample = REDUCED_ITEMS if self._reduced else None
        score = evaluate(model, row.data, sample=sample, **row.reading, **self._shared).average
        log.info("%s: %.2f", row.name, score)
        # Another command may have added to the file meanwhile.
        self._scores = _read(self._folder / RECORD) | {self._key(row): score}
        write_text(self._folder / RECORD, json.dumps({"format": FORMAT, "scores": self._scores}))

    def _make(self, making: Making, base: str) -> Run:
        options = {**making.options, **self._shared, "data": "stsb"}
        if making.corpus:
            options["corpus"] = self._own_corpus(making) or _CORPORA[making.corpus]
        if self._reduced:
            budget = "max_candidates" if making.function == "search" else "max_steps"
            options |= {"sample": REDUCED_ITEMS, budget: REDUCED_STEPS}
        name = f"{making.name}-{digest(self._settings(making, base))[:6]}"
        return _FUNCTIONS[making.function](self._base or base, out=self._folder / name, **options)

    def _own_corpus(self, making: Making | None) -> str | None:
        return self._corpora[making.corpus] if making and making.corpus else None

    def _settings(self, making: Making | None, base: str) -> list[object]:
        return [
            asdict(making) if making else None,
            self._base or base,
            self._reduced,
            self._own_corpus(making),
        ]

    def _key(self, row: PaperRow) -> str:
        return digest([row.data, row.reading, self._settings(row.making, row.base)])


def _read(path: Path) -> dict[str, float]:
    if not path.exists():
        return {}
    check_ours(path, is_reproduction)
    try:
        stored = json.loads(path.read_bytes())
        if stored["format"] > FORMAT:
            raise RunError(f"{str(path)!r} is of a later version. Upgrade prompt-search.")
        return dict(stored["scores"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise RunError(
            f"{str(path)!r} cannot be read ({first_line(error)}). Move it away to start afresh."
        ) from error
