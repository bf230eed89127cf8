"""A quick cross-fitted classifier, and the chance that a label which it denies is wrong.

It gives a text the class with the nearest mean, after a shrunk whitening of the scatter within
classes. One wrong label hardly moves a mean, and the cost grows only as texts times classes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from prompt_search.predictors.encoder import Matrix
from prompt_search.tasks.protocol import Floats, Items

FOLDS = 10
_SHRINKAGE = 3.0  # in units of the mean variance within a class
_MOST_DIMENSIONS = 384
_SAMPLE = 5000  # rows are enough for a covariance, or for two parameters
_SCORES_AT_ONCE = 4_000_000
_FEWEST_TO_DENY = 2
"""A label is judged only by at least this many other texts of its class."""
_LOG_SCALES = (-4, 6)
_LOGITS_OF_NOISE = (-7, -1.4)
"""At most a fifth of the labels is taken for wrong, or a model with no skill blames them all."""


class _Fit(NamedTuple):
    centre: Matrix
    whitening: Matrix
    means: Matrix
    counts: Items


class ClassMeans:
    """Scores each row by a fit to the rows of the other folds that are marked in `is_used`.

    Rows with the same number in `texts` are one text's labels, which are no rivals of each other.
    """

    def __init__(
        self,
        vectors: Matrix,
        texts: Items,
        classes: Items,
        folds: Items,
        is_used: NDArray[np.bool_],
    ) -> None:
        from scipy.sparse import csr_matrix

        self._vectors, self._classes, self._folds = vectors, classes, folds
        self._size = int(classes.max()) + 1
        self._has_label = csr_matrix((np.ones(len(texts), bool), (texts, classes)))[texts]
        self._fits = {
            fold: self._fit(np.flatnonzero(is_used & (folds != fold))) for fold in np.unique(folds)
        }

    def blocks(self, rows: Items) -> Iterator[tuple[Items, Matrix, Items]]:
        """Yield some places in `rows`, their cosines to each class, and the classes' sizes."""
        from sklearn.preprocessing import normalize

        step = max(1, _SCORES_AT_ONCE // self._size)
        for fold, fit in self._fits.items():
            own = np.flatnonzero(self._folds[rows] == fold)
            for start in range(0, len(own), step):
                places = own[start : start + step]
                whitened = normalize((self._vectors[rows[places]] - fit.centre) @ fit.whitening)
                cosines = whitened @ fit.means.T  # [places, classes]
                at, labels = self._has_label[rows[places]].nonzero()
                is_other = labels != self._classes[rows[places]][at]
                cosines[at[is_other], labels[is_other]] = -1
                cosines[:, fit.counts == 0] = -1
                yield places, cosines, fit.counts

    def guesses(self, rows: Items) -> Items:
        found = np.empty(len(rows), np.intp)
        for places, cosines, _ in self.blocks(rows):
            found[places] = cosines.argmax(1)
        return found

    def chances_of_being_wrong(self) -> Floats:
        """Estimate for each row the chance that its label is wrong.

        The model is that a softmax of the cosines gives the true class, and that some share of the
        labels was then changed at random. The softmax's scale and that share are fitted to the
        labels, so a weak model or a clean file gives few high chances.
        """
        from scipy.optimize import minimize

        rows = np.arange(len(self._classes))
        sample = evenly(rows, min(_SAMPLE, _SCORES_AT_ONCE // self._size))
        blocks = [(sample[at], cosines, counts) for at, cosines, counts in self.blocks(sample)]

        def loss(parameters: Floats) -> float:
            likelihoods = (self._likelihoods(*block, parameters) for block in blocks)
            return -sum(float(np.log(right + wrong).sum()) for right, wrong in likelihoods)

        bounds = [_LOG_SCALES, _LOGITS_OF_NOISE]
        fitted = minimize(
            loss, np.array([2.5, -3]), method="Nelder-Mead", bounds=bounds, tol=0.05
        ).x
        chances = np.empty(len(rows))
        for places, cosines, counts in self.blocks(rows):
            right, wrong = self._likelihoods(places, cosines, counts, fitted)
            chances[places] = wrong / (right + wrong)
        return chances

    def _likelihoods(
        self, rows: Items, cosines: Matrix, counts: Items, parameters: Floats
    ) -> tuple[Floats, Floats]:
        """Give the likelihood of each row's label if it is right, and if it is wrong."""
        from scipy.special import expit

        scale, noise = np.float32(np.exp(parameters[0])), expit(parameters[1])
        labels = self._classes[rows]
        odds = np.exp(scale * (cosines - cosines.max(1, keepdims=True)))
        total = odds @ counts.astype(np.float32)  # each class is as likely as it is common
        own = odds[np.arange(len(rows)), labels].astype(float) * counts[labels] / total
        own = np.where(counts[labels] >= _FEWEST_TO_DENY, own.clip(max=1), 1)
        return (1 - noise) * own, noise * (1 - own) / (self._size - 1)

    def _fit(self, rows: Items) -> _Fit:
        from scipy.linalg import cholesky, solve_triangular
        from scipy.sparse import csr_matrix
        from sklearn.preprocessing import normalize

        vectors, classes = self._vectors, self._classes
        ones, shape = np.ones(len(rows), np.float32), (self._size, len(vectors))
        sums = csr_matrix((ones, (classes[rows], rows)), shape) @ vectors
        counts = np.bincount(classes[rows], minlength=self._size)
        means = sums / np.maximum(counts, 1).astype(np.float32)[:, None]
        centre = sums.sum(0) / len(rows)

        sample, identity = evenly(rows, _SAMPLE), np.eye(vectors.shape[1], dtype=np.float32)
        residuals = vectors[sample] - means[classes[sample]]
        scatter = residuals.T @ residuals / len(sample)
        scatter += (_SHRINKAGE * scatter.diagonal().mean() + 1e-8) * identity
        whitening = np.asarray(solve_triangular(cholesky(scatter), identity), np.float32)
        return _Fit(centre, whitening, normalize((means - centre) @ whitening), counts)


def narrowed(vectors: Matrix) -> Matrix:
    """Keep the principal axes of wide vectors, since each fit takes the cube of their width."""
    from sklearn.decomposition import PCA

    if vectors.shape[1] <= _MOST_DIMENSIONS:
        return vectors
    sample = vectors[evenly(np.arange(len(vectors)), _SAMPLE)]
    axes = PCA(min(_MOST_DIMENSIONS, len(sample)), random_state=0).fit(sample)
    return np.asarray(axes.transform(vectors), np.float32)


def evenly(rows: Items, most: int) -> Items:
    """Take at most so many rows, from all over."""
    return rows[:: -(-len(rows) // most)]
