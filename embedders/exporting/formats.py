"""The formats, and what each can express."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from embedders.recipe import Readout, Recipe, Role
from embedders.template import SENTENCE

Format = Literal["sentence-transformers", "onnx"]
"""These run a whole model."""
ExportFormat = Literal[Format, "numpy"]
"""This adds a linear map by itself, for vectors that are stored already."""
ExportPrecision = Literal["float32", "int8"]


class LinearLabels(NamedTuple):
    """A linear classifier, which an ONNX graph can end in."""

    labels: Sequence[str | None]
    """None is the class of the texts that have no label."""
    weight: NDArray[np.float32]
    bias: NDArray[np.float32]
    reads_units: bool
    """Whether a vector is first scaled to length 1."""
    has_several: bool
    """If true, each label has a probability of its own."""


def sides(recipe: Recipe) -> dict[Role, Recipe]:
    """Return the recipe of the default role, and that of each role which differs from it."""
    every = {role: recipe.side(role) for role in get_args(Role)}
    return {r: side for r, side in every.items() if r == "default" or side != every["default"]}


def prefixes(recipe: Recipe) -> dict[Role, str] | None:
    """Return each role's prefix, or None if the recipe does more to a text than prefix it."""
    templates = {role: recipe.template_for(role) for role in get_args(Role)}
    is_more = recipe.readout == "mask" or recipe.prompt or recipe.end_punctuation
    if is_more or not all(template.endswith(SENTENCE) for template in templates.values()):
        return None
    return {role: template.removesuffix(SENTENCE) for role, template in templates.items()}


def prompts_of(recipe: Recipe) -> dict[Role, str]:
    """Give the prefixes that sentence-transformers adds. Tokenizers add all other templates."""
    if not recipe.keep_spaces:
        found = prefixes(recipe) or {}
        # Many runtimes pass over a prompt, but none over the tokenizer. That can add a prefix which
        # all roles share, if a space parts its tokens from the text's.
        if len(set(found.values())) == 1 and found["default"].endswith(" "):
            return {}
        return found
    # Only a prompt keeps its last space before an empty text, so each side that can have one does.
    prompts = {}
    for role in get_args(Role):
        if own := prefixes(recipe.side(role)):
            prompts[role] = own["default"]
    return prompts


def formats_of(recipe: Recipe) -> list[Format]:
    """List the formats that can express a recipe exactly, given the weights of its base."""
    return [each for each in get_args(Format) if not nearest_in(each, recipe)[1]]


def loses_a_format(recipe: Recipe, other: Recipe) -> bool:
    """Say whether some format can express `other`, and not `recipe`."""
    return not set(formats_of(recipe)) >= set(formats_of(other))


def best_expressible(
    winner: Recipe, scores: Mapping[Recipe, float]
) -> dict[Format, tuple[Recipe, float]]:
    """For each format that cannot express a winner, give the best of its rivals that it can."""
    found = {}
    for format in get_args(Format):
        rivals = [recipe for recipe in scores if format in formats_of(recipe)]
        if rivals and format not in formats_of(winner):
            best = max(rivals, key=scores.__getitem__)
            found[format] = best.unfitted(), scores[best]
    return found


def maps_queries_alone(recipe: Recipe) -> bool:
    """Say whether documents pass a recipe's linear map by."""
    return bool(recipe.linear_map and recipe.linear_map.queries_only)


def is_map_alone(recipe: Recipe) -> bool:
    """Say whether a recipe is a linear map of vectors that could have been stored without it."""
    return bool(recipe.linear_map) and not (recipe.layers or recipe.rare_words)


def nearest_in(format: Format, recipe: Recipe) -> tuple[Recipe, list[str]]:
    """Return what `format` can express of `recipe`, and the reasons why it cannot the rest.

    If anything is taken away, a whitening or a linear map is left to be fitted again.
    """
    nearest, reasons = recipe, []
    is_stock = format == "sentence-transformers"
    if is_stock and recipe.classifier:
        nearest = nearest.as_embedder()
        reasons.append("it gives vectors, and not a classifier's labels")
    if recipe.readout not in get_args(Readout):
        nearest = nearest.with_readout("mean")
        reasons.append(f"the {recipe.readout} mean is only a baseline to score")
    if is_stock and recipe.denoising != "none":
        nearest = replace(nearest, denoising="none")
        reasons.append("denoising subtracts a vector that depends on the text's length")
    if is_stock and recipe.top_k:
        nearest = replace(nearest, top_k=None)
        reasons.append("the top k tokens come from the MLM head")
    if is_stock and recipe.prompt and "offsets" in recipe.prompt.values:
        nearest = replace(nearest, prompt=None, head=None)
        reasons.append("a deep prompt changes the states between the layers")
    if is_stock and recipe.layers:
        reasons.append("its linear map reads several layers, side by side")
    if reasons:
        nearest = replace(nearest.unfitted(), layers=() if is_stock else nearest.layers)
    if recipe.rare_words:
        nearest = replace(nearest, rare_words=None)
        reasons.append("its rare words are read from the text without the template")
    return nearest, reasons
