"""Roughly how long some rows will take on this machine."""

import time
from collections.abc import Callable, Sequence

from embedders.local.probes import CALIBRATION, CHECK
from prompt_search.models.model import Model
from prompt_search.reproducing.tables import PaperRow
from prompt_search.status import Status

REDUCED_ITEMS, REDUCED_STEPS = 200, 20
_PASS = 72_000  # tokens
# For the data of a row: its passes in full, and its number of sets.
_DATA = {"stsb:dev": (1.0, 1), "sts": (8.0, 7), "transfer": (45.0, 10)}
_ONE_SET = (8 / 7, 1)
_REDUCED_RUN = 6.0
_BARE = 0.6  # a sentence, against the same in a template
_STATIC = 0.03  # and the same with no forward pass


def count_passes(rows: Sequence[PaperRow], reduced: bool) -> float:
    """Estimate the rows' cost in passes over STS-B dev. Work that they share counts once."""
    work: dict[object, float] = {}
    has_the_seven = any(row.data == "sts" and not (row.making or row.reading) for row in rows)
    for row in rows:
        if making := row.making:
            work[making.name] = _REDUCED_RUN if reduced else making.passes
        readout, (passes, sets) = row.reading.get("readout"), _DATA.get(row.data, _ONE_SET)
        if reduced:
            passes = sets * REDUCED_ITEMS / 1500
        if readout == "static":
            work[row.name] = passes * _STATIC
        elif row.data in _DATA or not has_the_seven:
            made = making.name if making else None
            what = made, row.base, row.data, row.reading.get("template"), bool(readout)
            work[what] = passes * (_BARE if readout else 1)
    return sum(work.values())


class WholeProgress:
    """Turns the progress of each row's own command into that of all the rows."""

    def __init__(self, show: Callable[[Status], None], reduced: bool) -> None:
        self._show, self._reduced, self._began = show, reduced, time.perf_counter()
        self._later_seconds = 0.0

    def expect(self, rows: Sequence[PaperRow], seconds_a_pass: float) -> None:
        """Say which rows are left, of which the first is about to run."""
        later = count_passes(rows, self._reduced) - count_passes(rows[:1], self._reduced)
        self._later_seconds = max(later, 0) * seconds_a_pass

    def __call__(self, status: Status) -> None:
        spent = time.perf_counter() - self._began
        left = self._later_seconds + (status.seconds_left or 1)
        whole = {"done": spent, "total": spent + left, "seconds_left": left}
        self._show(status.model_copy(update=whole))


def seconds_a_pass(model: Model) -> float:
    texts = [f"{one} {other}" for one in CALIBRATION[:6] for other in CHECK]
    model.encode(texts[:2])  # the first call is slow
    began = time.perf_counter()
    model.encode(texts, precision="float32")
    return (time.perf_counter() - began) * _PASS / model.embedder.count_tokens(model.recipe, texts)
