"""What scoring needs of a back end, which is anything that turns texts into vectors."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol, Self

from embedders.budget import TokenBudget
from embedders.errors import DeviceError
from embedders.precision import EXACT, Precision
from embedders.recipe import Kind, Recipe, Role

if TYPE_CHECKING:
    import torch

_CHARACTERS_A_TOKEN = 4


@dataclass(frozen=True)
class Shipped:
    """How a base embeds a text before any search.

    Args:
        kind: Whether the base is a masked model, a decoder or a sentence embedder.
        recipe: It has the paper's template, PromptEOL's, or an embedder's documented prompts.
    """

    kind: Kind
    recipe: Recipe


class Embedder(Protocol):
    """One opened base, which serves any number of recipes and puts their vectors on `device`.

    A back end subclasses this and writes the abstract methods. The other methods suit one that has
    a single precision and no tokenizer.
    """

    device: "torch.device"

    @classmethod
    @abstractmethod
    def shipped(cls, base: str, *, pooled: bool, trust_remote_code: bool) -> Shipped:
        """Give the recipe that a base comes with, without opening it.

        Unless `pooled`, a sentence embedder is taken for the language model that it was.
        """

    @classmethod
    @abstractmethod
    def of(cls, recipe: Recipe, device: str, trust_remote_code: bool) -> Self:
        """Open the base that a recipe names."""

    @abstractmethod
    def key(self, recipe: Recipe) -> str:
        """Hash all that decides a recipe's vectors, or refuse what this back end cannot do."""

    @abstractmethod
    def width_of(self, recipe: Recipe) -> int:
        """Give the number of dimensions of a recipe's vectors."""

    @abstractmethod
    def embed(
        self,
        recipe: Recipe,
        texts: Sequence[str],
        *,
        role: Role = "default",
        precision: Precision = EXACT,
        on_tokens: Callable[[int], None] = lambda tokens: None,
    ) -> "torch.Tensor":
        """Give float32 vectors, [texts, width], and tell `on_tokens` the size of each batch."""

    def pin(self, recipe: Recipe) -> Recipe:
        """Make a recipe name exactly the model that is open."""
        return recipe

    def count_tokens(self, recipe: Recipe, texts: Sequence[str], role: Role = "default") -> int:
        """Give the cost of embedding these texts, which estimates of time go by."""
        return sum(1 + len(text) // _CHARACTERS_A_TOKEN for text in set(texts))

    def count_cut(self, recipe: Recipe, texts: Sequence[str], role: Role = "default") -> int:
        """Count the texts that are known to lose their end to the length limit."""
        return 0

    def unknown_share(self, texts: Sequence[str]) -> float:
        """Give the share of these texts' tokens that the tokenizer is known not to know."""
        return 0

    def passages(self, recipe: Recipe, texts: Sequence[str], role: Role) -> list[list[str]]:
        """Divide each text into passages that the length limit does not cut."""
        return [[text] for text in texts]

    def resolve(self, precision: Precision) -> Precision:
        """Turn "auto" into the precision that it stands for, and refuse one that is not offered."""
        if precision not in ("auto", EXACT):
            raise DeviceError(f"This base cannot run in {precision}. Leave out --precision.")
        return EXACT

    def racing_precision(self) -> Precision:
        """Choose the quickest precision that ranks templates as float32 does."""
        return EXACT

    def precision_within(self, recipes: Sequence[Recipe], error: float) -> Precision:
        """Choose a quick precision that moves no recipe's vectors by this share of their spread."""
        return EXACT

    def charge_to(self, budget: TokenBudget) -> None:
        """Count the tokens that are paid for from now on, if this back end has such."""

    def remembering(self, layers: Sequence[int] = ()) -> AbstractContextManager[None]:
        """Within this block, keep whatever lets recipes with the same tokens share their work."""
        return nullcontext()

    def forget_all_but(self, recipe: Recipe) -> None:
        """Free what `remembering` has kept for other templates than this recipe's."""
