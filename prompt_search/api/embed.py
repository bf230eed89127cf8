"""Embedding a file of texts. A text file takes constant memory."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from embedders.errors import DataError, RunError
from embedders.files import check_ours, writing
from prompt_search.data.texts import read_column
from prompt_search.models.load import load
from prompt_search.outputs import is_vectors, vectors_header
from prompt_search.settings.command import command
from prompt_search.settings.using import EmbedSettings
from prompt_search.tasks.finding import column_names
from reports.record import Status

log = logging.getLogger("prompt_search")

LINES_AT_ONCE = 4096
_CHARACTERS_AT_ONCE = 4_000_000


@dataclass(frozen=True)
class Embedded:
    output: str
    texts: int
    dimensions: int
    cut_texts: int

    def to_json(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        return asdict(self)


@command(EmbedSettings)
def embed(settings: EmbedSettings) -> Embedded:
    """Write a float32 `.npy` with one row for each line of a file, blank lines included.

    A table gives one for each row of its column of text. The output appears only once it is whole.
    """
    file, output = Path(settings.file).expanduser(), Path(settings.output).expanduser()
    if file.exists() and not file.is_file():
        raise DataError(f"{str(file)!r} is not a plain file. Give a table, or a text a line.")
    read = read_column(file, settings.encoding, column_names(settings.columns), settings.header)
    # Reading it all first also finds a bad byte before the long work.
    has_text = Counter(bool(text.strip()) for text in read())
    count = has_text.total()
    if not has_text[True]:
        raise DataError(f"{str(file)!r} is empty. Give a table, or a file with a text a line.")
    if has_text[False]:
        log.warning("%s of the %s rows have no text. Each keeps its row.", has_text[False], count)
    if output.exists() and output.samefile(file):
        raise RunError(f"The output {str(output)!r} is the input file. Name another.")
    if output.is_file():
        check_ours(output, is_vectors)
    with writing(output) as scratch, scratch.open("wb") as out:
        loaded = load(
            settings.model,
            template=settings.template,
            device=settings.device,
            precision=settings.precision,
            trust_remote_code=settings.trust_remote_code,
        )
        has_sides = loaded.recipe.side("query") != loaded.recipe.side("document")
        if has_sides and settings.role == "default":
            log.warning(
                "The model has a prompt for each side. For documents, give --role document."
            )
        width = loaded.dimensions
        out.write(vectors_header(count, width))
        done = cut = 0
        began = time.perf_counter()
        for texts in _chunks(read()):
            if settings.progress:
                left = (time.perf_counter() - began) * (count - done) / done if done else None
                settings.progress(
                    Status(stage="Embedding", done=done, total=count, seconds_left=left)
                )
            vectors, newly_cut = loaded.embed(texts, settings.role)
            out.write(vectors.astype("<f4").tobytes())
            cut += newly_cut
            done += len(texts)
        if done != count:
            raise DataError(f"{str(file)!r} changed while it was read. Run the command again.")
    return Embedded(str(output), count, width, cut)


def _chunks(lines: Iterator[str]) -> Iterator[list[str]]:
    chunk, characters = [], 0
    for line in lines:
        chunk.append(line)
        characters += len(line)
        if len(chunk) >= LINES_AT_ONCE or characters >= _CHARACTERS_AT_ONCE:
            yield chunk
            chunk, characters = [], 0
    if chunk:
        yield chunk
