"""Embedding a file of texts, in constant memory."""

import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from embedders.errors import DataError, RunError
from embedders.files import writing
from embedders.model import Model
from embedders.precision import Precision
from embedders.recipe import Role, check_choice
from prompt_search.api.load import load
from prompt_search.data.table import TABLES
from prompt_search.data.text import DEFAULT_ENCODING, read_lines
from reports.record import Status

_LINES_AT_ONCE = 4096


@dataclass(frozen=True)
class Embedded:
    output: str
    texts: int
    dimensions: int
    cut_texts: int

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return asdict(self)


def embed(
    model: Model | str | Path,
    file: str | Path,
    output: str | Path,
    *,
    template: str | None = None,
    role: Role = "default",
    encoding: str = DEFAULT_ENCODING,
    device: str = "auto",
    precision: Precision | None = None,
    progress: Callable[[Status], None] | None = None,
) -> Embedded:
    """Write a float32 `.npy` with one row for each line of `file`, blank lines included.

    `output` appears only once it is whole.
    """
    file, output = Path(file).expanduser(), Path(output).expanduser()
    check_choice("role", role, Role)
    count = _count_lines(file, encoding)
    if output.exists() and output.samefile(file):
        raise RunError(f"The output {str(output)!r} is the input file. Name another.")
    with writing(output) as scratch, scratch.open("wb") as out:
        loaded = load(model, template=template, device=device, precision=precision)
        width = loaded.dimensions
        header = {"descr": "<f4", "fortran_order": False, "shape": (count, width)}
        np.lib.format.write_array_header_1_0(out, header)
        done = cut = 0
        began = time.perf_counter()
        for texts in _chunks(read_lines(file, encoding)):
            if progress:
                left = (time.perf_counter() - began) * (count - done) / done if done else None
                progress(Status(stage="Embedding", done=done, total=count, seconds_left=left))
            vectors, newly_cut = loaded.embed(texts, role)
            out.write(vectors.astype("<f4").tobytes())
            cut += newly_cut
            done += len(texts)
        if done != count:
            raise DataError(f"{str(file)!r} changed while it was read. Run the command again.")
    return Embedded(str(output), count, width, cut)


def _count_lines(file: Path, encoding: str) -> int:
    """Reading it all first also finds a bad byte before the long work."""
    if file.suffix.lower() in TABLES or (file.exists() and not file.is_file()):
        raise DataError(f"{str(file)!r} is not a plain text file. Give one with a text a line.")
    if not (count := sum(1 for _ in read_lines(file, encoding))):
        raise DataError(f"{str(file)!r} is empty. Give a file with a text a line.")
    return count


def _chunks(lines: Iterator[str]) -> Iterator[list[str]]:
    while chunk := list(islice(lines, _LINES_AT_ONCE)):
        yield chunk
