"""What a generator is given, and what it gives back."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Protocol, Self

from embedders.backends import local
from embedders.errors import TemplateError
from embedders.protocol import Embedder
from embedders.recipe import Kind, Recipe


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
    embedder: Embedder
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
    """Proposes candidates. It needs only these members, and `Traits` lists the optional ones."""

    @property
    def name(self) -> str:
        """Give the name that the report shows."""

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        """Yield rounds of candidates. After each yield, `context.trials()` has their scores.

        Proposals must depend on nothing but the context, because a resumed run replays them.
        """


@dataclass(frozen=True)
class Traits:
    """The members that a generator may have, with what holds for one that lacks them."""

    needs_mask: bool = True
    """If so, a sentence embedder is searched as the masked model that it was."""
    suited: Callable[[Setting], Generator] | None = None
    """It gives the generator to use for this kind of base and of task."""
    report_settings: Mapping[str, str] = field(default_factory=dict)
    """The report shows these. With `words` and `templates`, they tell two searches apart."""
    words: object = None
    templates: object = None
    generations: int | None = None
    """Like a budget, this may change when a run resumes."""

    @classmethod
    def of(cls, generator: Generator) -> Self:
        """Read them from a generator."""
        names = [each.name for each in fields(cls) if hasattr(generator, each.name)]
        return cls(**{name: getattr(generator, name) for name in names})


def template_key(context: Context, template: str) -> str | None:
    """Shared by templates that the model cannot tell apart. None for one that it cannot take."""
    embedder = local(context.embedder, "Writing templates")
    try:
        recipe = context.recipe.with_template(template)
        frame = embedder.tokenizer.frame(recipe)
    except TemplateError:
        return None
    unknown = embedder.base.tokenizer.unk_token_id in frame.before + frame.after
    return None if unknown else embedder.key(recipe)
