"""A run is a list of stages, each of which hands its leaders on to the next."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any

from embedders.exporting.formats import Format
from embedders.recipe import Recipe
from prompt_search.tasks.protocol import Outputs
from reports.record import Result

Fields = dict[str, Any]
"""These are some of the fields of a run's record."""


@dataclass(frozen=True)
class Leader:
    """A recipe that is in the running. The first of a run's last leaders is its winner."""

    recipe: Recipe
    """It is fitted, and ready to be saved."""
    dev: Outputs | None = None
    """These are its outputs on all of dev, if it has met all of it."""
    test: Result | None = None
    is_refined: bool = False
    """Whether the read-out search made it, out of the words of another leader."""
    validated: Recipe | None = None
    """This recipe gave the outputs on dev, if the leader's own has learned from dev's labels."""
    nearest: Mapping[Format, tuple[Recipe, float]] = field(default_factory=dict)
    """A format that cannot express it can express this rival, which has that score on dev."""


class Stage(ABC):
    """One step of a run.

    It stores what it does in the run's study or folder, and reads its leaders back from there. So
    a record can be written at any moment, and a resumed run or another worker finds the same.
    """

    @abstractmethod
    def run(self, leaders: list[Leader]) -> None:
        """Do what is left of the stage's work, given the leaders of the stages before it."""

    def leaders(self, before: list[Leader]) -> list[Leader]:
        """Say who is ahead after this stage, best first. Nothing is embedded here."""
        return before

    def describe(self, leaders: list[Leader]) -> Fields:
        """Give this stage's part of the record, given the leaders of the whole run."""
        return {}


class Together(Stage):
    """Runs some stages within one block, which may keep something for them all."""

    def __init__(
        self,
        stages: Sequence[Stage],
        block: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self._stages, self._block = stages, block

    def run(self, leaders: list[Leader]) -> None:
        with self._block():
            run_each(self._stages, leaders)

    def leaders(self, before: list[Leader]) -> list[Leader]:
        return leaders_after(self._stages, before)

    def describe(self, leaders: list[Leader]) -> Fields:
        return described(self._stages, leaders)


def run_each(stages: Sequence[Stage], before: Sequence[Leader] = ()) -> None:
    """Run some stages in turn."""
    for number, stage in enumerate(stages):
        stage.run(leaders_after(stages[:number], before))


def described(stages: Sequence[Stage], leaders: list[Leader]) -> Fields:
    """Join the stages' parts of a record. A later stage overrules, but only adds to baselines."""
    fields: Fields = {}
    for stage in stages:
        own = stage.describe(leaders)
        if "baselines" in own:
            own["baselines"] = [*fields.get("baselines", []), *own["baselines"]]
        fields |= own
    return fields


def leaders_after(stages: Sequence[Stage], before: Sequence[Leader] = ()) -> list[Leader]:
    """Say who is ahead after some stages."""
    leaders = list(before)
    for stage in stages:
        leaders = stage.leaders(leaders)
    return leaders
