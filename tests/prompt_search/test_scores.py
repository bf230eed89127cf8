import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.stats import bootstrap, spearmanr

import prompt_search
from prompt_search import DataError, ScoreError
from prompt_search.data.labelled import Labelled, Pair
from prompt_search.scoring.bootstrap import paired, result
from prompt_search.tasks.kinds.similarity import SimilarityTask
from tests.support import PAPER, TINY, plain_score, write_pairs


def task_of(labels):
    return SimilarityTask(Labelled("t", "", [Pair(f"a{n}", "b", x) for n, x in enumerate(labels)]))


@given(st.lists(st.tuples(*[st.integers(0, 4)] * 3), min_size=3, max_size=30))
def test_the_weighted_metric_is_spearman_on_the_repeated_items(rows):
    labels, outputs, weights = np.array(rows).T
    x, y = np.repeat(outputs, weights), np.repeat(labels, weights)
    assume(len(set(x)) > 1 and len(set(y)) > 1)
    [score] = task_of(labels.tolist()).metric(np.arange(len(rows)), outputs, weights[None] * 1.0)
    assert score == pytest.approx(100 * spearmanr(x, y).statistic, abs=1e-9)


def test_intervals_agree_with_scipys_and_comparisons_are_paired():
    rng = np.random.default_rng(0)
    labels = rng.normal(size=300)
    worse = labels + rng.normal(size=300)
    task = task_of(labels.tolist())
    one, other = result(task, worse + 0.1 * labels), result(task, worse)
    expected = bootstrap(
        (worse, labels),
        lambda x, y: 100 * spearmanr(x, y).statistic,
        paired=True,
        method="percentile",
        n_resamples=2000,
        rng=rng,
    ).confidence_interval
    assert (other.score.low, other.score.high) == pytest.approx(expected, abs=0.8)
    assert one.score.low < other.score.score  # the intervals overlap, yet the gain is sure
    assert paired(one, other).low > 0


@pytest.mark.parametrize(
    ("template", "readout"), [(PAPER, "mask"), ("[X]", "mean"), ("[X]", "cls")]
)
def test_evaluate_equals_the_plain_computation(tiny, pairs, files, template, readout):
    evaluation = prompt_search.evaluate(tiny, files["data"], template=template, readout=readout)
    [score] = evaluation.scores.values()
    expected = plain_score(tiny.embedder.base, template, pairs, readout)
    assert score.low < score.score < score.high
    assert evaluation.average == pytest.approx(expected, abs=0.01)


def test_the_worst_mistake_comes_first():
    cases = task_of([0, 1, 2, 3, 4]).cases(np.array([0.9, 0.1, 0.2, 0.3, 0.4]))
    worst = max(cases, key=lambda case: case.badness)
    assert (worst.texts[0], worst.kind) == ("a0", "rated too alike")
    assert worst.wanted == "0, above 10% of the pairs"
    assert worst.found == "0.900, above 90% of the pairs"


def test_constant_labels_and_similarities_and_nan_vectors_are_errors(tiny, files, tmp_path):
    with pytest.raises(DataError, match="Every pair"):
        task_of([2, 2, 2])
    twins = write_pairs(tmp_path / "twins.csv", [(t, t, n / 2) for n, t in enumerate("abcd")])
    with pytest.raises(ScoreError, match="same similarity"):
        prompt_search.evaluate(tiny, twins)
    broken = prompt_search.load(TINY, device="cpu")
    broken.embedder.base.model.embeddings.LayerNorm.bias.fill_(float("nan"))
    with pytest.raises(ScoreError, match="not finite"):
        prompt_search.evaluate(broken, files["data"])
    with pytest.raises(prompt_search.ModelError, match="not finite"):
        broken.encode(["a text"])
