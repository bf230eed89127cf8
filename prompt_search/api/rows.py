"""What `embed` and `predict` share: a file's rows on their way to an output."""

import time
from collections.abc import Iterator
from pathlib import Path

from embedders.endpoint.address import announce
from embedders.errors import RunError
from embedders.recipe import ENDPOINT, Role
from prompt_search.data.streams import TextFile, TextRow, open_texts
from prompt_search.data.tables.rows import TableRequest
from prompt_search.models.model import Model
from prompt_search.settings.using import FileOptions
from prompt_search.status import Status
from prompt_search.tasks.finding import column_names


def open_rows(path: Path, options: FileOptions, texts: int = 1) -> TextFile:
    columns = column_names(options.columns)
    request = TableRequest(options.encoding, columns, header=options.header, row_for_row=True)
    return open_texts(path, request, texts)


def kept_places(file: TextFile, options: FileOptions) -> list[int]:
    """Give the places of the columns that the output is to have."""
    return file.places_of(column_names(options.keep)) or list(range(len(file.fields)))


def check_is_another(output: Path, file: Path) -> None:
    if output.exists() and file.exists() and output.samefile(file):
        raise RunError(f"The output {str(output)!r} is the input file. Name another.")


def announce_texts(model: Model, file: TextFile, role: Role) -> None:
    """Say what an endpoint is about to get."""
    if model.recipe.backend == ENDPOINT:
        counts = (
            model.embedder.count_tokens(model.recipe, texts_of(r), role) for r in file.batches()
        )
        announce(model.recipe.base, sum(counts))


def texts_of(rows: list[TextRow]) -> list[str]:
    return [text for row in rows for text in row.texts]


def with_progress(file: TextFile, stage: str, options: FileOptions) -> Iterator[list[TextRow]]:
    done, began = 0, time.perf_counter()
    for rows in file.batches():
        if options.progress:
            left = (time.perf_counter() - began) * (file.count - done) / done if done else None
            options.progress(Status(stage=stage, done=done, total=file.count, seconds_left=left))
        yield rows
        done += len(rows)
