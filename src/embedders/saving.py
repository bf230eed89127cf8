"""A saved model's folder: its recipe, which names the base model and holds no copy of it."""

import json
from pathlib import Path

from embedders.errors import ModelError, first_line
from embedders.files import write_text
from embedders.recipe import Recipe

RECIPE_FILE = "recipe.json"
FORMAT = 1


def save_recipe(recipe: Recipe, folder: Path) -> None:
    saved = {"format": FORMAT, "recipe": recipe.to_json()}
    write_text(folder / RECIPE_FILE, json.dumps(saved, indent=2, ensure_ascii=False) + "\n")


def read_recipe(folder: Path) -> Recipe:
    path = folder / RECIPE_FILE
    try:
        saved = json.loads(path.read_bytes())
        if saved["format"] > FORMAT:
            raise ModelError(
                f"{str(path)!r} has format {saved['format']}, and this version reads up to "
                f"{FORMAT}. Upgrade prompt-search."
            )
        return Recipe(**saved["recipe"])
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise ModelError(
            f"{str(path)!r} is not a readable recipe ({first_line(error)}). Save the model again."
        ) from error
