"""What the model's thread does with a batch of pieces."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

from embedders.recipe import Role
from prompt_search.models.answers import Prediction
from prompt_search.models.model import Model, Vectors
from prompt_search.quiet import quiet_logs
from prompt_search.serving.batching import Item


class Embedded(NamedTuple):
    vectors: Vectors
    tokens: int
    cut_texts: int


class Predicted(NamedTuple):
    predictions: list[Prediction]
    cut_texts: int


@dataclass(frozen=True)
class Embed:
    model: Model = field(compare=False)
    role: Role

    def __call__(self, pieces: Sequence[Sequence[Item]]) -> list[Embedded]:
        embedder, recipe = self.model.embedder, self.model.recipe
        vectors, any_cut = self.model.embed(_texts(chain(*pieces)), self.role)
        found = []
        for texts, rows in zip(map(_texts, pieces), _rows(pieces), strict=True):
            tokens = embedder.count_tokens(recipe, texts, self.role)
            cut = embedder.count_cut(recipe, texts, self.role) if any_cut else 0
            found.append(Embedded(vectors[rows], tokens, cut))
        return found


@dataclass(frozen=True)
class Predict:
    model: Model = field(compare=False)
    reject: float

    def __call__(self, pieces: Sequence[Sequence[Item]]) -> list[Predicted]:
        model, items = self.model, list(chain(*pieces))
        with quiet_logs():  # each reply counts its own cut texts
            answers = model.predict_with_confidence(
                _texts(items) if model.labels else items, self.reject
            )
        return [
            Predicted(answers[rows], model.embedder.count_cut(model.recipe, _texts(piece)))
            for piece, rows in zip(pieces, _rows(pieces), strict=True)
        ]


def _texts(items: Iterable[Item]) -> list[str]:
    return [text for item in items for text in item]


def _rows(pieces: Sequence[Sequence[Item]]) -> list[slice]:
    return [slice(*span) for span in pairwise([0, *accumulate(map(len, pieces))])]
