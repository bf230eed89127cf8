"""A loaded model's answers: labels, matches and rankings."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypedDict

import numpy as np

from embedders.errors import DataError, ModelError, SettingError
from embedders.recipe import Recipe
from prompt_search.predictors.cosine import Comparer
from prompt_search.predictors.encoder import Encoder, Matrix
from prompt_search.predictors.labeller import Labeller
from prompt_search.predictors.protocol import Predictor
from prompt_search.settings.values import NO_LABEL
from prompt_search.tasks import pools
from prompt_search.tasks.vectors import Embed, EmbedRequest, Vectors

AnswerKind = Literal["label", "labels", "match", "similarity"]


class Prediction(NamedTuple):
    answer: str | list[str] | bool | float | None
    """This is None for a text that is rejected."""
    confidence: float | None
    """This is the chance that the answer is right. A mere similarity has none."""


class Hit(TypedDict):
    corpus_id: int
    score: float


@dataclass(frozen=True)
class Documents:
    """Documents that `Model.prepare` has embedded and indexed, for many calls of `rank`."""

    count: int
    made_by: tuple[Recipe, Predictor] = field(repr=False)
    reading: Embed = field(repr=False)
    blocks: Sequence[Vectors] = field(repr=False)

    def __len__(self) -> int:
        return self.count


def kind_of_answer(predictor: Predictor) -> AnswerKind | None:
    """Say what `predict` gives, if anything."""
    if isinstance(predictor, Labeller):
        return "labels" if predictor.has_several else "label"
    if not (isinstance(predictor, Comparer) and predictor.judges_pairs):
        return None
    return "similarity" if predictor.threshold is None else "match"


def labels_of(
    texts: Sequence[str], labeller: Labeller, encoder: Encoder, reject: float
) -> list[Prediction]:
    if not 0 <= reject < 1:
        raise SettingError(f"reject {reject} is a share, and must be from 0 to below 1.")
    scores = labeller.scores(texts, encoder)
    labels: list[str | list[str] | None] = []
    for own in labeller.decide(scores):
        if labeller.has_several:
            labels.append([label for label in own if label != NO_LABEL])
        else:
            labels.append(own[0])
    if reject:
        for row in np.flatnonzero(labeller.refuses(scores.confidence, reject)):
            labels[row] = None
    return list(map(Prediction, labels, labeller.chance_of_being_right(scores).tolist()))


def probabilities_of(texts: Sequence[str], labeller: Labeller, encoder: Encoder) -> Matrix:
    columns = np.isin(labeller.labels, labeller.named_labels)
    return labeller.probabilities(labeller.scores(texts, encoder))[:, columns].astype(np.float32)


def matches_of(
    pairs: Sequence[Sequence[str]], comparer: Comparer, encoder: Encoder
) -> list[Prediction]:
    """Without a threshold, a pair's answer is its similarity."""
    if not pairs:
        return []
    similarities = comparer.similarities(pairs, encoder)
    if comparer.threshold is None:
        return [Prediction(similarity, None) for similarity in similarities.tolist()]
    is_match = similarities >= comparer.threshold
    chance = comparer.chance_of_a_match(similarities)
    if chance is None:
        return [Prediction(each, None) for each in is_match.tolist()]
    return list(map(Prediction, is_match.tolist(), np.where(is_match, chance, 1 - chance).tolist()))


def prepare(texts: Sequence[str], comparer: Comparer, encoder: Encoder) -> Documents:
    if not texts:
        raise DataError("There are no documents to rank. Give one or more.")
    pool = pools.blocks(texts, "document")
    reading = comparer.reading(encoder, pool)
    blocks = [Vectors.of(reading(block)) for block in pool]
    return Documents(len(texts), (encoder.recipe, comparer), reading, blocks)


def rank(queries: Sequence[str], documents: Documents, top_k: int) -> list[list[Hit]]:
    if top_k < 1:
        raise SettingError(f"top_k {top_k} must be at least 1.")
    if not queries:
        return []
    asked = documents.reading(EmbedRequest(queries, "query"))
    found = pools.nearest(asked, documents.blocks, max(top_k, pools.RANKED))
    if found is None:
        raise ModelError("Some of these texts have vectors that are zero, so they have no rank.")
    rows = zip(found.places[:, :top_k].tolist(), found.scores[:, :top_k].tolist(), strict=True)
    return [
        [Hit(corpus_id=place, score=score) for place, score in zip(*row, strict=True)]
        for row in rows
    ]
