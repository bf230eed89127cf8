"""Finding a column of labels, and checking that each cell and each text has only one."""

import re
from collections import Counter
from collections.abc import Callable, Sequence

from prompt_search.data.corpus import identity
from prompt_search.data.layout import roles
from prompt_search.data.layout.doubt import UnsureError
from prompt_search.data.layout.roles import Columns
from prompt_search.data.tables import names
from prompt_search.data.tables.columns import Column, is_prose
from prompt_search.data.tables.rows import Nested
from prompt_search.data.tables.table import Table

_BITS = {"0", "1", "0.0", "1.0"}
_SEPARATOR = re.compile(r"\s*[,;|]\s*|\s+(?=__label__)|(?<=\d) +(?=\d)")


def first_with_several(column: Column) -> str | None:
    """Return a cell that lists several labels, such as `0,1` or `['a', 'b']`, if there is one.

    A label may hold a comma, so its parts must also turn up apart from each other.
    """
    parts_of = {cell: _parts(cell) for cell in dict.fromkeys(column.cells)}
    alone = {parts[0] for parts in parts_of.values() if len(parts) == 1}
    uses = Counter(part for parts in parts_of.values() for part in set(parts))
    for cell, parts in parts_of.items():
        if len(parts) < 2:
            continue
        if _is_list(cell):
            is_vector = not alone and set(parts) <= _BITS
            if not is_vector or sum(map(float, parts)) > 1:
                return cell
        elif alone.intersection(parts) and all(uses[p] > 1 or p.isdecimal() for p in parts):
            return cell
    return None


def has_several(column: Column) -> bool:
    """Return whether some cell of a column lists several labels, as text or as a list."""
    is_listed = any(isinstance(cell, Nested) and cell.members for cell in column.cells)
    return is_listed or first_with_several(column) is not None


def label_reader(column: Column) -> Callable[[str], set[str]]:
    """Return the function that gives the labels in a cell of this column."""
    lists = [_parts(cell) for cell in column.distinct if _is_list(cell)]
    is_multi_hot = len(set(map(len, lists))) == 1 and all(set(parts) <= _BITS for parts in lists)

    def read(cell: str) -> set[str]:
        if isinstance(cell, Nested):
            return set(cell.members)
        if (lists or column.is_nested) and not _is_list(cell):
            return {cell}
        if is_multi_hot:
            return {str(place) for place, bit in enumerate(_parts(cell)) if float(bit)}
        return {part.strip("'\"").removeprefix("__label__") for part in _parts(cell)}

    return read


def conflict_warning(rows: Sequence[tuple[str, str]], column: Column) -> str | None:
    """Return a warning if some texts have different labels in different rows."""
    first_label: dict[int, str] = {}
    conflicts: dict[int, str] = {}
    for text, label in rows:
        key = hash(identity(text))
        earlier = first_label.setdefault(key, label)
        if earlier != label and key not in conflicts:
            conflicts[key] = f"{text[:60]!r} has both {earlier[:40]!r} and {label[:40]!r}"
    if not conflicts:
        return None
    return (
        f"Texts with conflicting labels in {column}: {len(conflicts):,}. For example, "
        f"{next(iter(conflicts.values()))}. No model can be right on both rows, so keep one label "
        "for each text."
    )


def _is_list(cell: str) -> bool:
    return cell.startswith("[") and cell.endswith("]")


def _parts(cell: str) -> list[str]:
    if _is_list(cell):
        quoted = re.findall(r"'[^']*'|\"[^\"]*\"", cell)
        return quoted or re.split(r"[,\s]+", cell[1:-1].strip())
    return [part for part in _SEPARATOR.split(cell) if part]


def find_labels(table: Table, texts: Columns) -> list[Column]:
    """Return the columns that could be the label, less any that only numbers another's words."""
    others = [column for column in table.columns if column not in texts and column.cells]
    labels = [column for column in others if column.named(names.LABEL)]
    if not labels:
        labels = [c for c in others if c.is_category and not c.named(names.ID, names.BOOKKEEPING)]
    if not labels:
        labels = [c for c in others if c.is_category and c.named(names.LABEL_NUMBER)]
    if not labels and len(texts) == 1:
        labels = [
            c for c in others if c.repeats and not c.mostly(is_prose) and first_with_several(c)
        ]
    if len(labels) > 1 or len(texts) > 1:
        labels = [column for column in labels if len(column.distinct) > 1 or column.is_nested]
    words = [column for column in labels if not column.is_numeric]
    numbers = [column for column in labels if column.is_numeric]
    return words + [c for c in numbers if not any(_match(table, c, other) for other in words)]


def _match(table: Table, first: Column, second: Column) -> bool:
    """Return whether two columns divide the rows in the same way."""
    pairs = {(row.cell(first.place), row.cell(second.place)) for row in table.rows}
    filled = [pair for pair in pairs if all(pair)]
    return len(filled) == len(first.distinct) == len(second.distinct)


def find_labelled_columns(table: Table) -> Columns:
    texts = roles.main_texts(table.columns)
    labels = find_labels(table, texts[:1])
    if not labels:
        return sorted(roles.two_texts(table.columns), key=lambda column: -column.length)
    for role, found in (("label", labels), ("text", [c for c in texts if c not in labels])):
        if len(found) > 1:
            listed = " and ".join(map(str, found))
            raise UnsureError(f"{str(table.path)!r}: {listed} could each be the {role}.")
    return [*texts[:1], *labels]
