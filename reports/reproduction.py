"""The paper's figures beside ours."""

from typing import Any

from reports.record import Value


class Figure(Value):
    name: str
    data: str
    ours: float | None
    published: float | None
    difference: float | None
    second_hand: bool
    """This says whether the published figure is only known as others quote it."""
    note: str
    """This says how our run departs from the paper's setting."""


class Reproduction(Value):
    run: str
    reduced: bool
    estimated_seconds: float
    """This is the estimate that was made at the start, for the rows that were left to run."""
    tables: dict[str, list[Figure]]

    def to_json(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        return self.model_dump()
