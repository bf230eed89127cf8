"""A saved model's folder: its recipe and the arrays that it names, but no copy of the base."""

import json
from contextlib import suppress
from functools import partial
from pathlib import Path

from safetensors import SafetensorError

from embedders.arrays import Arrays
from embedders.errors import ModelError, PromptSearchError, first_line
from embedders.files import write_text, writing
from embedders.recipe import Recipe

RECIPE_FILE = "recipe.json"
FORMAT = 2


def save_recipe(recipe: Recipe, folder: Path) -> None:
    """The recipe is written last, so the folder always holds a whole model, old or new."""
    stale: set[Arrays] = set()
    with suppress(PromptSearchError):
        stale = {*read_recipe(folder).arrays} - {*recipe.arrays}
    for arrays in recipe.arrays:
        with writing(_arrays_path(folder, arrays.hash)) as scratch:
            scratch.write_bytes(arrays.to_bytes())
    saved = {"format": FORMAT, "recipe": recipe.to_json()}
    write_text(folder / RECIPE_FILE, json.dumps(saved, indent=2, ensure_ascii=False) + "\n")
    for arrays in stale:
        _arrays_path(folder, arrays.hash).unlink(missing_ok=True)


def read_recipe(folder: Path) -> Recipe:
    path = folder / RECIPE_FILE
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] > FORMAT:
            raise ModelError(
                f"{str(path)!r} has format {saved['format']}, and this version reads up to "
                f"{FORMAT}. Upgrade prompt-search."
            )
        return Recipe.from_json(saved["recipe"], partial(_read_arrays, folder))
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise ModelError(
            f"{str(path)!r} is not a readable recipe ({first_line(error)}). Save the model again."
        ) from error


def _read_arrays(folder: Path, name: str) -> Arrays:
    path = _arrays_path(folder, name)
    with suppress(OSError, SafetensorError):
        if (arrays := Arrays.from_bytes(path.read_bytes())).hash == name:
            return arrays
    raise ModelError(f"{str(path)!r} is missing or damaged. Copy the model's whole folder again.")


def _arrays_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.safetensors"
