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
    """Whether the published figure is only known as others quote it."""
    note: str
    """How ours departs from the paper's setting."""


class Reproduction(Value):
    run: str
    reduced: bool
    estimated_seconds: float
    """For what was left to run, as stated at the start."""
    tables: dict[str, list[Figure]]

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self.model_dump()
