"""A step's vectors and gradients, against the model's own forward pass on one text at a time."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM

import prompt_search
from embedders.local.embedder import LocalEmbedder
from embedders.local.encoders import Taps, fast, plain
from embedders.local.packed import find_layers
from embedders.training.examples import Examples
from embedders.training.halves import halves, with_words_dropped
from embedders.training.learner import Learner
from embedders.training.loop import Stepper
from embedders.training.method import Method, Schedule
from embedders.training.seeding import seeded
from embedders.training.team import Team
from tests.support import TEMPLATES

FIRST, SECOND = "This sentence : [X] means [MASK] here.", "So [MASK] is what [X] says."
TEXTS = ["A man plays a guitar.", "Why?", "Prices rose in March, the bank said.", "A dog runs far."]


def learner_of(model, held_tokens=None, head=None, **method):
    recipe = replace(model.recipe, template=FIRST, head=head)
    method = Method(recipe, **{"partner": SECOND, "denoising": "template"} | method)
    return Learner(LocalEmbedder.of(recipe, "cpu"), method, held_tokens=held_tokens)


def plain_view(base, template, text, denoising):
    """h − ĥ, with ĥ's positions spelled out."""
    tokenizer, model = base.tokenizer, base.model
    prefix, suffix = template.replace("[MASK]", tokenizer.mask_token).split("[X]")
    ids = tokenizer(prefix + text + suffix).input_ids
    start = len(tokenizer(prefix.rstrip()).input_ids) - 1
    stop = len(ids) - len(tokenizer(suffix).input_ids) + 1
    first = 2 if "roberta" in model.config.model_type else 0

    def state(ids, positions):
        inputs = torch.tensor([ids])
        options = {"attention_mask": torch.ones_like(inputs)}
        output = model(inputs, position_ids=torch.tensor([positions]) + first, **options)
        return output.last_hidden_state[0, ids.index(tokenizer.mask_token_id)]

    everywhere = list(range(len(ids)))
    if denoising == "pad":
        blank = state(
            ids[:start] + [tokenizer.pad_token_id] * (stop - start) + ids[stop:], everywhere
        )
    else:
        blank = state(ids[:start] + ids[stop:], everywhere[:start] + everywhere[stop:])
    return state(ids, everywhere) - blank


def gradients(learner, loss):
    return torch.cat([g.flatten() for g in torch.autograd.grad(loss, learner.trained)])


@pytest.mark.parametrize("denoising", ["template", "pad"])
def test_denoised_views_and_their_cached_gradients_are_the_formulas(family, denoising):
    learner = learner_of(family[1], held_tokens=30, denoising=denoising, projection=True)
    base, batch = learner.embedder.base, Examples([TEXTS])
    views = [[plain_view(base, t, text, denoising) for t in (FIRST, SECOND)] for text in TEXTS]
    expected = learner.projection(torch.stack([torch.stack(two) for two in views]))
    vectors = learner.vectors(batch)
    torch.testing.assert_close(vectors, expected, atol=1e-4, rtol=0)

    cosines = torch.cosine_similarity(expected[:, None, 0], expected[None, :, 1], dim=2)
    loss = -(cosines / 0.05).softmax(1).diag().log().mean()
    ours, theirs = gradients(learner, learner.loss(batch, vectors)), gradients(learner, loss)
    assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_the_second_view_is_the_mean_of_the_denoised_halves(tiny, monkeypatch):
    monkeypatch.setattr("embedders.training.learner.with_words_dropped", lambda half: half[2:])
    learner = learner_of(tiny, halves=True, projection=True)
    parts = [("A man plays", "a guitar."), ("Prices rose in March,", "the bank said.")]
    texts, base = [" ".join(two) for two in parts], learner.embedder.base
    expected = []
    for text, (first, second) in zip(texts, parts, strict=True):
        kept = first[2:] + ".", second[2:]
        one, other = (plain_view(base, SECOND, half, "template") for half in kept)
        expected.append(torch.stack([plain_view(base, FIRST, text, "template"), (one + other) / 2]))
    vectors = learner.vectors(Examples([texts]))
    torch.testing.assert_close(
        vectors, learner.projection(torch.stack(expected)), atol=1e-4, rtol=0
    )


@pytest.mark.parametrize(
    ("text", "most_tokens", "expected"),
    [
        ("one two three four five six", 32, ("one two three", "four five six")),
        ("one two three four five six", 4, ("one two", "three four")),
        ("Rainilaiarivony governed", 32, ("Rainilaiarivony", "governed")),
        (" a ", 32, ("a", "a")),
    ],
)
def test_halves_meet_between_words_and_end_at_the_cut(family, text, most_tokens, expected):
    assert halves(family[1].embedder.base.tokenizer, text, most_tokens) == expected


def test_a_tenth_of_the_words_are_dropped_and_always_the_same():
    words = [f"word{number}" for number in range(2000)]
    kept = with_words_dropped(" ".join(words)).split()
    assert len(kept) == pytest.approx(1800, abs=50)
    assert kept == [word for word in words if word in set(kept)]
    assert with_words_dropped(" ".join(words)).split() == kept
    assert [with_words_dropped(word) for word in words] == words


