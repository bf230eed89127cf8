from itertools import cycle
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from scipy.stats import spearmanr

import prompt_search
from benchmarks.setting import load_task
from embedders.local import int8
from prompt_search.commands import present

pytestmark = pytest.mark.skipif(not int8.available(), reason="needs an x86 processor with AVX2")


@pytest.fixture(scope="module")
def bert():
    return prompt_search.load("bert-base-uncased", device="cpu")


def test_int8_keeps_the_ranking_of_bert_bases_similarities(bert, pairs):
    texts = [text for pair in pairs[::5] for text in pair[:2]]
    exact, rough = (torch.tensor(bert.encode(texts, precision=p)) for p in ("float32", "int8"))
    assert not torch.equal(exact, rough)
    assert torch.cosine_similarity(exact, rough).min() > 0.999
    cosines = (torch.cosine_similarity(each[0::2], each[1::2]) for each in (exact, rough))
    assert spearmanr(*cosines).statistic > 0.99


@pytest.mark.parametrize("width", [33, 40, 256])
def test_the_largest_weights_and_tokens_do_not_overflow(width):
    """Tokens that are turned like a row of weights put the largest levels side by side."""
    torch.manual_seed(0)
    linear = torch.nn.Linear(width, 16).requires_grad_(False)
    step = int8._Linear(linear, torch.randn(4000, width))
    tokens = torch.cat([linear.weight, -linear.weight]) * 10
    torch.testing.assert_close(step(tokens), linear(tokens), atol=0.05, rtol=0)


def test_recipes_that_share_a_pass_leave_float32_only_together(bert, monkeypatch):
    recipes = [bert.recipe.with_readout(readout) for readout in ("mean", "cls")]
    within = bert.embedder.precision_within
    assert within(recipes, 0.0001) == "float32" != within(recipes, 0.05)
    errors = cycle([0, 1])  # the mean is accurate, and the first token is not
    monkeypatch.setattr("embedders.local.embedder.relative_error", lambda *_: next(errors))
    assert within(recipes, 0.05) == "float32"


def test_on_sts_b_only_the_masks_baseline_is_scored_in_int8(bert, public_data, monkeypatch):
    monkeypatch.setenv("PROMPT_SEARCH_DATA", str(public_data))
    monkeypatch.setattr(bert.embedder.auto_precision, "_for_encoding", "float32")
    tasks = {"dev": load_task("stsb:dev"), "test": load_task("stsb:test")}

    def in_int8(is_user_data):
        splits = SimpleNamespace(**tasks, is_user_data=is_user_data)
        lines = present._of_a_model(bert.recipe)
        lines = present.in_probed_precisions(lines, splits, bert.embedder)
        return [line.kind for line in lines if line.precision == "int8"]

    assert in_int8(is_user_data=False) == ["paper"]
    assert in_int8(is_user_data=True) == []


def test_a_race_uses_int8_only_where_it_is_accurate_and_pays(bert, tiny, monkeypatch):
    assert bert.embedder.racing_precision() == "int8"
    assert tiny.embedder.racing_precision() == "float32"
    monkeypatch.setattr(int8, "TOKEN_LEVELS", 7)
    assert bert.embedder.racing_precision() == bert.embedder.resolve("auto") != "int8"


def test_a_texts_int8_vector_does_not_depend_on_its_batch(tiny, pairs):
    texts = ["", *(pair.first for pair in pairs[:40])]
    alone = [tiny.encode(text, precision="int8") for text in texts]
    np.testing.assert_allclose(tiny.encode(texts, precision="int8"), alone, atol=0.05)


def test_int8_is_refused_where_it_cannot_run(tiny, monkeypatch):
    monkeypatch.setattr(int8, "available", lambda: False)
    with pytest.raises(prompt_search.DeviceError, match="int8 needs"):
        tiny.encode(["a"], precision="int8")
