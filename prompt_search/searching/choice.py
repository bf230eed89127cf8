"""What the read-out search chose. The study keeps it, with its arrays, as a note."""

from dataclasses import dataclass
from typing import Self

from embedders.recipe import Recipe, digest
from prompt_search.runs.study.study import Study
from prompt_search.runs.study.trial import Outcome, pack_recipe, unpack_recipe
from prompt_search.searching.plan import Plan


def readout_stage(plan: Plan, winner: Outcome) -> str:
    """Another winner or another corpus starts the stage afresh."""
    corpus = plan.corpus and [plan.corpus.texts, plan.corpus.about.cross_fitted]
    return f"read-out {digest([winner.request.key, corpus])}"


@dataclass(frozen=True)
class Choice:
    key: str
    recipe: Recipe
    """Fitted, unlike the one that its trial holds."""
    whole: bool
    """False if the time limit had a say."""

    @classmethod
    def stored(cls, study: Study, stage: str) -> Self | None:
        if (note := study.note(stage)) is None:
            return None
        return cls(note["key"], unpack_recipe(note), note["whole"])

    def store(self, study: Study, stage: str) -> None:
        study.set_note(stage, {"key": self.key, "whole": self.whole} | pack_recipe(self.recipe))
