"""What a prompt holds: the words at its mask, each token's worth, and its own bias."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from torch.nn.functional import cosine_similarity

from embedders.arrays import Arrays
from embedders.errors import ModelError
from embedders.local.passages import token_offsets
from embedders.local.prompts import describe, snapped
from embedders.recipe import Recipe
from embedders.template import MASK, SENTENCE
from prompt_search.analysis.bench import Bench
from prompt_search.tasks.protocol import all_items
from reports.analysis import Bias, Holdings, Prediction, Variant
from reports.record import Slot

_WORDS = 5
_SLOTS = re.compile(f"({re.escape(SENTENCE)}|{re.escape(MASK)})")


def holdings(bench: Bench, texts: Sequence[str]) -> Holdings:
    whole = bench.recipe.template_for("default")
    recipe = replace(bench.recipe.untransformed(), template=whole, second_stage="")
    snap = snapped(bench.embedder, recipe) if recipe.prompt else None
    return Holdings(
        score=bench.result(recipe).score,
        predictions=_predictions(bench, replace(recipe.unrefined(), unit=False), texts),
        bias=_bias(bench, recipe) if whole != SENTENCE or recipe.prompt else None,
        drops=_drops(bench, recipe),
        slots=[Slot(**slot._asdict()) for slot in describe(bench.embedder, recipe)],
        snapped=bench.variant("snapped to its nearest words", snap, recipe) if snap else None,
    )


def _predictions(bench: Bench, recipe: Recipe, texts: Sequence[str]) -> list[Prediction]:
    embedder = bench.embedder
    if recipe.readout != "mask":
        return []
    try:
        head = embedder.head
    except ModelError:  # the base has no MLM head
        return []
    states = embedder.embed(replace(recipe, masks=recipe.masks[-1:]), texts)
    chances, ids = head.logits(states).softmax(1).topk(_WORDS)
    spell = embedder.static.token
    return [
        Prediction(text=text, words=[(spell(t).text, p) for t, p in zip(row, odds, strict=True)])
        for text, row, odds in zip(texts, ids.tolist(), chances.tolist(), strict=True)
    ]


def _bias(bench: Bench, recipe: Recipe) -> Bias:
    embed, texts = bench.embedder.embed, bench.task.texts(all_items(bench.task))
    noisy = replace(recipe, denoising="none", unit=False)
    vectors = embed(noisy, texts)
    if recipe.readout != "mask":
        share = cosine_similarity(vectors, embed(noisy, [""])).square().mean()
        return Bias(share=float(share), denoised=None)
    denoised = replace(noisy, denoising="template")
    share = cosine_similarity(vectors, vectors - embed(denoised, texts)).square().mean()
    if recipe.denoising == "none":
        other = bench.variant("less its own bias: denoised", denoised, recipe)
    else:
        other = bench.variant("with its own bias: not denoised", noisy, recipe)
    return Bias(share=float(share), denoised=other)


def _drops(bench: Bench, recipe: Recipe) -> list[Variant]:
    found, shorter = [], list(_without_each(bench, recipe))
    for number, (name, each) in enumerate(shorter):
        bench.tell("Dropping each token", number, len(shorter))
        variant = bench.variant(name, each, recipe)
        found.append(variant.model_copy(update={"template": each.template}))
    return found


def _without_each(bench: Bench, recipe: Recipe) -> Iterator[tuple[str, Recipe]]:
    """Yield the recipe without each token in turn. A soft prompt loses the token's vector too."""
    template, tunable = recipe.template, bench.embedder.tokenizer.tunable
    spans = list(_spans(bench, template))
    extra = len(recipe.prompt.values["vectors"]) - len(tunable(recipe)) if recipe.prompt else 0
    for slot in range(extra):
        yield f"extra vector {slot + 1}", _less_a_vector(recipe, slot)
    for slot, (start, stop) in enumerate(spans, start=extra):
        before, after = template[:start], template[stop:]
        if not before or before.endswith(" "):
            after = after.lstrip(" ")
        shorter = replace(recipe, template=before + after if after else before.rstrip(" "))
        # Its neighbours may join into other tokens, which a prompt has no vectors for.
        if not recipe.prompt or len(tunable(shorter)) + 1 == len(spans) == len(tunable(recipe)):
            yield template[start:stop], _less_a_vector(shorter, slot)


def _spans(bench: Bench, template: str) -> Iterator[tuple[int, int]]:
    """Yield where each of the template's own tokens starts and stops, without its spaces."""
    tokenizer, at = bench.embedder.base.tokenizer, 0
    for part in _SLOTS.split(template):
        if tokenizer.is_fast and not _SLOTS.fullmatch(part):
            for start, stop in dict.fromkeys(token_offsets(tokenizer, part)):
                if word := part[start:stop].lstrip(" "):
                    yield at + stop - len(word), at + stop
        at += len(part)


def _less_a_vector(recipe: Recipe, slot: int) -> Recipe:
    if recipe.prompt is None:
        return recipe
    arrays = {name: np.delete(value, slot, -2) for name, value in recipe.prompt.values.items()}
    return replace(recipe, prompt=Arrays.of(**arrays) if len(arrays["vectors"]) else None)
