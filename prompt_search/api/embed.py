"""Embedding a file's rows, in constant memory."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from embedders.errors import SettingError
from embedders.files import check_ours
from embedders.kernels import keep_few_kernels
from embedders.recipe import Role
from prompt_search.api.rows import (
    announce_texts,
    check_is_another,
    kept_places,
    open_rows,
    texts_of,
    with_progress,
)
from prompt_search.api.vector_files import Batch, Writer, as_array, as_listing, as_parquet, as_rows
from prompt_search.data.streams import TextFile
from prompt_search.models.load import load, saved_recipe
from prompt_search.models.model import Model
from prompt_search.outputs import is_array, is_passages, is_vector_table
from prompt_search.predictors.bm25 import BM25
from prompt_search.settings.command import command
from prompt_search.settings.using import EmbedSettings, OpeningOptions

log = logging.getLogger("prompt_search")


@dataclass(frozen=True)
class Embedded:
    output: str
    texts: int
    dimensions: int
    cut_texts: int
    passages: int | None = None
    """This is the number of vectors, if each is of a passage."""
    rows: str | None = None
    """This file then has the row that each came from, counted from 0."""
    listing: str | None = None
    """This file has each vector's text, with any sparse vector, and any file that it is of."""

    def to_json(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        return asdict(self)


@command(EmbedSettings)
def embed(settings: EmbedSettings) -> Embedded:
    """Write a float32 vector for each line of a file, blank lines included.

    A table gives one for each row of its column of text, and a folder one for each document. The
    output appears only once it is whole. A model that ranks with keywords also writes the passages
    and their sparse vectors, to NAME.passages.jsonl.
    """
    path, output = Path(settings.file).expanduser(), Path(settings.output).expanduser()
    is_table = output.suffix.lower() == ".parquet"
    if settings.keep is not None and not is_table:
        raise SettingError("--keep is for an --output that ends in .parquet. Drop it, or give one.")
    file = open_rows(path, settings)
    if file.empty:
        log.warning("%s of the %s rows have no text. Each keeps its row.", file.empty, file.count)
    rows_file = output.with_suffix(".rows.npy") if settings.passages and not is_table else None
    for each in filter(None, [output, rows_file]):
        check_is_another(each, path)
        if each.is_file():
            check_ours(each, is_vector_table if is_table else is_array)

    model = _load(settings)
    if model.recipe.passages and settings.passages is None and settings.role != "query":
        _check_none_is_cut(model, file, settings.role)
    keywords = listing = None
    if isinstance(model.predictor, BM25) and settings.role != "query":
        keywords = model.predictor
    if keywords or (path.is_dir() and not is_table):
        listing = output.with_suffix(".passages.jsonl")
        check_ours(listing, is_passages)

    announce_texts(model, file, settings.role)
    vectors = cut = 0
    with ExitStack() as files:
        writers = [files.enter_context(_output(output, file, model.dimensions, settings))]
        if rows_file:
            writers.append(files.enter_context(as_rows(rows_file)))
        if listing:
            writers.append(files.enter_context(as_listing(listing, keywords, path.is_dir())))
        for batch in _embedded(model, file, settings):
            for write in writers:
                write(batch)
            vectors += len(batch.vectors)
            cut += batch.cut_texts
    return Embedded(
        output=str(output),
        texts=file.count,
        dimensions=model.dimensions,
        cut_texts=0 if settings.passages else cut,
        passages=vectors if settings.passages else None,
        rows=str(rows_file) if rows_file else None,
        listing=str(listing) if listing else None,
    )


def _output(output: Path, file: TextFile, dimensions: int, settings: EmbedSettings) -> Writer:
    if output.suffix.lower() != ".parquet":
        return as_array(output, dimensions)
    places = kept_places(file, settings)
    if settings.passages and settings.keep is None:  # a passage takes its whole text's place
        places = [place for place in places if place not in file.text_places]
    return as_parquet(output, file, places, dimensions, in_passages=bool(settings.passages))


def _embedded(model: Model, file: TextFile, settings: EmbedSettings) -> Iterator[Batch]:
    done = 0
    for rows in with_progress(file, "Embedding", settings):
        passages = [list(row.texts) for row in rows]
        if settings.passages:
            passages = model.embedder.passages(model.recipe, texts_of(rows), settings.role)
        yield Batch(done, rows, passages, *model.embed(list(chain(*passages)), settings.role))
        done += len(rows)


def _load(settings: EmbedSettings) -> Model:
    keep_few_kernels()
    model = load(settings.model, template=settings.template, **settings.values_of(OpeningOptions))
    is_shipped = isinstance(settings.model, str | Path) and saved_recipe(settings.model) is None
    has_sides = model.recipe.side("query") != model.recipe.side("document")
    if is_shipped and has_sides and settings.role == "default":
        log.warning("The model has a prompt for each side. For documents, give --role document.")
    return model


def _check_none_is_cut(model: Model, file: TextFile, role: Role) -> None:
    """Passages would shift the rows, and a cut document is not what the run has scored."""
    cut = 0
    for rows in file.batches():
        divided = model.embedder.passages(model.recipe, texts_of(rows), role)
        cut += sum(len(each) > 1 for each in divided)
    if cut:
        raise SettingError(
            f"This model was scored with long documents in passages, and {cut:,} of these texts "
            "are that long. Give --passages for a vector a passage, as it was scored, or "
            "--no-passages for one vector a row, of each text's beginning."
        )
