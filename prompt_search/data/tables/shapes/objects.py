"""The keys within a column's objects, as columns such as `meta.label`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from prompt_search.data.tables import names
from prompt_search.data.tables.memory import MemoryBudget
from prompt_search.data.tables.rows import Nested, as_cell
from prompt_search.data.tables.shapes.grid import Grid, first_of

_DEEPEST = 2


def add_inner_keys(grid: Grid) -> None:
    budget = MemoryBudget(grid.path)
    for field in grid.outer:
        if not field.is_nested:
            continue
        for keys, values in _inner_values(field.values, _DEEPEST):
            budget.spend(cells=len(values))
            title = ".".join(filter(None, [field.title, *keys]))
            grid.add(title, values, names.normal(keys[-1])).is_inner = True


def inner_cell(holder: Any, title: str) -> str:
    """Give one row's cell in the column of this title. `holder` has its values by their keys."""
    if isinstance(holder, Nested):
        holder = holder.value
    if not isinstance(holder, dict):
        return ""
    if title in holder:
        return as_cell(holder[title])
    found = (
        inner_cell(value, title.removeprefix(f"{key}.") if key else title)
        for key, value in holder.items()
        if not key or title.startswith(f"{key}.")
    )
    return next(filter(None, found), "")


def _inner_values(values: Sequence[Any], depth: int) -> Iterator[tuple[list[str], list[Any]]]:
    """Yield the path to each value that most of the objects have, and that value of each row."""
    objects = [value for value in values if isinstance(value, dict)]
    if 2 * len(objects) <= len(values):
        return
    for key, count in Counter(key for each in objects for key in each).items():
        if 2 * count <= len(objects):
            continue
        inner = [first_of(value, key) for value in values]
        deeper = list(_inner_values(inner, depth - 1)) if depth else []
        for keys, found in deeper or [([], inner)]:
            yield [as_cell(key), *keys], found
