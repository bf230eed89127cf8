"""Four rules that label a text by what it is like, and their blends.

- kernel: a kernel ridge regression, which is the best single rule on most data.
- mean: the cosine to each class's mean.
- nearest: the cosine to each class's nearest text.
- words: the overlap of runs of letters with each class's texts.
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from embedders.exporting.formats import LinearLabels
from embedders.recipe import Recipe
from prompt_search.predictors.encoder import Encoder, Matrix
from prompt_search.predictors.labeller import Labeller, Scores
from prompt_search.predictors.words import RUNS_OF_LETTERS, count_letters, rarities, tf_idf

if TYPE_CHECKING:
    from prompt_search.tasks.protocol import Task

_SHARPNESS, _RIDGE = 1.5, 0.03
_MOST_TEXTS = 6000
"""More texts are dealt into several regressions, which are averaged. One takes cubic time."""
_TITLES = {
    "kernel": "kernel regression",
    "mean": "the nearest class mean",
    "nearest": "the nearest text",
    "words": "word overlap",
}


@dataclass(frozen=True, kw_only=True)
class Rules(Labeller):
    """Each rule's field is its weight in the blend."""

    name = "rules"
    cut = 0.33
    kernel: float = 0
    mean: float = 0
    nearest: float = 0
    words: float = 0

    @classmethod
    def baselines(cls, task: Task) -> Mapping[str, list[Self]]:
        """The nearest text is not among them, since that is how the user's own model is scored."""
        if not cls().suits(task):
            return {}
        return {"class_mean": [cls(mean=1)], "overlap": [cls(words=1)]}

    @classmethod
    def rivals(cls, task: Task) -> list[Self]:
        if not cls().suits(task):
            return []
        return [
            cls(kernel=0.7, mean=0.1, nearest=0.1, words=0.1, names=True),
            cls(kernel=0.7, mean=0.1, nearest=0.1, words=0.1),
            cls(kernel=0.4, mean=0.2, nearest=0.2, words=0.2, names=True),
            cls(kernel=1, names=True),
            cls(mean=1, names=True),
            cls(words=1, names=True),
        ]

    @property
    def title(self) -> str:
        title = _TITLES[next(iter(self._weights))]
        if len(self._weights) > 1:
            parts = [f"{_TITLES[rule]} at {share:.0%}" for rule, share in self._weights.items()]
            title = f"a blend of {', '.join(parts[:-1])} and {parts[-1]}"
        return f"{title}, with the labels' names" if self.names else title

    @property
    def holds(self) -> str:
        parts = ["the labels' names"]
        if self.kernel or self.nearest:
            parts.append("each labelled text's vector and labels")
        elif self.mean:
            parts.append("each class's mean vector")
        if self.words:
            parts.append("hashes of each class's runs of letters, with their weights")
        return "; ".join(parts)

    @property
    def uses_model(self) -> bool:
        return self.words < 1

    @property
    def is_plain(self) -> bool:
        return self.nearest == 1 and not self.names

    def learn(self, texts: list[str], has_label: Matrix, encoder: Encoder) -> dict[str, Matrix]:
        from sklearn.preprocessing import normalize

        arrays = _learn_words(texts, has_label) if self.words else {}
        if not self.uses_model:
            return arrays
        vectors = encoder.units(texts)
        arrays["centre"] = np.zeros(vectors.shape[1], np.float32)
        if self.kernel:  # which gives every model's cosines much the same spread
            arrays["centre"] = vectors.mean(0)
        vectors = normalize(vectors - arrays["centre"], copy=False)
        arrays["means"] = normalize(has_label.T @ vectors)
        if self.kernel or self.nearest:
            labels, rows = np.nonzero(has_label.T)
            arrays["vectors"] = vectors
            arrays["rows_by_label"] = rows.astype(np.float32)
            arrays["first_rows"] = np.unique(labels, return_index=True)[1].astype(np.float32)
        if self.kernel:
            arrays["priors"] = has_label.mean(0)
            arrays["duals"] = _duals(vectors, has_label)
        return arrays

    def score(self, texts: Sequence[str], encoder: Encoder) -> Scores:
        """The confidence adds up the best scores of the rules that read the model.

        That sum was chosen by leaving whole classes out, so it is low for a text of no class.
        """
        assert self.arrays
        by_rule = self.by_the_model(texts, encoder) if self.uses_model else {}
        confident = list(by_rule) or ["words"]
        if self.words:
            weighted = tf_idf(count_letters(texts), self.arrays.values)
            by_rule["words"] = (weighted @ self._words_of_each_class).toarray()
        blended = np.zeros((len(texts), len(self.labels)), np.float32)
        for rule, share in self._weights.items():
            scores = by_rule[rule]
            if self.has_several and rule != "kernel":  # a cosine has no cut, so its best ones vote
                scores = ((scores == scores.max(1, keepdims=True)) & (scores != 0)).astype(
                    np.float32
                )
            blended += share * scores
        return Scores(blended, np.sum([by_rule[rule].max(1) for rule in confident], 0))

    def as_linear(self, recipe: Recipe) -> LinearLabels | None:
        assert self.arrays
        if self.mean < 1 or self.has_several:
            return None
        means = self.arrays.values["means"]
        return self._linear(means, np.zeros(len(means), np.float32), reads_units=True)

    @cached_property
    def _words_of_each_class(self) -> Any:
        """Give a sparse matrix, [runs of letters, labels]."""
        from scipy.sparse import csr_matrix

        assert self.arrays
        fitted = self.arrays.values
        places = fitted["word_features"].astype(int), fitted["word_labels"].astype(int)
        return csr_matrix((fitted["words"], places), (RUNS_OF_LETTERS, len(self.labels)))

    @property
    def _weights(self) -> dict[str, float]:
        return {rule: getattr(self, rule) for rule in _TITLES if getattr(self, rule)}

    def by_the_model(self, texts: Sequence[str], encoder: Encoder) -> dict[str, Matrix]:
        """Give the scores of each rule that reads the model, as [texts, labels]."""
        from sklearn.preprocessing import normalize

        assert self.arrays
        fitted = self.arrays.values
        vectors = normalize(encoder.units(texts) - fitted["centre"])
        by_rule = {"mean": vectors @ fitted["means"].T}
        if self.kernel or self.nearest:
            cosines = vectors @ fitted["vectors"].T  # [texts, labelled texts]
            rows, firsts = fitted["rows_by_label"].astype(int), fitted["first_rows"].astype(int)
            by_rule["nearest"] = np.maximum.reduceat(cosines[:, rows], firsts, axis=1)
        if self.kernel:
            by_rule["kernel"] = _kernel(cosines) @ fitted["duals"] + fitted["priors"]
        return by_rule


