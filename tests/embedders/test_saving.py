"""Saving a model mends what it wrote before, and touches nothing else."""

import os
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import prompt_search
from embedders.local.loading import hash_folder
from embedders.recipe import Weights
from embedders.saving import read_recipe, save_recipe
from prompt_search import ModelError, RunError


@pytest.fixture
def trained(tiny):
    """A recipe with weights of its own, as a checkpoint has them."""
    folder, base = Path("checkpoint").resolve(), tiny.embedder.base
    base.model.save_pretrained(folder)
    base.tokenizer.save_pretrained(folder)
    return replace(tiny.recipe, weights=Weights(hash_folder(folder), folder))


def cut_short(file):
    """Put a shorter file in its place, so that a hard link to it keeps the whole."""
    start = file.read_bytes()[:1000]
    file.unlink()
    file.write_bytes(start)


@pytest.mark.parametrize("damage", [cut_short, Path.unlink, lambda f: shutil.rmtree(f.parent)])
def test_damaged_weights_are_mended_by_saving_again(trained, tiny, damage):
    save_recipe(trained, Path("model"))
    damage(Path("model", trained.weights.hash, "model.safetensors"))
    with pytest.raises(ModelError, match="damaged"):
        prompt_search.load("model")
    save_recipe(trained, Path("model"))
    found = prompt_search.load("model", device="cpu").encode("A text")
    np.testing.assert_allclose(found, tiny.encode("A text"), atol=1e-5)


def test_weights_that_are_damaged_at_their_source_too_are_an_error(trained):
    save_recipe(trained, Path("model"))
    for folder in (trained.weights.folder, Path("model", trained.weights.hash)):
        os.truncate(folder / "model.safetensors", 1000)
    for target in ("model", "new"):
        with pytest.raises(ModelError, match=r"checkpoint.*damaged"):
            save_recipe(trained, Path(target))
    assert not Path("new/recipe.json").exists()


@pytest.mark.parametrize(
    "content",
    ['{"name": "pancakes"}', '{"format": 1, "recipe": {"base": "flour"}}', "[1]", "eggs: 2"],
)
def test_a_users_own_recipe_file_is_not_overwritten(tiny, content):
    Path("recipe.json").write_text(content)
    with pytest.raises(RunError, match="never replaced"):
        tiny.save(".")
    assert Path("recipe.json").read_text() == content


@pytest.mark.parametrize("size", [0, 20, 100, None])
def test_our_own_recipe_file_is_replaced_even_if_it_was_cut_short(tiny, size):
    tiny.save("model")
    path = Path("model/recipe.json")
    path.write_bytes(path.read_bytes()[:size])
    other = prompt_search.load(tiny, template="[X] is [MASK].")
    other.save("model")
    assert read_recipe(Path("model")) == other.recipe


@pytest.mark.parametrize("name", [None, "README.md", "notes.txt", "plots/loss.json"])
def test_replaced_weights_go_but_a_users_file_among_them_stays(trained, tiny, name):
    save_recipe(trained, Path("model"))
    weights = Path("model", trained.weights.hash)
    if name:
        (weights / name).parent.mkdir(exist_ok=True)
        (weights / name).write_text("mine")
    tiny.save("model")
    if name:
        assert (weights / name).read_text() == "mine"
    else:
        assert not weights.exists()
