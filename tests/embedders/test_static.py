"""The paper's baselines: the static mean, what is removed from it, and the first-last mean."""

import numpy as np
import pytest
import torch

import prompt_search
from prompt_search.models.removing import with_removals

TEXT = "The Cat saw the unflappable dog, twice!"


def test_the_static_and_first_last_means_are_the_plain_ones(family):
    base = family[1].embedder.base
    ids = base.tokenizer(TEXT, return_tensors="pt").input_ids
    states = base.model(ids, output_hidden_states=True)
    expected = {
        "static": base.model.get_input_embeddings()(ids),
        "first-last": (states.hidden_states[0] + states.last_hidden_state) / 2,
    }
    for readout, tokens in expected.items():
        ours = prompt_search.load(family[1], readout=readout).encode(["Hi", TEXT])[1]
        np.testing.assert_allclose(ours, tokens[0].mean(0), atol=1e-4)


@pytest.mark.parametrize(
    ("kinds", "kept"),
    [
        ("special", "the cat saw the un ##fl ##app ##able dog , twice !"),
        ("subwords", "[CLS] the cat saw the un dog , twice ! [SEP]"),
        ("special, punctuation, subwords", "the cat saw the un dog twice"),
        ("all", "cat un twice"),
    ],
)
def test_each_removal_leaves_the_tokens_that_it_should(tiny, kinds, kept, monkeypatch):
    monkeypatch.setattr("embedders.local.static.FREQUENT", 3)
    counted = ["The dog saw the dog.", "I saw the end"]
    model = with_removals(prompt_search.load(tiny, readout="static"), kinds, counted)
    ids = tiny.embedder.base.tokenizer.convert_tokens_to_ids(kept.split())
    np.testing.assert_allclose(
        model.encode(TEXT), tiny.embedder.static.words[ids].mean(0), atol=1e-6
    )
    assert torch.tensor(model.encode(["the", "", "!"])).norm(dim=1).min() > 0
    model.save("model")
    assert prompt_search.load("model", base=tiny).recipe == model.recipe


@pytest.mark.parametrize("family", ["roberta-base"], indirect=True)
def test_a_byte_level_tokenizer_keeps_a_texts_first_word(family):
    model = with_removals(prompt_search.load(family[1], readout="static"), "all", [])
    ids = model.embedder.base.tokenizer.convert_tokens_to_ids(["the", "Ġcat", "Ġunfl"])
    expected = model.embedder.static.words[ids].mean(0)
    np.testing.assert_allclose(model.encode("The Cat, unflappable!"), expected, atol=1e-6)
