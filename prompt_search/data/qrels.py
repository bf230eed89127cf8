"""Relevance judgements by id, in BEIR's three columns or TREC's four."""

import re
from pathlib import Path

from prompt_search.data.tables.columns import Column, grade
from prompt_search.data.tables.rows import Row, TableRequest
from prompt_search.data.tables.table import Table, read_sheet, table_of

_HEADERS = (
    re.compile(r"(query|q|question|topic)_?(id|no)?"),
    re.compile(r"(corpus|doc|document|d|passage|p)_?(id|no)?"),
    re.compile(r"score|rel|relevance|relevant|label|grade|judge?ment"),
)
# TREC's second column is the round of judging, which nothing uses.
_PLACES_BY_WIDTH = {3: (0, 1, 2), 4: (0, 2, 3)}


def read_qrels(path: Path, encoding: str) -> tuple[Table, list[Column]]:
    """Return the table, and its columns for the query's id, the document's id and the grade."""
    sheet = read_sheet(path, TableRequest(encoding))
    sheet.rows = [_split_at_spaces(row) for row in sheet.rows]
    # Ids such as q1 and Q0 look like the names of columns, but only data has a grade.
    has_grade = bool(sheet.rows) and any(grade(cell) is not None for cell in sheet.rows[0].cells)
    table = table_of(path, sheet, TableRequest(header=False if has_grade else None))
    named = [column for pattern in _HEADERS for column in table.columns if column.named(pattern)]
    if len(named) == len(_HEADERS):
        return table, named
    places = _PLACES_BY_WIDTH.get(len(table.columns))
    if places is None:
        raise table.refusal(
            f"has {len(table.columns)} columns, and so is no file of judgements. Give query-id, "
            "corpus-id and score, or TREC's query, iteration, document and relevance."
        )
    columns = [table.columns[place] for place in places]
    for row in table.rows:
        if not row.cell(columns[2].place):
            raise table.error(row, f"it has no grade in {columns[2]}. Fill it in.")
    return table, columns


def _split_at_spaces(row: Row) -> Row:
    if len(row.cells) == 1:
        return Row(row.line, row.cells[0].split())
    return row
