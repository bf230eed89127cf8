"""What a fit is given, and what it gives back."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from embedders.precision import EXACT, Precision
from embedders.recipe import Recipe, Role
from prompt_search.tasks.protocol import Task

if TYPE_CHECKING:
    from torch import Tensor


class Vectoriser(Protocol):
    """Embeds texts, by default in float32."""

    def __call__(
        self,
        recipe: Recipe,
        texts: Sequence[str],
        *,
        role: Role = "default",
        precision: Precision = EXACT,
    ) -> "Tensor": ...


class FitData(NamedTuple):
    """What a fit may learn from. It never holds an item that the result is scored on."""

    texts: tuple[str, ...]
    """These have no labels."""
    task: Task | None = None
    """A fit that `uses_labels` gets only the other folds of dev here."""
    precision: Precision = EXACT
    """`texts` may be embedded in this."""


class Fit(Protocol):
    """One way to fill in a recipe's arrays. It is made from a `Vectoriser` and `Embedders`."""

    uses_labels: bool

    def fit(self, recipe: Recipe, data: FitData) -> Recipe:
        """Give the recipe with this fit's arrays in it."""
