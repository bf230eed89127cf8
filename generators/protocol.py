"""What a generator is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from embedders.errors import TemplateError
from embedders.recipe import Kind, Recipe

if TYPE_CHECKING:
    from embedders.local.embedder import Embedder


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
    """A word for each slot, drawn by Optuna's TPE from what the trials' `choices` did.

    A slot of numbers is taken as ordered, so list them in order.
    """
    texts: Sequence[str] = ()
    """The distinct texts of the dev data, without their labels."""
    remember: Callable[[str, Callable[[], Any]], Any] = lambda name, work: work()
    """The JSON value that `work` gives. The run keeps it by `name`, so slow work is done once."""
    proceed: Callable[[str, float], bool] = lambda title, share: True
    """Shows how far slow work has got, from 0 to 1. False asks it to end soon: time is short."""


@dataclass(frozen=True)
class Setting:
    """What a generator's `suited` method, if it has one, is told before a search."""

    kind: Kind
    tasks: Sequence[str]
    """Of "pairs", "classification" and "retrieval"."""
    domain: str | None
    documented: str
    """The base's own template."""


class Generator(Protocol):
    """One whose templates need no mask says so with `needs_mask = False`.

    Otherwise a sentence embedder is searched as the masked model that it was.
    """

    @property
    def name(self) -> str: ...

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        """Yield rounds of candidates. After each yield, `context.trials()` has their scores.

        Proposals must depend on nothing but the context: a resumed run replays them.
        """
        ...


def template_key(context: Context, template: str) -> str | None:
    """Shared by templates that the model cannot tell apart. None for one that it cannot take."""
    embedder = context.embedder
    try:
        recipe = context.recipe.with_template(template)
        frame = embedder.tokenizer.frame(recipe)
    except TemplateError:
        return None
    unknown = embedder.base.tokenizer.unk_token_id in frame.before + frame.after
    return None if unknown else embedder.key(recipe)
