"""Fitting a linear map to the labels: shrunk linear discriminants, for every kind of task.

The map shrinks the directions in which texts differ although they should match: within a class,
within a duplicate pair, or between a query and its answer. It is no wider than the model.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from embedders.arrays import Arrays
from embedders.backends import Embedders
from embedders.errors import ScoreError
from embedders.recipe import Recipe, Role
from prompt_search.fitting.protocol import FitData, Vectoriser
from prompt_search.tasks.protocol import Floats, Items, Task
from prompt_search.tasks.vectors import units

_SHARE_OF_THE_MODEL = 0.2
"""So much of a vector stays the model's own, for what the classes say nothing about."""
_NEGLIGIBLE = 1e-12  # as a variance
_RIDGE = 1e-8  # for labels that always come together
_MOST_ITEMS = 10_000  # more would cost memory, and hardly move the map
_MAPS_KEPT = 16  # each serves any dimensions, with rare words or without


class DiscriminantFit:
    """A map's `strength` is its shrinkage toward the identity, in mean variances."""

    uses_labels = True

    def __init__(self, embed: Vectoriser, embedders: Embedders) -> None:
        self._embed = embed
        self._kept = lru_cache(_MAPS_KEPT)(self._at_full_width)

    def fit(self, recipe: Recipe, data: FitData) -> Recipe:
        """Give the recipe with its linear map's weight and bias."""
        asked = recipe.linear_map
        assert asked and data.task
        matrix, mean, axes = self._kept(
            recipe.before_map(), asked.strength, asked.queries_only, data.task
        )
        if asked.dimensions:
            matrix = matrix @ axes[:, : asked.dimensions]
        arrays = Arrays.of(weight=matrix.T, bias=-mean @ matrix)
        return replace(recipe, linear_map=replace(asked, arrays=arrays))

    def _at_full_width(
        self, recipe: Recipe, strength: float, queries_only: bool, task: Task
    ) -> tuple[Floats, Floats, Floats]:
        """Give a map's matrix, the mean of its inputs, and the main axes of its outputs."""
        layers, label_sets = len(recipe.layers) or 1, task.label_sets()
        items = np.sort(task.shuffled(np.random.default_rng(0))[:_MOST_ITEMS])
        if label_sets:
            vectors = self._units(recipe, task.texts(items), "default")
            label_sets = [label_sets[item] for item in items]
            matrix = _for_classes(vectors, label_sets, strength, vectors.shape[1] // layers)
        else:
            one, other = self._matching(recipe, task, items)
            vectors = np.vstack([one, other])
            matrix = shrunk_whitening(one - other, strength)
            if queries_only:  # the query takes on the document's half as well
                matrix = matrix @ matrix.T
            else:
                matrix = matrix @ _axes(_centred(vectors) @ matrix, vectors.shape[1] // layers)
        return matrix, vectors.mean(0), _axes(_centred(vectors) @ matrix, matrix.shape[1])

    def _matching(self, recipe: Recipe, task: Task, items: Items) -> tuple[Floats, Floats]:
        """Embed the two sides of each pair of texts that should match."""
        ones, others = zip(*task.alike(items), strict=True)
        if task.has_documents:
            return self._units(recipe, ones, "query"), self._units(recipe, others, "document")
        return self._units(recipe, ones, "default"), self._units(recipe, others, "default")

    def _units(self, recipe: Recipe, texts: Sequence[str], role: Role) -> Floats:
        vectors = units(self._embed(recipe, texts, role=role)).cpu().numpy()
        if not np.isfinite(vectors).all():
            raise ScoreError("Some vectors are zero or not finite, so no map can be fitted.")
        return vectors.astype(np.float64)


def _for_classes(
    vectors: Floats, label_sets: list[list[str]], strength: float, width: int
) -> Floats:
    """Give the discriminants of the labels, beside the main axes of the last layer: [in, width]."""
    centred = _centred(vectors)
    effects, explained = _effects_of(label_sets, centred)
    whitening = shrunk_whitening(centred - explained, strength)
    # The classes differ only within the span of their effects, which is usually far narrower.
    whitening = whitening @ np.linalg.qr((effects @ whitening).T)[0]
    directions = len(effects)
    if all(len(own) == 1 for own in label_sets):  # two classes differ in one direction
        directions = max(1, directions - 1)
    most = min(directions, width // 2)
    discriminants = whitening @ _axes(_centred(explained) @ whitening, most)
    own = np.zeros((vectors.shape[1], width - most))
    own[-width:] = _axes(centred[:, -width:], width - most)
    parts = [(discriminants, 1 - _SHARE_OF_THE_MODEL), (own, _SHARE_OF_THE_MODEL)]
    return np.hstack([part * np.sqrt(share / _variance(centred @ part)) for part, share in parts])


def _effects_of(label_sets: list[list[str]], centred: Floats) -> tuple[Floats, Floats]:
    """Fit each vector as a sum of its labels' effects. Give the effects, and those sums.

    With one label a text, the effects are the means of the classes. The least squares are sparse,
    so they stay quick with thousands of labels.
    """
    from scipy.sparse import identity
    from scipy.sparse.linalg import splu
    from sklearn.preprocessing import MultiLabelBinarizer

    has_label = MultiLabelBinarizer(sparse_output=True).fit_transform(label_sets)
    together = has_label.T @ has_label + _RIDGE * identity(has_label.shape[1])
    effects = splu(together.tocsc()).solve(has_label.T @ centred)
    return effects, has_label @ effects


def shrunk_whitening(differences: Floats, strength: float) -> Floats:
    """Give the matrix that makes these differences equally large in every direction, nearly."""
    from scipy.linalg import cholesky, solve_triangular

    scatter = differences.T @ differences / len(differences)
    variance, identity = scatter.diagonal().mean(), np.eye(len(scatter))
    if variance <= _NEGLIGIBLE:
        raise ScoreError("The texts that should match are all the same, so no map can be fitted.")
    matrix: Floats = solve_triangular(cholesky(scatter / variance + strength * identity), identity)
    return matrix


def _axes(rows: Floats, count: int) -> Floats:
    """Give the `count` directions in which some centred rows vary most, the largest first."""
    return np.linalg.eigh(rows.T @ rows)[1][:, : -count - 1 : -1]


def _centred(rows: Floats) -> Floats:
    centred: Floats = rows - rows.mean(0)
    return centred


def _variance(rows: Floats) -> float:
    return max(float(np.square(rows).sum(1).mean()), _NEGLIGIBLE)
