import json
from itertools import product

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import prompt_search
from prompt_search import DataError, ModelError, SettingError


@pytest.fixture(scope="module")
def texts(corpus):
    return corpus.read_text().splitlines()


@pytest.fixture(scope="module")
def whitened(tiny, texts):
    return prompt_search.whiten(tiny, texts, dimensions=24, power=0.3)


@pytest.mark.parametrize(("dimensions", "power"), [(None, 0), (24, 0.25), (60, 0.5)])
def test_a_whitening_equals_the_formula(tiny, texts, pairs, dimensions, power):
    others = [pair.first for pair in pairs[:20]]
    fitting = tiny.encode(texts).astype(float)
    _, spreads, axes = np.linalg.svd(fitting - fitting.mean(0), full_matrices=False)
    expected = (tiny.encode(others) - fitting.mean(0)) @ axes.T / spreads ** (2 * power)
    model = prompt_search.whiten(tiny, texts, dimensions=dimensions, power=power)
    vectors = model.encode(others)
    assert vectors.shape == (20, model.dimensions) == (20, dimensions or 128)
    np.testing.assert_allclose(
        pdist(vectors, "cosine"), pdist(expected[:, :dimensions], "cosine"), atol=1e-4
    )


def test_a_saved_model_keeps_its_whole_read_out(tiny, texts, tmp_path):
    reading = {"second_stage": ": [MASK]", "masks": [1, 2], "layer": 1, "denoising": "template"}
    model = prompt_search.whiten(prompt_search.load(tiny, top_k=9, **reading), texts, dimensions=8)
    model.save("saved")
    again = prompt_search.load("saved", device="cpu")
    assert again.recipe == model.recipe
    np.testing.assert_array_equal(again.encode(texts[:5]), model.encode(texts[:5]))
    assert again.encode([]).shape == (0, 8)
    (tmp_path / "lines.txt").write_text("one\n\nthree")
    assert prompt_search.embed(again, "lines.txt", "v.npy").dimensions == 8
    np.testing.assert_allclose(np.load("v.npy"), model.encode(["one", "", "three"]), atol=1e-4)


def test_saving_again_leaves_no_stale_arrays_and_damaged_ones_are_refused(whitened, tiny, tmp_path):
    whitened.save("saved")
    [arrays] = (tmp_path / "saved").glob("*.safetensors")
    assert json.loads((tmp_path / "saved/recipe.json").read_text())["format"] == 5
    whole = arrays.read_bytes()
    for damaged in (whole[:-9], whole[:-4] + b"1234"):
        arrays.write_bytes(damaged)
        with pytest.raises(ModelError, match="missing or damaged"):
            prompt_search.load("saved")
    whitened.save("saved")
    tiny.save("saved")
    assert [path.name for path in (tmp_path / "saved").iterdir()] == ["recipe.json"]


@pytest.mark.parametrize("change", [{"template": "[X] is [MASK]."}, {"layer": 1}, {"plain": True}])
def test_a_whitening_never_outlives_what_it_was_fitted_to(whitened, change):
    assert prompt_search.load(whitened, **change).recipe.whitening is None
    assert prompt_search.load(whitened, template=whitened.recipe.template).recipe == whitened.recipe


def test_too_few_texts_and_impossible_settings_are_refused(tiny, texts):
    with pytest.raises(DataError, match=r"too few texts.*: 50, beside 350"):
        prompt_search.whiten(tiny, texts, held_out=[text.upper() for text in texts[50:]])
    with pytest.raises(DataError, match="at least 129"):
        prompt_search.whiten(tiny, texts[:110] * 2)
    for options in ({"dimensions": 129}, {"dimensions": 0}, {"power": -1}, {"power": float("nan")}):
        with pytest.raises(SettingError):
            prompt_search.whiten(tiny, texts, **options)


def test_one_pass_serves_every_reading_and_changes_none(tiny, texts):
    embedder, some = tiny.embedder, texts[:30]
    recipes = [
        tiny.recipe.changed(second_stage=": [MASK]", masks=masks, layer=layer, top_k=top_k)
        for masks, layer, top_k in product([(), (1,), (1, 2)], [1, None], [None, 5])
    ]
    recipes += [recipe.changed(word_weight=0.1) for recipe in recipes if not recipe.top_k]
    expected, tokens = [embedder.embed(recipe, some) for recipe in recipes], []
    with embedder.remembering([1, 2]):
        embedder.embed(recipes[0], some[::3], on_tokens=tokens.append)
        for recipe, vectors in zip(recipes, expected, strict=True):
            found = embedder.embed(recipe, some, on_tokens=tokens.append)
            np.testing.assert_allclose(found, vectors, atol=1e-4)
    assert sum(tokens) == embedder.count_tokens(recipes[0], some)


def test_a_pass_that_weighs_words_also_serves_the_mask_alone(tiny, texts):
    expected, tokens = tiny.encode(texts[:30]), []
    with tiny.embedder.remembering():
        for recipe in (tiny.recipe.changed(word_weight=0.1), tiny.recipe):
            found = tiny.embedder.embed(recipe, texts[:30], on_tokens=tokens.append)
    np.testing.assert_allclose(found, expected, atol=1e-4)
    assert sum(tokens) == tiny.embedder.count_tokens(tiny.recipe, texts[:30])


def test_a_template_that_fills_the_memory_evicts_another_and_not_itself(tiny, texts, monkeypatch):
    monkeypatch.setattr("embedders.memory.MOST_BYTES", 4 * tiny.embedder.width * 35)
    other, tokens = tiny.recipe.with_template("[X] is [MASK]."), []
    with tiny.embedder.remembering():
        tiny.embedder.embed(other, texts[:30])
        for _ in range(2):
            tiny.embedder.embed(tiny.recipe, texts[:30], on_tokens=tokens.append)
    assert sum(tokens) == tiny.embedder.count_tokens(tiny.recipe, texts[:30])


def test_a_template_is_kept_beside_its_challenger_until_one_is_chosen(tiny, texts, monkeypatch):
    monkeypatch.setattr("embedders.memory.MOST_BYTES", 4 * tiny.embedder.width * 45)
    recipes = [tiny.recipe, tiny.recipe.with_template("[X] is [MASK].")]

    def embeds_again(recipe):
        tokens = []
        tiny.embedder.embed(recipe, texts[:30], on_tokens=tokens.append)
        return bool(tokens)

    with tiny.embedder.remembering():
        assert list(map(embeds_again, recipes * 2)) == [True, True, False, False]
        tiny.embedder.forget_all_but(tiny.recipe)
        assert list(map(embeds_again, recipes)) == [False, True]


def test_a_full_memory_forgets_and_stays_right(tiny, texts, monkeypatch):
    monkeypatch.setattr("embedders.memory.MOST_BYTES", 10_000)
    expected, tokens = tiny.encode(texts[:30]), []
    with tiny.embedder.remembering([1, 2]):
        for _ in range(2):
            found = tiny.embedder.embed(tiny.recipe, texts[:30], on_tokens=tokens.append)
            np.testing.assert_allclose(found, expected, atol=1e-4)
    assert sum(tokens) == 2 * tiny.embedder.count_tokens(tiny.recipe, texts[:30])
