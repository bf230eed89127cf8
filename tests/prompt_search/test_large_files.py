"""What keeps a run on a large file within its time and its memory, at a small scale."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import HashingVectorizer

import prompt_search
from prompt_search import Grid
from prompt_search.predictors.rules import Rules
from prompt_search.predictors.words import RUNS_OF_LETTERS, count_letters
from tests import fake
from tests.support import PAPER, write_pairs
from tests.tickets import HEADER, tickets


@pytest.fixture
def search_tickets():
    data = write_pairs(Path("data.csv"), [HEADER, *tickets(range(4), 100, seed=0)])
    options = {"holdout": 0.25, "cache": False}
    return lambda out: prompt_search.search(fake.FAKE, data, Grid([PAPER]), out=out, **options)


@given(st.lists(st.text("aBΣß é\t\n猫.", max_size=12), min_size=1, max_size=5))
def test_counting_letters_word_by_word_is_counting_them_in_the_whole_text(texts):
    plain = HashingVectorizer(
        n_features=RUNS_OF_LETTERS,
        analyzer="char_wb",
        ngram_range=(2, 5),
        alternate_sign=False,
        norm=None,
    )
    assert (count_letters(texts) != plain.transform(texts)).nnz == 0


def test_a_pool_of_several_blocks_is_embedded_no_more_than_one_of_a_single_block(
    search_tickets, monkeypatch
):
    embedded, real = Counter(), fake.vector

    def vector(template, text):
        embedded[template, text] += 1
        return real(template, text)

    monkeypatch.setattr(fake, "vector", vector)
    whole, once = search_tickets("whole"), embedded.copy()
    embedded.clear()
    monkeypatch.setattr("prompt_search.tasks.pools.BLOCK", 20)
    assert search_tickets("blocks").best == whole.best
    assert embedded == once


def test_a_large_predictor_is_kept_beside_the_study_and_is_fitted_again_if_it_is_gone(
    search_tickets, monkeypatch
):
    small = search_tickets("small")
    monkeypatch.setattr("prompt_search.runs.study.predictors._MOST_BYTES", 0)
    large = search_tickets("large")
    assert Path("large/study.db").stat().st_size < Path("small/study.db").stat().st_size
    texts = [text for text, _ in tickets(range(4), 10, seed=1)]
    expected = prompt_search.load(small.winner).predict_proba(texts)

    with monkeypatch.context() as patch:
        patch.delattr(Rules, "learn")
        assert search_tickets("large").best == large.best == small.best
    shutil.rmtree("large/checkpoints")
    again = search_tickets("large")
    assert again.best == small.best
    np.testing.assert_array_equal(prompt_search.load(again.winner).predict_proba(texts), expected)
