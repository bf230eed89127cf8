"""The solver of logistic regressions, against scikit-learn's at a tight tolerance."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from prompt_search.predictors.regression import Regression


@pytest.mark.parametrize("cost", [1, 300])
@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize(("texts", "width"), [(200, 12), (30, 80)])
def test_the_solution_is_scikit_learns(texts, width, count, cost):
    rng = np.random.default_rng(0)
    classes = np.arange(2 * texts) % (2 * count) % (count + 1) % count  # some are commoner
    vectors = rng.normal(size=(count, width))[classes] + 2 * rng.normal(size=(2 * texts, width))
    vectors = 1 + vectors / np.arange(3, 3 + width)
    known, asked = np.split(vectors, 2)

    weight, bias = Regression(known.astype(np.float32)).fit(classes[:texts], cost)
    theirs = LogisticRegression(C=cost, tol=1e-10, max_iter=10_000).fit(known, classes[:texts])
    given = softmax(asked @ weight.T + bias, axis=1)
    np.testing.assert_allclose(given, theirs.predict_proba(asked), atol=0.01)


@pytest.mark.parametrize("width", [2, 9])
def test_texts_that_are_all_alike_get_the_classes_shares(width):
    weight, bias = Regression(np.ones((4, width), np.float32)).fit(np.array([0, 1, 1, 1]), 30)
    np.testing.assert_allclose(softmax(weight.sum(1) + bias), [0.25, 0.75], atol=1e-4)
