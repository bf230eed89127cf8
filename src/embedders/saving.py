"""A saved model's folder: its recipe, and the arrays and the trained weights that it names."""

import json
import os
import shutil
from contextlib import suppress
from functools import partial
from pathlib import Path

from safetensors import SafetensorError

from embedders.arrays import Arrays
from embedders.errors import ModelError, PromptSearchError, damaged, first_line
from embedders.files import scratch_folder, write_text, writing
from embedders.recipe import Recipe, Weights

RECIPE_FILE = "recipe.json"
FORMAT = 4


def save_recipe(recipe: Recipe, folder: Path) -> None:
    """The recipe is written last, so the folder always holds a whole model, old or new."""
    old = recipe
    with suppress(PromptSearchError):
        old = read_recipe(folder)
    if recipe.weights:
        _copy_weights(recipe.weights, folder)
    for arrays in recipe.arrays:
        with writing(_arrays_path(folder, arrays.hash)) as scratch:
            scratch.write_bytes(arrays.to_bytes())
    saved = {"format": FORMAT, "recipe": recipe.to_json()}
    write_text(folder / RECIPE_FILE, json.dumps(saved, indent=2, ensure_ascii=False) + "\n")
    for arrays in {*old.arrays} - {*recipe.arrays}:
        _arrays_path(folder, arrays.hash).unlink(missing_ok=True)
    if old.weights and old.weights != recipe.weights:
        shutil.rmtree(old.weights.folder, ignore_errors=True)


def read_recipe(folder: Path) -> Recipe:
    path = folder / RECIPE_FILE
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] > FORMAT:
            raise ModelError(
                f"{str(path)!r} has format {saved['format']}, and this version reads up to "
                f"{FORMAT}. Upgrade prompt-search."
            )
        return Recipe.from_json(saved["recipe"], partial(_read_arrays, folder), folder.resolve())
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise ModelError(
            f"{str(path)!r} is not a readable recipe ({first_line(error)}). Save the model again."
        ) from error


def _read_arrays(folder: Path, name: str) -> Arrays:
    path = _arrays_path(folder, name)
    with suppress(OSError, SafetensorError):
        if (arrays := Arrays.from_bytes(path.read_bytes())).hash == name:
            return arrays
    raise damaged(path)


def _copy_weights(weights: Weights, folder: Path) -> None:
    if (target := folder / weights.hash).is_dir():
        return
    if not weights.folder.is_dir():
        raise damaged(weights.folder)
    with scratch_folder(folder) as scratch:
        for file in weights.folder.iterdir():
            try:  # weights are never written to again, so one copy on the disk can serve both
                os.link(file, scratch / file.name)
            except OSError:
                shutil.copyfile(file, scratch / file.name)
        scratch.rename(target)


def _arrays_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.safetensors"
