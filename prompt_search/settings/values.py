"""The kinds of value that options take."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal

TaskName = Literal["similarity", "duplicates", "triplets", "classification", "retrieval"]
Sides = Literal["query", "both"]
"""Whose template a search on retrieval varies: the queries', or the documents' too."""
Named = str | Path | Iterable[Any] | None
"""Files, BEIR folders, NAME[:SPLIT] or tables in memory: one, a list of them, or none."""
Texts = str | Path | Iterable[Any]
"""A file, NAME[:SPLIT], a table in memory, or the texts themselves."""
DEFAULT_ENCODING = "utf-8"
