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
    """A recipe that a generator proposes, and where it came from.

    Args:
        recipe: The recipe to score.
        parent: The recipe that this one was made from.
        step: What was changed in the parent, in a word or two.
        choices: The word in each of its slots. `Context.suggest` learns from them.
    """

    recipe: Recipe
    parent: Recipe | None = None
    step: str = ""
    choices: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Trial:
    """How a candidate has done so far.

    Args:
        candidate: The candidate that was scored.
        score: Its score on dev. Two scores compare only where their `items` are equal.
        items: The number of dev items that it has been scored on.
    """

    candidate: Candidate
    score: float
    items: int


@dataclass(frozen=True)
class Context:
    """What a generator's `propose` is given.

    Args:
        embedder: The loaded base.
        recipe: The search's recipe, to vary with `recipe.with_template(...)`.
        template: The user's present template, if they gave one.
        seed: The seed for any random choice.
        trials: `trials()` returns the candidates of all rounds so far, best first, without those
            that failed.
        suggest: `suggest(slots)` returns a word for each slot, drawn by Optuna's TPE from how the
            trials' `choices` did. A slot of numbers is taken as ordered, so list them in order.
        texts: The distinct texts of the dev data, without their labels.
        remember: `remember(name, work)` returns the JSON value that `work()` gives. The run keeps
            it by `name`, so slow work is done once.
        proceed: `proceed(title, share)` shows how far slow work has got, from 0 to 1. It returns
            False when time is short, to ask the work to end soon.
    """

    embedder: Embedder
    recipe: Recipe
    template: str | None
    seed: int
    trials: Callable[[], Sequence[Trial]]
    suggest: Callable[[Mapping[str, Sequence[str]]], dict[str, str]]
    texts: Sequence[str] = ()
    remember: Callable[[str, Callable[[], Any]], Any] = lambda name, work: work()
    proceed: Callable[[str, float], bool] = lambda title, share: True


@dataclass(frozen=True)
class Setting:
    """What a generator's `suited` method, if it has one, is told before a search.

    Args:
        kind: Whether the base is "masked", a "decoder" or an "embedder".
        tasks: The kinds of task in the search: "pairs", "classification" or "retrieval".
        domain: The user's `--domain`, if they gave one.
        documented: The base's own template.
    """

    kind: Kind
    tasks: Sequence[str]
    domain: str | None
    documented: str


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
    """The members that a generator may have, with the defaults for one that lacks them.

    Args:
        needs_mask: If true, a sentence embedder is searched as the masked model that it was.
        suited: It returns the generator to use for this kind of base and of task.
        report_settings: The report shows these. They also tell two searches apart.
        words: The generator's word lists, which also tell two searches apart.
        templates: The generator's templates, which do the same.
        generations: The number of generations. Like a budget, it may change when a run resumes.
        climbs_far: If true, its rounds start on more items, and a reduced precision does not cut
            them short. Many rounds on the same few items would fit those items.
        scouts: Where each candidate of an embedder has to embed a pool, so many race first. Unless
            one is clearly ahead of the model's own prompts, the rest are not tried, and none wins.
    """

    needs_mask: bool = True
    suited: Callable[[Setting], Generator] | None = None
    report_settings: Mapping[str, str] = field(default_factory=dict)
    words: object = None
    templates: object = None
    generations: int | None = None
    climbs_far: bool = False
    scouts: int | None = None

    @classmethod
    def of(cls, generator: Generator) -> Self:
        """Read the traits of a generator."""
        names = [each.name for each in fields(cls) if hasattr(generator, each.name)]
        return cls(**{name: getattr(generator, name) for name in names})


def template_key(context: Context, template: str) -> str | None:
    """Return a key that is shared by templates which the model cannot tell apart.

    Return None for a template that the model cannot take.
    """
    embedder = local(context.embedder, "Writing templates")
    try:
        recipe = context.recipe.with_template(template)
        frame = embedder.tokenizer.frame(recipe)
    except TemplateError:
        return None
    unknown = embedder.base.tokenizer.unk_token_id in frame.before + frame.after
    return None if unknown else embedder.key(recipe)
