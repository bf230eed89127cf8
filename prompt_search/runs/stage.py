"""A run is a list of stages, each of which hands its leaders on to the next."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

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


class Stage(ABC):
    """One step of a run.

    It stores what it does in the run's study or folder, and reads its leaders back from there. So
    a record can be written at any moment, and a resumed run or another worker finds the same.
    """

    @abstractmethod
    def run(self, leaders: list[Leader]) -> None:
        """Do what is left of the stage's work, given the leaders of the stages before it."""

    @abstractmethod
    def leaders(self, before: list[Leader]) -> list[Leader]:
        """Say who is ahead after this stage, best first. Nothing is embedded here."""

    @abstractmethod
    def describe(self, leaders: list[Leader]) -> Fields:
        """Give this stage's part of the record, given the leaders of the whole run."""


def run_each(stages: Sequence[Stage]) -> None:
    """Run some stages in turn."""
    for number, stage in enumerate(stages):
        stage.run(leaders_after(stages[:number]))


def leaders_after(stages: Sequence[Stage]) -> list[Leader]:
    """Say who is ahead after some stages."""
    leaders: list[Leader] = []
    for stage in stages:
        leaders = stage.leaders(leaders)
    return leaders
