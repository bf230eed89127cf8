"""The STS files in SentEval's layout: raw tab-separated lines, where a quote is just text."""

from pathlib import Path

from embedders.errors import DataError
from prompt_search.data.labelled import Pair
from prompt_search.data.tables.text import read_lines


def read_columns(path: Path, columns: tuple[int, int, int], *, skip: int = 0) -> list[Pair]:
    """Read pairs from these columns of text, text and score, after `skip` header lines."""
    lines = list(enumerate(read_lines(path), start=1))[skip:]
    return [_pair(path, number, line, columns) for number, line in lines if line.strip()]


def read_year(folder: Path) -> list[Pair]:
    """Read all the subsets of one year's test set, without the pairs that were never scored."""
    pairs = []
    for texts in sorted(folder.glob("STS.input.*.txt")):
        gold = texts.with_name(texts.name.replace(".input.", ".gs."))
        lines, scores = list(read_lines(texts)), list(read_lines(gold))
        if len(lines) != len(scores):
            raise DataError(f"{str(gold)!r} lacks one line for each pair. Fetch the data again.")
        for number, (line, score) in enumerate(zip(lines, scores, strict=True), start=1):
            if score.strip():
                pairs.append(_pair(texts, number, f"{score}\t{line}", (1, 2, 0)))
    return pairs


def _pair(path: Path, number: int, line: str, columns: tuple[int, int, int]) -> Pair:
    cells = line.split("\t")
    try:
        return Pair(cells[columns[0]], cells[columns[1]], float(cells[columns[2]]))
    except (IndexError, ValueError) as error:
        raise DataError(
            f"{str(path)!r}, line {number}: not a scored pair. Fetch the data again."
        ) from error
