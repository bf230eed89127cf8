"""What a command tells its `progress` function."""

from pydantic import BaseModel


class Status(BaseModel, frozen=True):
    """This says what a command is doing at this moment."""

    stage: str
    """This is the work in hand, such as a round of a race or a step of a training."""
    done: float
    total: float
    """`done / total` is the share of the command that is done."""
    seconds_left: float | None = None
    """This is a rough estimate for the whole command."""
    candidates: int = 0
    leader: str | None = None
    leader_score: float | None = None
    leader_items: int | None = None
    unit: str = "pairs"
    step: str | None = None
    """This names the larger step that the work belongs to, if there is one."""
