"""What a generator is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from embedders.recipe import Recipe

if TYPE_CHECKING:
    from embedders.embedder import Embedder


@dataclass(frozen=True)
class Candidate:
    recipe: Recipe
    parent: Recipe | None = None
    """The recipe that this one was made from."""
    step: str = ""
    """What was changed in the parent, in a word or two."""
    choices: Mapping[str, str] = field(default_factory=dict)
    """The words in its slots. `Context.suggest` learns from them."""


@dataclass(frozen=True)
class Trial:
    """How a candidate has done so far. Scores compare only where `items` are equal."""

    candidate: Candidate
    score: float
    items: int


@dataclass(frozen=True)
class Context:
    embedder: "Embedder"
    recipe: Recipe
    """The search's recipe, to vary with `recipe.with_template(...)`."""
    template: str | None
    """The user's present template, if they gave one."""
    seed: int
    trials: Callable[[], Sequence[Trial]]
    """The candidates of all rounds so far, best first, without those that failed."""
    suggest: Callable[[Mapping[str, Sequence[str]]], dict[str, str]]
    """A word for each slot, drawn by Optuna's TPE from what the trials' `choices` did."""


class Generator(Protocol):
    @property
    def name(self) -> str: ...

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        """Yield rounds of candidates. After each yield, `context.trials()` has their scores.

        Proposals must depend on nothing but the context: a resumed run replays them.
        """
        ...
