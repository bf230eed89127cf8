"""Adding a model's answers to a file's rows, in constant memory."""

import logging
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from embedders.errors import ModelError, RunError, SettingError
from embedders.files import check_ours
from embedders.kernels import keep_few_kernels
from prompt_search.api.rows import (
    announce_texts,
    check_is_another,
    kept_places,
    open_rows,
    texts_of,
    with_progress,
)
from prompt_search.data.streams import TextRow, columns_of
from prompt_search.data.writing import ENDINGS, Field, beside, writing_table
from prompt_search.models.answers import Prediction, kind_of_answer
from prompt_search.models.load import load
from prompt_search.models.model import Model
from prompt_search.outputs import is_predictions
from prompt_search.quiet import quiet_logs
from prompt_search.settings.command import command
from prompt_search.settings.using import OpeningOptions, PredictSettings

log = logging.getLogger("prompt_search")

_TYPES = {"label": str, "labels": list, "match": bool, "similarity": float}
_DIGITS = 4


@dataclass(frozen=True)
class Predicted:
    output: str
    rows: int
    columns: list[str]
    """These were added: the answer's, and its confidence's."""
    rejected: int
    cut_texts: int

    def to_json(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        return asdict(self)


@command(PredictSettings)
def predict(settings: PredictSettings) -> Predicted:
    """Copy a file's rows, and add to each the model's answer and its confidence.

    A rejected text has a confidence and no answer, and a row without a text has neither. The
    output appears only once it is whole.
    """
    path, output = Path(settings.file).expanduser(), Path(settings.output).expanduser()
    _check_output(output, path, settings.overwrite)
    keep_few_kernels()
    model = load(settings.model, **settings.values_of(OpeningOptions))
    kind = kind_of_answer(model.predictor)
    if kind is None:
        raise ModelError(
            "This model gives no labels or matches. Name a run on labelled texts or on duplicates, "
            "or use `embed` for its vectors."
        )
    file = open_rows(path, settings, texts=1 if model.labels else 2)
    if file.empty:
        log.warning("%s of the %s rows lack a text, and get no answer.", file.empty, file.count)
    places = kept_places(file, settings)
    added = [Field(f"predicted_{kind}", _TYPES[kind]), Field("confidence", float)]
    fields = beside([file.fields[place] for place in places], added)

    announce_texts(model, file, "default")
    unanswered = cut = 0
    with writing_table(output, fields) as write:
        for rows in with_progress(file, "Predicting", settings):
            answers, confidences = zip(*_predictions(model, rows, settings.reject), strict=True)
            rounded = [each and round(each, _DIGITS) for each in confidences]
            write([*columns_of(rows, places), answers, rounded])
            unanswered += answers.count(None)
            cut += model.embedder.count_cut(model.recipe, texts_of(rows))
    names = [field.name for field in fields[-2:]]
    return Predicted(str(output), file.count, names, unanswered - file.empty, cut)


def _check_output(output: Path, file: Path, overwrite: bool) -> None:
    """Even our own file is not replaced unasked, since people correct labels in it."""
    if output.suffix.lower() not in ENDINGS:
        raise SettingError(f"Give an --output that ends in one of: {', '.join(ENDINGS)}.")
    check_is_another(output, file)
    if output.is_file() and output.stat().st_size:
        check_ours(output, is_predictions)
        if not overwrite:
            raise RunError(f"{str(output)!r} holds predictions. Name another, or give --overwrite.")


def _predictions(model: Model, rows: Sequence[TextRow], reject: float) -> list[Prediction]:
    filled = [row for row in rows if row.has_texts]
    items = texts_of(filled) if model.labels else [row.texts for row in filled]
    with quiet_logs():  # the cut texts are counted once, at the end
        found = iter(model.predict_with_confidence(items, reject))
    return [next(found) if row.has_texts else Prediction(None, None) for row in rows]