def test_frozen_layers_and_the_embeddings_get_no_gradient(tiny):
    learner = learner_of(tiny, halves=True, frozen_layers=1)
    Team("cpu").gradient(learner, Examples([TEXTS]), seed=0, step=1)
    moved = {name for name, p in learner.model.named_parameters() if p.grad is not None}
    assert moved == {name for name, _ in learner.model.named_parameters() if "layer.1." in name}


def test_a_text_without_spaces_is_halved_between_tokens(tiny):
    assert halves(tiny.embedder.base.tokenizer, "一人大学", 32) == ("一人", "大学")


@pytest.mark.parametrize("own_dropout", [False, True])
def test_a_second_pass_has_the_dropout_of_the_first(tiny, monkeypatch, own_dropout):
    monkeypatch.setattr("embedders.local.cpu.takes_own_dropout", lambda states: own_dropout)
    monkeypatch.setattr("embedders.training.caching.CHUNK_TOKENS", {"cpu": 40})
    found, held = [], []

    def keep(tensor):
        held[-1] += tensor.numel()
        return tensor

    for held_tokens in (40, 10_000):
        learner, _ = learner_of(tiny, held_tokens), held.append(0)
        with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
            Team("cpu").gradient(learner, Examples([TEXTS]), seed=0, step=1)
        found.append(torch.cat([parameter.grad.flatten() for parameter in learner.trained]))
    torch.testing.assert_close(*found)
    assert held[0] < held[1] / 2


def test_the_packed_pass_drops_out_as_much_as_the_models_own(tiny):
    model, batch = (
        LocalEmbedder.of(tiny.recipe, "cpu").base.model.train(),
        [tuple(range(999, 1011))] * 600,
    )
    with torch.no_grad(), seeded(model.device, 0):
        ours = fast(model, find_layers(model), batch, Taps((2,), (-2,)))
        theirs = plain(model, batch, Taps((2,), (-2,)))
    assert float(ours.var(0).mean() / theirs.var(0).mean()) == pytest.approx(1, abs=0.04)


def test_the_kept_head_is_the_mlm_transform_and_serves_as_it_trained(family):
    model = prompt_search.load(family[1], template=FIRST)
    head, whole = (
        model.embedder.head.first_part(),
        AutoModelForMaskedLM.from_pretrained(model.recipe.base),
    )
    seen = []
    whole.get_output_embeddings().register_forward_pre_hook(
        lambda _, inputs: seen.append(inputs[0])
    )
    tokenizer = model.embedder.base.tokenizer
    ids = tokenizer(
        FIRST.replace("[X]", TEXTS[0]).replace("[MASK]", tokenizer.mask_token)
    ).input_ids
    whole.eval()(torch.tensor([ids]))
    expected = seen[0][0, ids.index(tokenizer.mask_token_id)].detach()
    with_head = replace(model, recipe=replace(model.recipe, head=head))
    np.testing.assert_allclose(with_head.encode(TEXTS[0]), expected, atol=1e-3)

    trained = learner_of(model, head=head).vectors(Examples([TEXTS[:2], TEXTS[2:]])).detach()
    served = prompt_search.load(with_head, denoising="template").encode(TEXTS)
    np.testing.assert_allclose(trained.transpose(0, 1).flatten(0, 1), served, atol=1e-4)


def test_texts_that_are_equal_once_cut_are_not_each_others_negatives(tiny):
    learner = learner_of(tiny, sentence_tokens=3)
    batch = Examples([["A man plays a guitar.", "a MAN plays chess"]])
    assert learner.loss(batch, learner.vectors(batch)) == 0


def test_a_blank_is_computed_once_for_each_length(tiny):
    one, many = (learner_of(tiny).work(Examples([TEXTS * n])) for n in (1, 3))
    bare = learner_of(tiny, denoising="none").work(Examples([TEXTS]))
    assert many - 3 * bare == one - bare > 0


@pytest.mark.parametrize("precision", ["bfloat16", "float16"])
def test_mixed_precision_gives_nearly_the_same_gradient(tiny, precision):
    learner, batch = learner_of(tiny, held_tokens=30), Examples([TEMPLATES[:4]])
    exact = gradients(learner, learner.loss(batch, learner.vectors(batch)))
    learner.precision = precision
    rough = gradients(learner, learner.loss(batch, learner.vectors(batch)))
    assert torch.cosine_similarity(exact, rough, dim=0) > 0.95
    assert not torch.equal(exact, rough)


@pytest.mark.parametrize("normalised", [False, True])
def test_a_small_gradient_reaches_the_optimiser_as_it_is_or_normalised(tiny, normalised):
    learner = learner_of(tiny, temperature=1000)
    stepper = Stepper(learner, Schedule(4, 1e-5, 1, normalised=normalised), Team("cpu"))
    stepper.step(Examples([TEXTS]), 1)
    moments = torch.cat([state["exp_avg"].flatten() for state in stepper.optimiser.state.values()])
    norm = float(moments.norm()) / (1 - 0.9)
    assert norm == pytest.approx(1, abs=0.01) if normalised else 0 < norm < 0.1