NEAREST_TEXT = Rules(nearest=1)


def _kernel(cosines: Matrix) -> Matrix:
    exponents = cosines - 1
    exponents *= _SHARPNESS
    return np.exp(exponents, out=exponents)


def _duals(vectors: Matrix, has_label: Matrix) -> Matrix:
    """Give each text's weight for each label: [texts, labels]."""
    from scipy.linalg import cho_factor, cho_solve

    targets = has_label - has_label.mean(0)
    duals: Matrix = np.empty_like(targets)
    by_label = np.argsort(has_label.argmax(1), kind="stable")
    count = math.ceil(len(vectors) / _MOST_TEXTS)
    for rows in (by_label[start::count] for start in range(count)):
        kernel = _kernel(vectors[rows] @ vectors[rows].T)
        kernel[np.diag_indices(len(rows))] += _RIDGE
        duals[rows] = cho_solve(cho_factor(kernel, overwrite_a=True), targets[rows]) / count
    return duals


def _learn_words(texts: Sequence[str], has_label: Matrix) -> dict[str, Matrix]:
    """Keep only each class's sum, in which no single text can be told."""
    from scipy.sparse import csr_matrix
    from sklearn.preprocessing import normalize

    counts = count_letters(texts)
    arrays = rarities(counts)
    means = normalize(csr_matrix(has_label.T) @ tf_idf(counts, arrays)).tocoo()
    return arrays | {"word_labels": means.row, "word_features": means.col, "words": means.data}
