"""A linear layer from a recipe's vectors to its labels."""

from collections.abc import Mapping

from torch import Tensor
from torch.nn.functional import linear

from embedders.errors import ModelError
from embedders.recipe import Recipe


def logits(vectors: Tensor, classifier: Mapping[str, Tensor]) -> Tensor:
    """Map vectors, [texts, width], to the labels' logits, [texts, labels]."""
    return linear(vectors, classifier["weight"], classifier["bias"])


def classify(vectors: Tensor, recipe: Recipe) -> Tensor:
    if recipe.classifier is None:
        raise ModelError("This model has no classifier. Train one with `finetune`.")
    return logits(vectors, recipe.classifier.to_tensors(vectors.device))
