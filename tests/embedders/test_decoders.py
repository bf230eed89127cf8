"""Decoders' real tokenizers and architectures, at a small random size."""

import numpy as np
import pytest
import torch

import prompt_search
from embedders.template import EOL_TEMPLATE

TEXTS = ["A man plays a guitar.", "Why?", "Prices rose by 3 percent in March, the bank said."]


@pytest.mark.parametrize("layer", [1, 2])
def test_the_last_token_is_read_and_the_shared_prefix_goes_through_once(decoder, layer):
    template = "After careful thought, this sentence : [X] means in one word:"
    model, base = prompt_search.load(decoder, template=template, layer=layer), decoder.embedder.base
    sequences = base.tokenizer([template.replace("[X]", text) for text in TEXTS]).input_ids
    with torch.no_grad():
        passes = [base.model(torch.tensor([ids]), output_hidden_states=True) for ids in sequences]
    seen = []
    words = base.model.get_input_embeddings()
    with words.register_forward_hook(lambda _, ids, __: seen.append(tuple(ids[0].shape))):
        vectors = model.encode(TEXTS)
    np.testing.assert_allclose(vectors, [p.hidden_states[layer][0, -1] for p in passes], atol=1e-4)
    assert seen == [(1, 7), (3, max(map(len, sequences)) - 7)]


def test_a_shared_prefix_is_not_counted_as_work(decoder):
    embedder, told = decoder.embedder, []
    short = decoder.recipe.with_template("So [X] means")
    long = decoder.recipe.with_template("After long and careful thought, [X] means")
    embedder.embed(long, TEXTS, on_tokens=told.append)
    assert sum(told) == embedder.count_tokens(long, TEXTS) == embedder.count_tokens(short, TEXTS)


def test_it_starts_with_prompteols_template_and_refuses_a_mask(decoder):
    assert (decoder.recipe.template, decoder.recipe.readout) == (EOL_TEMPLATE, "last")
    assert np.isfinite(decoder.encode(["", "word " * 3000, "<|endoftext|>"])).all()
    with pytest.raises(prompt_search.TemplateError, match="a decoder has none"):
        prompt_search.load(decoder, template="[X] means [MASK].")
