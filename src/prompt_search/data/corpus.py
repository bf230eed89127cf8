"""Unlabelled texts to fit on: reading them, and drawing a sample that holds no scored text."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import blake2b
from itertools import dropwhile
from pathlib import Path
from statistics import mode

from embedders.errors import DataError
from prompt_search.data.table import TABLES, Row, read_table
from prompt_search.data.text import read_lines
from reports.record import Fit

MOST_TEXTS = 3000
FEWEST_TEXTS = 100

COLUMN_NAME = re.compile(r"[\w-]*( [\w-]+)?", re.ASCII)


@dataclass(frozen=True)
class Corpus:
    about: Fit
    texts: list[str]

    def require(self, count: int = FEWEST_TEXTS) -> None:
        if len(self.texts) < count:
            removed = self.about.test_texts_removed + self.about.dev_texts_removed
            beside = f", beside {removed:,} that are scored and so left out" if removed else ""
            raise DataError(
                f"{self.about.name!r} has too few texts to fit a whitening: {len(self.texts):,}"
                f"{beside}. Give a --corpus with at least {count:,} distinct ones."
            )


def identity(text: str) -> str:
    """The same for texts that differ only in case and spacing."""
    return "".join(text.casefold().split())


def draw(
    name: str,
    texts: Iterable[str],
    seed: int,
    *,
    test: Iterable[str] = (),
    dev: Iterable[str] = (),
    cross_fitted: bool = False,
) -> Corpus:
    """Distinct texts, drawn by their hashes: their order has no say, and few are held at once."""
    scored = dict.fromkeys(map(identity, dev), "dev") | dict.fromkeys(map(identity, test), "test")
    removed: dict[str, str] = {}
    kept: dict[bytes, str] = {}
    for text in texts:
        if (same := identity(text)) in scored:
            removed[same] = scored[same]
        elif same:
            kept.setdefault(blake2b(f"{seed} {same}".encode()).digest(), text.strip())
            if len(kept) >= 4 * MOST_TEXTS:
                kept = dict(sorted(kept.items())[:MOST_TEXTS])
    sample, counts = [kept[key] for key in sorted(kept)[:MOST_TEXTS]], Counter(removed.values())
    about = Fit(
        name=name,
        texts=len(sample),
        test_texts_removed=counts["test"],
        dev_texts_removed=counts["dev"],
        cross_fitted=cross_fitted,
    )
    return Corpus(about, sample)


def read_texts(path: Path, encoding: str) -> Iterator[str]:
    """The lines of a text file, or the cells of a CSV's or a TSV's columns of prose."""
    if path.suffix.lower() not in TABLES:
        return read_lines(path, encoding)
    rows = read_body(path, encoding)
    columns = range(max((len(row.cells) for row in rows), default=0))
    letters = [sum(sum(map(str.isalpha, row.cell(c))) for row in rows[:1000]) for c in columns]
    prose = [column for column in columns if 2 * letters[column] >= max(letters)]
    if rows and all(COLUMN_NAME.fullmatch(rows[0].cell(column)) for column in prose):
        rows = rows[1:]
    return (row.cell(column) for row in rows for column in prose)


def read_body(path: Path, encoding: str) -> list[Row]:
    """A table's rows, with any header but without the titles above it."""
    if path.suffix.lower() in TABLES - {".csv", ".tsv"}:
        raise DataError(f"{str(path)!r} is not a text file, a CSV or a TSV. Save it as one.")
    rows = read_table(path, encoding, columns=2).rows
    width = mode([row.filled for row in rows] or [0])
    if width < 2:  # one column, where a comma is text
        rows = read_table(path, encoding, columns=1).rows
    # An index has no name, so a header may start with an empty cell.
    return list(dropwhile(lambda row: row.filled + (not row.cell(0)) < width, rows))
