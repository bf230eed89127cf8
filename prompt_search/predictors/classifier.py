"""The linear layer that `finetune` has trained with a recipe's weights."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from embedders.exporting.formats import LinearLabels
from embedders.recipe import Recipe
from prompt_search.predictors.encoder import Encoder, Matrix
from prompt_search.predictors.labeller import Labeller, Scores
from prompt_search.tasks.vectors import EmbedRequest

if TYPE_CHECKING:
    from torch import Tensor

    from prompt_search.tasks.protocol import Items, Outputs, Task
    from prompt_search.tasks.vectors import Vectors


@dataclass(frozen=True, kw_only=True)
class Classifier(Labeller):
    """Its weights are in the recipe. A task that asks for no labels gets the vectors."""

    name = "classifier"
    uses_labels = False

    @property
    def title(self) -> str:
        return "its trained classifier"

    @property
    def is_plain(self) -> bool:
        return True

    @property
    def needs_fitting(self) -> bool:
        return False

    def suits(self, task: Task) -> bool:
        return True

    def fit(self, train: Task, encoder: Encoder) -> Self:
        return self

    def learn(self, texts: list[str], has_label: Matrix, encoder: Encoder) -> dict[str, Matrix]:
        raise NotImplementedError  # `finetune` trains it with the weights

    def score(self, texts: Sequence[str], encoder: Encoder) -> Scores:
        logits = _logits(EmbedRequest(texts), encoder).cpu().numpy()
        return Scores(logits, self._probabilities(logits, 1).max(1))

    def as_linear(self, recipe: Recipe) -> LinearLabels:
        assert recipe.classifier
        layer = recipe.classifier.values
        return self._linear(layer["weight"], layer["bias"], reads_units=False)

    def outputs(self, task: Task, items: Items, encoder: Encoder) -> Outputs:
        def embed(request: EmbedRequest) -> Tensor | Vectors:
            return _logits(request, encoder) if request.classified else encoder(request)

        return task.outputs(items, embed)

    def _best_scale(self, folds: Sequence[tuple[Matrix, Matrix]]) -> float:
        return 1.0  # its training has set that


def _logits(request: EmbedRequest, encoder: Encoder) -> Tensor:
    from embedders.classifier import classify

    return classify(encoder.embed(encoder.recipe, request), encoder.recipe)
