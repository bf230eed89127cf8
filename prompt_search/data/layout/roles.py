"""Finding which of a table's columns are its texts, and in what order."""

from collections.abc import Sequence

from prompt_search.data.tables import names
from prompt_search.data.tables.columns import Column

Columns = Sequence[Column]


def is_negative(column: Column) -> bool:
    return column.named(names.NEGATIVE)


def is_answer(column: Column) -> bool:
    if column.name == "pos" and column.is_category:  # the part of speech
        return False
    return column.named(names.ANSWER, names.POSITIVE) and not is_negative(column)


def is_query(column: Column) -> bool:
    return column.named(names.QUERY) and not column.named(names.POSITIVE, names.NEGATIVE)


def named_texts(columns: Columns) -> list[Column]:
    """Return the queries, the answers and the negatives, of those that are named so.

    Columns of one role are in the order of their names.
    """
    by_name = sorted(columns, key=lambda column: column.name)
    paired = [column for column in by_name if column.named(names.PAIRED)]
    by_name = [column for column in by_name if not column.is_numeric and not column.is_verdict]
    negatives = [column for column in by_name if is_negative(column) and column.cells]
    if len(paired) > 1:
        return paired + negatives
    queries = _usable([column for column in by_name if is_query(column)])
    answers = [column for column in by_name if is_answer(column)]
    answers = _usable([column for column in answers if column.named(names.POSITIVE)] or answers)
    plain = [column for column in by_name if column.named(names.PAIRED, names.TEXT)]
    if answers and negatives and not (queries or plain):
        # Beside a positive and a negative, the remaining text is the anchor.
        plain = [column for column in text_columns(columns) if column not in answers + negatives]
    if not queries:
        return plain + answers + negatives
    return queries + (answers or plain) + negatives


def text_columns(columns: Columns) -> list[Column]:
    """Return those whose cells are texts. Names count only in a table that has nothing else."""
    texts = [column for column in columns if column.is_text]
    if any(column.is_phrases and not column.is_names for column in texts):
        return [column for column in texts if not column.is_names]
    return texts


def find_texts(columns: Columns) -> list[Column]:
    """Find the texts by name if two are named, and else by their cells, less any mere words."""
    named = named_texts(columns)
    if len(named) > 1:
        return named
    by_cells = text_columns(columns)
    texts = [column for column in columns if column in by_cells or column in named]
    phrases = [column for column in texts if column in named or column.is_phrases]
    return phrases or texts or [column for column in columns if column.is_words][:1]


def two_texts(columns: Columns) -> list[Column]:
    """Find two texts by their names, or else take the two longest."""
    named = named_texts(columns)
    if len(named) > 1:
        return named[:2]
    texts = text_columns(columns)
    words = [c for c in columns if (c.is_words or c in named) and not c.named(names.SCORE)]
    longest = sorted(words, key=lambda c: (c not in texts, not c.is_text, -c.length))[:2]
    return sorted(longest, key=lambda column: column.place)


def query_first(columns: Columns) -> list[Column]:
    """Return two texts. Unless names say otherwise, the query is first, or much the shorter."""
    texts = two_texts(columns)
    if len(texts) < 2 or len(named_texts(columns)) > 1:
        return texts
    first, second = texts
    if is_query(first) or is_answer(second):
        return texts
    if is_query(second) or is_answer(first) or first.length > 2 * second.length:
        return [second, first]
    return texts


def main_texts(columns: Columns) -> list[Column]:
    """Return the texts that a label is likeliest to be about, the longest first."""
    texts = sorted(find_texts(columns), key=lambda column: -column.length)
    bodies = [column for column in texts if not column.named(names.TITLE)] or texts
    for pattern in (names.TEXT, names.MESSAGE, names.QUERY):
        named = [column for column in bodies if column.named(pattern)]
        if named:
            return named
    return bodies


def is_titled_text(texts: Columns) -> bool:
    """Return whether these are named as one text, with its title or its subject."""
    bodies = [column for column in texts if not column.named(names.TITLE)]
    return len(texts) > 1 and len(bodies) == 1 and bodies[0].named(names.TEXT, names.MESSAGE)


def are_twins(texts: Columns) -> bool:
    """Return whether two texts are named as the two sides of a pair."""
    first, second = texts
    are_paired = first.named(names.PAIRED) and second.named(names.PAIRED)
    return are_paired or names.are_twins(first.name, second.name)


def _usable(columns: list[Column]) -> list[Column]:
    """Leave out the empty columns and those of lists, unless there are no others."""
    return [column for column in columns if column.cells and not column.is_nested] or columns
