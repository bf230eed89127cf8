"""Opening a model: a run's winner, a saved model, or a base with a template."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypedDict, Unpack

from embedders.errors import ModelError
from embedders.model import Model
from embedders.precision import Precision
from embedders.recipe import Denoising, Readout, Recipe
from embedders.saving import RECIPE_FILE, read_recipe
from prompt_search.searching.folder import MODEL, STUDY

log = logging.getLogger("prompt_search")


class Reading(TypedDict, total=False):
    """The parts of a `Recipe` that say how its template is read. None keeps what it has."""

    second_stage: str | None
    masks: Sequence[int] | None
    layer: int | None
    top_k: int | None
    denoising: Denoising | None
    end_punctuation: str | None


def load(
    model: Model | str | Path,
    *,
    template: str | None = None,
    readout: Readout | None = None,
    max_length: int | None = None,
    device: str = "auto",
    precision: Precision | None = None,
    plain: bool = False,
    **reading: Unpack[Reading],
) -> Model:
    """Load a run's winner, a saved model, or a Hugging Face model by its id or folder.

    A Hugging Face model gets the paper's template, read at the mask. `plain` keeps a recipe's
    template and drops its searched read-out. The other options replace what the recipe has. Given
    a `Model`, the result shares its weights, on the device where they are.
    """
    recipe = model.recipe if isinstance(model, Model) else _find_recipe(model)
    if plain:
        recipe = recipe.plain()
    if readout is not None and readout != recipe.readout:
        fresh = Recipe(recipe.base, recipe.revision, max_length=recipe.max_length)
        fresh = replace(fresh, weights=recipe.weights)
        recipe = fresh.with_readout(readout, template)
    elif template is not None:
        recipe = recipe.with_template(template)
    recipe = recipe.changed(**{name: v for name, v in reading.items() if v is not None})
    if recipe.needs_fitting:
        log.warning("The model's whitening was fitted to another recipe, so it is left out.")
        recipe = replace(recipe, whitening=None)
    if max_length is not None:
        recipe = replace(recipe, max_length=max_length)
    if isinstance(model, Model):
        return Model(model.embedder, recipe, precision or model.precision)

    from embedders.embedder import Embedder

    embedder = Embedder.of(recipe, device)
    return Model(embedder, embedder.pin(recipe), precision or "auto")


def _find_recipe(model: str | Path) -> Recipe:
    path = Path(model).expanduser()
    for folder in (path, path / MODEL):
        if (folder / RECIPE_FILE).is_file():
            return read_recipe(folder)
    if (path / STUDY).is_file():
        raise ModelError(f"The run {str(model)!r} has no winner yet. Run its command again.")
    return Recipe(str(model))
