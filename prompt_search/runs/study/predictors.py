"""Keeping a fitted predictor for a resumed run: in the study, or if it is large in a file."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from embedders.errors import ModelError
from embedders.saving import read_arrays, save_arrays
from prompt_search.predictors.protocol import Predictor
from prompt_search.runs.layout import CHECKPOINTS
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import pack_predictor, unpack_predictor

_MOST_BYTES = 50_000_000
"""A note takes several times its size in memory, and a database refuses one of a gigabyte."""


def remembered_predictor(
    study: Study, name: str, fit: Callable[[], Predictor], run_folder: Path
) -> Predictor:
    """Give the predictor that the study has by this name, and call `fit` if it has none."""
    folder = run_folder / CHECKPOINTS / "predictors"

    def work() -> dict[str, Any]:
        fitted = fit()
        if fitted.arrays is None or fitted.arrays.nbytes <= _MOST_BYTES:
            return pack_predictor(fitted)
        save_arrays(fitted.arrays, folder)
        return pack_predictor(replace(fitted, arrays=None)) | {"file": fitted.arrays.hash}

    def read(note: dict[str, Any]) -> Predictor:
        if "file" not in note:
            return unpack_predictor(note)
        return replace(unpack_predictor(note), arrays=read_arrays(folder, note["file"]))

    note = study.remember(name, work)
    try:
        return read(note)
    except ModelError:  # the checkpoints were removed, or are on another machine
        study.set_note(name, work())
        return read(study.note(name))
