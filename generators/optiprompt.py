"""OptiPrompt's proposals: which template to tune as vectors, and with which settings."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

from embedders.backends import local
from embedders.training.method import PROMPT_RATE, TEMPERATURE
from generators.protocol import Candidate, Context

_RATES = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03)
_EXTRA_VECTORS = (0, 2, 4, 8, 16)
_TEMPERATURES = (0.02, 0.03, 0.05, 0.07, 0.1)
_FEWEST_VECTORS = 4  # for a template that has no token of its own
_PATIENCE = 50  # draws that only repeat earlier ones, before the space counts as used up


@dataclass(frozen=True)
class Tuning:
    """The hyperparameters with which a candidate's soft prompt is trained."""

    learning_rate: float
    extra_vectors: int
    temperature: float
    deep: bool

    @classmethod
    def of(cls, candidate: Candidate) -> Self:
        choices = candidate.choices
        rate, extra = float(choices["learning rate"]), int(choices["extra vectors"])
        return cls(rate, extra, float(choices["temperature"]), choices["depth"] == "deep")


@dataclass(frozen=True)
class OptiPrompt:
    """The first candidate has the defaults. After it, TPE picks whatever is None here."""

    templates: Sequence[str]
    learning_rate: float | None = None
    extra_vectors: int | None = None
    temperature: float | None = None
    deep: bool | None = None
    starts_deep: bool = False
    """Whether the first candidate is deep, where the depth is searched."""
    name: ClassVar[str] = "optiprompt"

    def propose(self, context: Context) -> Iterator[Sequence[Candidate]]:
        if local(context.embedder, self.name).tokenizer.tunable(context.recipe):
            extra, extras = 0, list(_EXTRA_VECTORS)
        else:
            extra, extras = _FEWEST_VECTORS, [count for count in _EXTRA_VECTORS if count > 0]
        depth = None
        if self.deep is not None:
            depth = "deep" if self.deep else "shallow"
        first_depth = "deep" if self.starts_deep else "shallow"
        options: dict[str, tuple[object, object, Sequence[object]]] = {  # given, default, all
            "template": (None, self.templates[0], self.templates),
            "learning rate": (self.learning_rate, PROMPT_RATE, _RATES),
            "extra vectors": (self.extra_vectors, extra, extras),
            "temperature": (self.temperature, TEMPERATURE, _TEMPERATURES),
            "depth": (depth, first_depth, ("shallow", "deep")),
        }
        slots, choices = {}, {}
        for name, (given, default, values) in options.items():
            slots[name] = list(map(str, values if given is None else [given]))
            choices[name] = str(default if given is None else given)
        seen: list[Mapping[str, str]] = []
        while choices:
            seen.append(choices)
            recipe = context.recipe.with_template(choices["template"])
            yield [Candidate(recipe, choices=choices)]
            draws = (context.suggest(slots) for _ in range(_PATIENCE))
            choices = next((drawn for drawn in draws if drawn not in seen), {})
