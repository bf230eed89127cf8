"""Asking the user, when a table can be read in several ways."""

import re

from embedders.errors import DataError
from prompt_search.data.layout.roles import Columns
from prompt_search.data.tables import names
from prompt_search.data.tables.columns import Column
from prompt_search.data.tables.table import Table


class UnsureError(DataError):
    """A table can be read in several ways, or in none. Whoever catches it adds the fix."""


def columns_option(table: Table, columns: Columns) -> str:
    """Return the option that names these columns, in a form that no shell needs quotes for."""
    return "--columns " + ",".join(_reference(table, column) for column in columns)


def _reference(table: Table, column: Column) -> str:
    for name in (column.title, str(column.place + 1), names.normal(column.title)):
        if re.fullmatch(r"\w[\w.-]*", name) and table.find(name) is column:
            return name
    return str(column.place + 1)
