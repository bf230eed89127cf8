"""Which task a table holds, and in which columns."""

from collections.abc import Callable, Sequence

from embedders.errors import DataError, SettingError
from prompt_search.data import names
from prompt_search.data.columns import Column, find_texts, named_texts
from prompt_search.data.names import TaskName
from prompt_search.data.table import Table

ROLES: dict[TaskName, tuple[str, ...]] = {
    "similarity": ("sentence1", "sentence2", "score"),
    "duplicates": ("sentence1", "sentence2", "is_duplicate"),
    "triplets": ("anchor", "positive", "negative"),
    "classification": ("text", "label"),
    "retrieval": ("query", "answer"),
}
"""Each task's columns, in order, by the names that a header could give them."""

Columns = Sequence[Column]


def find_layout(
    table: Table, task: TaskName | None, wanted: Sequence[str]
) -> tuple[TaskName, Columns]:
    if wanted:
        return _as_given(table.choose(wanted), task)
    task = task or _recognise(table)
    if len(columns := _FINDERS[task](table)) != len(ROLES[task]):
        raise DataError(
            f"{str(table.path)!r} lacks the columns for {task}: {', '.join(ROLES[task])}. It has "
            f"{table.titles}. Name them with --columns, or in a header."
        )
    return task, columns


def measure_of(table: Table) -> TaskName | None:
    """The task of a table that has two texts, and says how alike they are."""
    columns, named = table.columns, named_texts(table.columns)
    # Beside a column of fractions, short texts that repeat are queries or words, and no labels.
    is_graded = len(columns) == 3 and any(c.is_numeric and not c.is_whole for c in columns)
    if len(named) < 2 and sum(c.is_words if is_graded else c.is_text for c in columns) < 2:
        return None
    # Beside a question and its answer, or a text and its label, a bare number is no score.
    by_name = any(column.named(names.ANSWER) for column in named)
    by_name |= len(named) < 2 and any(c.named(names.LABEL) and c.is_words for c in columns)
    return next(map(_of_pairs, _measures(table, _two_texts(table), by_name=by_name)), None)


def _as_given(columns: list[Column], task: TaskName | None) -> tuple[TaskName, Columns]:
    if len(columns) == 3 and _is_measure(columns[0]) and not _is_measure(columns[2]):
        columns = [*columns[1:], columns[0]]
    last = columns[-1]
    if task is None and len(columns) == 2:
        task = "retrieval" if last.is_text else "classification"
    elif task is None:
        task = _of_pairs(last) if _is_measure(last) else "triplets"
    if len(set(columns)) != len(columns) or len(columns) != len(ROLES[task]):
        raise SettingError(
            f"--columns needs {len(ROLES[task])} different ones for {task}: "
            f"{', '.join(ROLES[task])}. It has {', '.join(map(str, columns))}."
        )
    return task, columns


def _recognise(table: Table) -> TaskName:
    columns = table.columns
    texts, named = find_texts(columns), named_texts(columns)
    labelled = any(column.named(names.LABEL) for column in columns)
    if len(texts) > 2 and any(column.named(names.NEGATIVE) for column in texts):
        return "triplets"
    if len(texts) > 1 and any(column.is_nli for column in columns):
        raise DataError(
            f"{str(table.path)!r} has NLI labels, which are for training. Give it as --corpus."
        )
    if len(named) < 2 and labelled and any(column.named(names.MESSAGE) for column in columns):
        return "classification"
    if task := measure_of(table):
        return task
    if len(named) > 1 and not (labelled and named[0].named(names.PAIRED)):
        return "retrieval"
    if len(named) < 2 and _labelled(table) and (labelled or len(texts) == 1):
        return "classification"
    if len(named) < 2 and 2 in (len(texts), sum(column.is_text for column in columns)):
        return "retrieval"
    if len(texts) == 3 and not table.header:
        return "triplets"
    raise DataError(
        f"{str(table.path)!r} holds no task that can be told from its columns ({table.titles}). "
        "It needs two texts and a score or a yes or no; an anchor, a positive and a negative; a "
        "text and its label; or a query and its answer. Name them with --columns."
    )


def _is_measure(column: Column) -> bool:
    return column.is_numeric or column.is_verdict


def _of_pairs(measure: Column) -> TaskName:
    return "duplicates" if measure.is_verdict or measure.named(names.VERDICT) else "similarity"


def _two_texts(table: Table) -> list[Column]:
    """By name, or else the two longest."""
    if len(named := named_texts(table.columns)) > 1:
        return named[:2]
    words = [c for c in table.columns if c.is_words and not c.named(names.SCORE)]
    longest = sorted(words, key=lambda column: (not column.is_text, -column.length))[:2]
    return sorted(longest, key=lambda column: column.place)


def _measures(table: Table, texts: Columns, *, by_name: bool = False) -> list[Column]:
    """The columns that could say how alike two texts are."""
    others = [column for column in table.columns if column not in texts]
    # A column that is named as the score stays the score, so that its bad cells are reported.
    if named := [column for column in others if column.named(names.SCORE, names.VERDICT)]:
        exact = [column for column in named if column.name == "score"]
        broken = [column for column in named[:1] if not column.named(names.LABEL)]
        return exact or list(filter(_is_measure, named)) or broken
    found = [c for c in others if _is_measure(c) and not c.is_id and not by_name]
    # Years and ids are whole and large.
    modest = [column for column in found if not column.is_whole or max(column.numbers) <= 100]
    return modest or (found if len(others) == 1 else [])


def _scored(table: Table) -> Columns:
    texts = _two_texts(table)
    others = [column for column in table.columns if column not in texts]
    measures = _measures(table, texts) or (others if len(others) == 1 else [])
    if len(measures) > 1:
        places = " and ".join(str(column.place + 1) for column in measures)
        raise DataError(
            f"{str(table.path)!r}: columns {places} could each be the score. Name the two texts "
            "and the score with --columns."
        )
    return [*texts, *measures]


def _labelled(table: Table) -> Columns:
    texts = sorted(find_texts(table.columns), key=lambda c: (not c.named(names.TEXT), -c.length))
    others = [column for column in table.columns if column not in texts[:1]]
    named = [column for column in others if column.named(names.LABEL) and column.cells]
    labels = named or [c for c in others if c.is_category and not c.named(names.ID)]
    words = [column for column in labels if not column.is_numeric] or labels
    if len(words) > 1:
        raise DataError(
            f"{str(table.path)!r}: {' and '.join(map(str, words))} could each be the label. Name "
            "the text and the label with --columns."
        )
    return [*texts[:1], *words] if words else []


def _labelled_or_two(table: Table) -> Columns:
    return _labelled(table) or sorted(_two_texts(table), key=lambda column: -column.length)


def _asked(table: Table) -> Columns:
    """Unless names say otherwise, the query comes first, or is much the shorter."""
    texts = _two_texts(table)
    unnamed = len(texts) == 2 > len(named_texts(table.columns))
    if unnamed and not texts[0].named(names.QUERY):
        backwards = texts[1].named(names.QUERY) or texts[0].named(names.ANSWER)
        return texts[::-1] if backwards or texts[0].length > 2 * texts[1].length else texts
    return texts


_FINDERS: dict[TaskName, Callable[[Table], Columns]] = {
    "similarity": _scored,
    "duplicates": _scored,
    "triplets": lambda table: find_texts(table.columns),
    "classification": _labelled_or_two,
    "retrieval": _asked,
}
