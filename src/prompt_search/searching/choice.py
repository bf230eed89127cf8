"""What the read-out search chose. The study keeps it, with its arrays, as a note."""

import base64
from dataclasses import dataclass
from typing import Self

from embedders.arrays import Arrays
from embedders.recipe import Recipe, digest
from prompt_search.searching.plan import Plan
from prompt_search.searching.study import Outcome, Study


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
        recipe = Recipe.from_json(
            note["recipe"], lambda name: Arrays.from_bytes(base64.b64decode(note["arrays"][name]))
        )
        return cls(note["key"], recipe, note["whole"])

    def store(self, study: Study, stage: str) -> None:
        arrays = {a.hash: base64.b64encode(a.to_bytes()).decode() for a in self.recipe.arrays}
        about = {"key": self.key, "whole": self.whole}
        study.set_note(stage, about | {"recipe": self.recipe.to_json(), "arrays": arrays})
