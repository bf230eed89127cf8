"""Reading the words and definitions that T5 learns templates from."""

import logging
from pathlib import Path

from embedders.errors import DataError
from generators.t5 import Example
from prompt_search.data import BUNDLED
from prompt_search.data.table import Row, read_table
from prompt_search.data.text import DEFAULT_ENCODING

log = logging.getLogger("prompt_search")

_WORDS = {"word", "words", "term", "lemma", "label"}
_DEFINITIONS = {"definition", "definitions", "gloss", "meaning", "sentence", "text"}
_TITLES = 10  # the rows in which a header is looked for
_SHAPE = "Each row needs a word and its definition, separated by a tab, a comma or a semicolon."


def read_examples(
    path: str | Path | None = None, encoding: str = DEFAULT_ENCODING
) -> list[Example]:
    """A table of words and their definitions. Without one, the bundled list."""
    file = Path(path).expanduser() if path else BUNDLED / "examples.tsv"
    table = read_table(file, encoding if path else DEFAULT_ENCODING, columns=2)
    header = next((row for row in table.rows[:_TITLES] if _named_columns(row)), None)
    named = _named_columns(header) if header else None
    # With no header below it, a row of one cell is more likely a broken example than a title.
    rows = [row for row in table.rows if not header or row.line > header.line]
    if all(row.filled < 2 for row in rows):
        raise DataError(f"{str(file)!r} holds no examples. {_SHAPE}")
    width = len(header.cells) if header else 2
    word, definition = named or sorted((0, 1), key=lambda c: sum(len(r.cell(c)) for r in rows))
    for row in rows:
        if not (row.cell(word) and row.cell(definition)) or any(row.cells[width:]):
            raise DataError(
                f"{str(file)!r}, line {row.line}, is not an example. {_SHAPE} Further columns "
                "need a header that names `word` and `definition`."
            )
    if path:
        log.info("%s: %s examples, with the words in column %d.", file, f"{len(rows):,}", word + 1)
    return [Example(row.cell(word), row.cell(definition)) for row in rows]


def _named_columns(header: Row) -> tuple[int, int] | None:
    names = [cell.lower() for cell in header.cells]
    words, definitions = (
        [column for column, name in enumerate(names) if name in known]
        for known in (_WORDS, _DEFINITIONS)
    )
    return (words[0], definitions[0]) if words and definitions else None
