"""What a run is known by: its command, its settings, its data's content and its base's revision."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from embedders.errors import RunError

COMMAND = "the command"
REVISION = "the base's revision"


@dataclass(frozen=True)
class Identity:
    fixed: Mapping[str, Any]
    """A resumed run must keep these."""
    budgets: Mapping[str, Any]
    """These may change on resuming. Without --out, other values get another folder."""
    of_the_machine: Mapping[str, Any] = field(default_factory=dict)
    """This is what the settings came to here. A study's workers must agree on it too."""

    @property
    def shared(self) -> dict[str, Any]:
        """Give all that the workers of one study must agree on."""
        return {**self.fixed, **self.budgets, **self.of_the_machine}


def check_same(
    place: str, stored: Mapping[str, Any], given: Mapping[str, Any], option: str
) -> None:
    """Refuse settings that differ from those of the study that `option` names."""
    names = list(stored)
    if stored.get(COMMAND) != given.get(COMMAND):  # then all the rest differs too
        names = [COMMAND]
    conflicts = [
        f"{name} was {stored.get(name)} and is now {given.get(name)}"
        for name in names
        if stored.get(name) != given.get(name)
    ]
    if conflicts:
        raise RunError(
            f"{place} holds a run with other settings: {'; '.join(conflicts)}. "
            f"Repeat its settings to resume it, or choose another {option}."
        )
