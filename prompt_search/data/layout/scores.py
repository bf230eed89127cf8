"""Finding and reading two texts and their score, or their yes or no."""

from pathlib import Path

from prompt_search.data.labelled import Origins, Pair
from prompt_search.data.layout import roles
from prompt_search.data.layout.measures import measures
from prompt_search.data.layout.roles import Columns
from prompt_search.data.tables.columns import number, verdict
from prompt_search.data.tables.rows import TableRequest
from prompt_search.data.tables.table import Table, UnsureError, read_table


def find_scored_columns(table: Table) -> Columns:
    texts = roles.two_texts(table.columns)
    others = [column for column in table.columns if column not in texts]
    found = measures(table, texts)
    if not found and len(others) == 1:
        found = others
    if len(found) > 1:
        places = " and ".join(str(column.place + 1) for column in found)
        raise UnsureError(f"{table}: columns {places} could each be the score.")
    return [*texts, *found]


def read_scores(table: Table, columns: Columns, *, is_verdict: bool) -> Origins:
    column = columns[2]
    pairs, numbers = [], []
    for row in table.rows:
        [cell] = table.cells(row, [column])
        if not cell:
            table.skip(row, "no score")
            continue
        first, second = table.texts(row, columns[:2])
        value = verdict(cell) if is_verdict else number(cell)
        if value is None:
            fault = "neither yes nor no" if is_verdict else "not a number"
            raise table.error(
                row, f"the score {cell[:40]!r} in {column} is {fault}. Correct it, or leave it out."
            )
        pairs.append(Pair(first, second, float(value)))
        numbers.append(table.number(row))
    if roles.is_query(columns[0]) and is_verdict:
        table.notes.append("To rank the answers to each query instead, give --task retrieval.")
    return Origins(pairs, numbers)


def read_pairs(path: Path) -> list[Pair]:
    """Read a table that is known to hold scored pairs."""
    table = read_table(path, TableRequest())
    columns = find_scored_columns(table)
    if len(columns) != 3:
        raise table.refusal("does not hold two texts and their score. Fetch the data again.")
    return list(read_scores(table, columns, is_verdict=False).rows)
