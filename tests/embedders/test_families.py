"""Each family's real tokenizer and architecture, with a few small layers of random weights."""

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM

import prompt_search
from tests.support import FAMILIES, plain_vector

TEXTS = ["A man plays a guitar", "Why?", "Prices rose by 3 percent in March, the bank said.", "Hi"]


def test_the_packed_pass_is_chosen_by_architecture(family):
    name, model = family
    assert model.embedder.packed == FAMILIES[name]


@pytest.mark.parametrize(
    ("template", "readout"),
    [
        ("This sentence : [X] means [MASK] here.", "mask"),
        ("The [MASK] of [X]", "mask"),
        ("[X]", "mean"),
        ("[X]", "cls"),
    ],
)
def test_a_batch_equals_the_plain_pass_on_each_text_alone(family, template, readout):
    model = prompt_search.load(family[1], template=template, readout=readout)
    expected = [plain_vector(model.embedder.base, template, text, readout) for text in TEXTS]
    np.testing.assert_allclose(model.encode(TEXTS), expected, atol=1e-4)


def own_pass(model, ids, **options):
    """The saved model with its head, as transformers runs it."""
    whole = AutoModelForMaskedLM.from_pretrained(model.recipe.base).eval()
    with torch.no_grad():
        return whole, whole(input_ids=torch.tensor([ids]), output_hidden_states=True, **options)


def filled(model, template, text):
    """The token ids, and the places of the masks."""
    tokenizer = model.embedder.base.tokenizer
    ids = tokenizer(template.replace("[MASK]", tokenizer.mask_token).replace("[X]", text)).input_ids
    return ids, [at for at, token in enumerate(ids) if token == tokenizer.mask_token_id]


@pytest.mark.parametrize(("masks", "read"), [(None, [2]), ([1], [0]), ([1, 3], [0, 2])])
def test_the_chosen_masks_of_the_chosen_layer_are_averaged(family, masks, read):
    options = {"template": "A [MASK] : [X] is [MASK].", "second_stage": "or [MASK] here."}
    model = prompt_search.load(family[1], masks=masks, layer=1, **options)
    ids, places = filled(model, "A [MASK] : [X] is [MASK] or [MASK] here.", "Why?")
    expected = own_pass(model, ids)[1].hidden_states[1][0, places][read].mean(0)
    np.testing.assert_allclose(model.encode(TEXTS)[1], expected, atol=1e-4)


def test_top_k_averages_static_embeddings_by_their_probability(family):
    model = prompt_search.load(family[1], template="So [X] is [MASK].", top_k=7)
    ids, [place] = filled(model, model.recipe.template, "Why?")
    whole, output = own_pass(model, ids)
    chances, words = output.logits[0, place].softmax(0).topk(7)
    expected = chances @ whole.get_input_embeddings().weight[words].detach() / chances.sum()
    np.testing.assert_allclose(model.encode(TEXTS)[1], expected, atol=1e-4)


def test_words_count_by_their_weight_and_marks_and_special_tokens_do_not(family):
    model = prompt_search.load(family[1], template="So [X] is [MASK].", word_weight=0.25)
    ids, [place] = filled(model, model.recipe.template, "Why?")
    texts = [model.embedder.base.tokenizer.decode([token]).strip().lower() for token in ids]
    weights = torch.tensor([0.25 * text.isalpha() for text in texts])
    assert 0.75 <= weights.sum() < 0.25 * (len(ids) - 4)
    weights[place] = 1
    expected = weights @ own_pass(model, ids)[1].hidden_states[-1][0] / weights.sum()
    np.testing.assert_allclose(model.encode(TEXTS)[1], expected, atol=1e-4)


def test_denoising_subtracts_the_template_alone_at_the_positions_that_it_had(family):
    name, model = family
    noisy = prompt_search.load(model, template="So [X] is [MASK].")
    before = model.embedder.tokenizer.frame(noisy.recipe).before
    after = model.embedder.tokenizer.frame(noisy.recipe).after
    vectors = noisy.encode(TEXTS) - prompt_search.load(noisy, denoising="template").encode(TEXTS)
    for row in (1, 2):
        ids, [place] = filled(noisy, noisy.recipe.template, TEXTS[row])
        kept = [*range(len(before)), *range(len(ids) - len(after), len(ids))]
        positions = torch.tensor([kept]) + 2 * ("roberta" in name)
        # Without a mask, transformers takes a jump in the positions for the start of another text.
        inputs = {"position_ids": positions, "attention_mask": torch.ones_like(positions)}
        alone = model.embedder.base.model(torch.tensor([before + after]), **inputs)
        expected = alone.last_hidden_state[0, kept.index(place)]
        np.testing.assert_allclose(vectors[row], expected, atol=1e-4)


def test_special_tokens_in_a_text_stay_text(family):
    model = family[1]
    tokenizer, special = model.embedder.tokenizer, model.embedder.base.tokenizer
    text = "a [MASK] <mask> [SEP] </s> <s> [CLS] <pad> [PAD] [X] {} %s b"
    [ids] = tokenizer.sentences(model.recipe, tokenizer.frame(model.recipe), [text])
    assert set(ids).isdisjoint(special.all_special_ids)
    assert special.decode(ids).replace(" ", "").lower() == text.replace(" ", "").lower() + "."


def test_a_text_past_the_models_limit_is_cut(family):
    assert np.isfinite(family[1].encode(["word " * 3000, "", "  "])).all()


def test_spaces_and_case_make_a_new_key_only_where_the_tokenizer_sees_them(family):
    name, model = family
    one, other = (
        model.recipe.with_template(t) for t in ("So : [X] is [MASK].", "so:[X] is [MASK] .")
    )
    assert (model.embedder.key(one) == model.embedder.key(other)) == ("uncased" in name)
