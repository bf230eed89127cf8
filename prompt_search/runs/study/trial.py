"""What a trial is to do and what came of it, and how Optuna stores the two.

Optuna cannot reopen a finished trial, so a candidate that goes on gets a new one, which starts from
the stored outputs. Its last trial is COMPLETE if it saw every item, and otherwise PRUNED. Templates
are user attributes, because Optuna refuses a categorical parameter whose choices change.
"""

import base64
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from embedders.arrays import Arrays
from embedders.precision import EXACT, Precision
from embedders.recipe import Recipe
from prompt_search.predictors.protocol import Predictor
from prompt_search.predictors.table import predictor_from
from prompt_search.tasks.protocol import Outputs

WORDS, SCREENING = "words", "read-out screening"
"""The stages, beside those of the read-out search, which are named by a hash."""


@dataclass(frozen=True)
class Request:
    """Score a candidate on the first `items` of the race's order."""

    key: str
    recipe: Recipe
    generator: str
    parent: str | None
    step: str
    items: int
    precision: Precision
    stage: str = WORDS
    is_whole: bool = False
    """Whether those are all the items."""

    @property
    def job(self) -> tuple[str, int, Precision]:
        return self.key, self.items, self.precision

    def to_attributes(self) -> dict[str, Any]:
        stored = vars(self) | {"recipe": self.recipe.to_json()}
        attributes: dict[str, Any] = {"template": self.recipe.template, "request": stored}
        if self.recipe.arrays:
            attributes["arrays"] = pack_recipe(self.recipe)["arrays"]
        return attributes

    @classmethod
    def of(cls, attributes: Mapping[str, Any]) -> Self:
        stored = attributes["request"]
        if "arrays" in attributes:
            recipe = unpack_recipe({"recipe": stored["recipe"], "arrays": attributes["arrays"]})
        else:
            recipe = Recipe.from_json(stored["recipe"])
        return cls(**(stored | {"recipe": recipe}))


@dataclass(frozen=True, eq=False)
class Outcome:
    request: Request
    outputs: Outputs
    """They are empty if the trial failed."""
    score: float
    seconds: float
    error: str = ""

    @property
    def is_final(self) -> bool:
        """Say whether this score can win: it is on all the items, and in float32."""
        return not self.error and self.request.is_whole and self.request.precision == EXACT

    def to_json(self) -> dict[str, Any]:
        stored = vars(self) | {"outputs": pack(self.outputs)}
        return {name: value for name, value in stored.items() if name != "request"}

    @classmethod
    def of(cls, attributes: Mapping[str, Any]) -> Self:
        stored = attributes["outcome"]
        return cls(Request.of(attributes), **(stored | {"outputs": unpack(stored["outputs"])}))


Scoring = Callable[[Request], tuple[Outputs, Mapping[int, float]]]
"""This gives a request's outputs, and its score at each rung up to the last."""


def pack(outputs: Outputs) -> str:
    return base64.b64encode(outputs.astype("<f4").tobytes()).decode()


def unpack(packed: str) -> Outputs:
    return np.frombuffer(base64.b64decode(packed), "<f4")


def pack_recipe(recipe: Recipe) -> dict[str, Any]:
    """Give a recipe with its arrays as one JSON value."""
    return {"recipe": recipe.to_json(), "arrays": _packed(recipe.arrays)}


def unpack_recipe(note: Mapping[str, Any]) -> Recipe:
    return Recipe.from_json(note["recipe"], partial(_unpacked, note))


def pack_predictor(predictor: Predictor) -> dict[str, Any]:
    return {"predictor": predictor.to_json(), "arrays": _packed(predictor.all_arrays)}


def unpack_predictor(note: Mapping[str, Any]) -> Predictor:
    return predictor_from(note["predictor"], partial(_unpacked, note))


def _packed(arrays: Iterable[Arrays]) -> dict[str, str]:
    return {each.hash: base64.b64encode(each.to_bytes()).decode() for each in arrays}


def _unpacked(note: Mapping[str, Any], name: str) -> Arrays:
    return Arrays.from_bytes(base64.b64decode(note["arrays"][name]))
