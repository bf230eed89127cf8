"""Writing a model for another runtime."""

import logging
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from embedders import extras
from embedders.backends import Embedders, local
from embedders.errors import ExportError, ModelError, RunError
from embedders.exporting.formats import (
    ExportPrecision,
    Format,
    LinearLabels,
    formats_of,
    is_map_alone,
    prompts_of,
    sides,
)
from embedders.files import check_ours, scratch_folder
from embedders.recipe import LOCAL, Recipe
from prompt_search.api.card_scores import Encode, further_score, run_scores
from prompt_search.api.exported_labels import ExportedLabels, linear_labels
from prompt_search.api.nearest import NearestRecipe
from prompt_search.api.scored import tasks_to_score
from prompt_search.models.answers import kind_of_answer
from prompt_search.models.load import Loadable, load, saved_recipe
from prompt_search.models.model import Model
from prompt_search.outputs import is_export, write_manifest
from prompt_search.runs.run import Run, run_of
from prompt_search.settings.command import command
from prompt_search.settings.using import ExportSettings
from prompt_search.tasks.reading.sources import Sources
from reports import wording
from reports.card import Card, map_card, model_card

log = logging.getLogger("prompt_search")

CARD = "README.md"

_Written = tuple[Recipe, int, float]
"""These are the recipe that was exported, its dimensions and the check's least cosine."""


@dataclass(frozen=True)
class Exported:
    output: str
    format: str
    precision: str
    dimensions: int
    cosine: float
    """This is the least cosine between its vectors and ours, on the check's texts."""
    recipe: dict[str, Any]

    def to_json(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        return asdict(self)


@command(ExportSettings)
def export(settings: ExportSettings) -> Exported:
    """Write a folder that gives a model's vectors without prompt-search, and check that it does.

    The model card has the folder's own scores. The folder appears only once it is checked.
    """
    model, format = settings.model, settings.format
    target, run = Path(settings.output).expanduser().resolve(), run_of(model)
    _check_target(target, settings.overwrite, [run.path] if run else [])
    with scratch_folder(target.parent) as scratch:
        folder = scratch / "new"
        folder.mkdir()
        if format == "numpy":
            recipe, dimensions, cosine = _export_map(settings, folder, target)
        else:
            recipe, dimensions, cosine = _export_model(settings, format, folder, target)
        write_manifest(folder)
        _check_target(target, settings.overwrite, [])
        if target.exists():
            target.rename(scratch / "old")
        folder.rename(target)
    output, precision = str(settings.output), settings.precision
    return Exported(output, format, precision, dimensions, cosine, recipe.to_json())


def _export_map(settings: ExportSettings, folder: Path, target: Path) -> _Written:
    """Write a linear map by itself. Its base is never opened, so no endpoint is called."""
    from embedders.exporting import plain_map

    model, recipe = settings.model, _saved(settings.model)
    if recipe is None or not is_map_alone(recipe):
        raise ExportError(
            "--format numpy is for a model that is a linear map of a model's own vectors, "
            "without several layers or rare words. Use another --format."
        )
    _check_target(
        target, settings.overwrite, [Path(model)] if isinstance(model, str | Path) else []
    )
    dimensions, cosine = plain_map.write(recipe, folder)
    (folder / CARD).write_text(map_card(recipe.to_json()), encoding="utf-8")
    return recipe, dimensions, cosine


def _export_model(settings: ExportSettings, format: Format, folder: Path, target: Path) -> _Written:
    extras.require(format, f"--format {format}")
    model, run = settings.model, run_of(settings.model)
    sources = Sources(settings.data_dir, settings.encoding)
    tasks = list(tasks_to_score(model, sources, sources.hold(settings.data), settings).values())
    loaded = _load(settings, target)
    predictor = "" if loaded.predictor.is_plain else loaded.predictor.title
    if format not in formats_of(loaded.recipe):
        nearest = NearestRecipe(loaded, format, run.record if run else None)
        if not settings.nearest:
            raise nearest.refusal()
        loaded = nearest.fitted(settings, sources, tasks)

    recipe, precision = loaded.recipe, settings.precision
    labels = linear_labels(loaded, format)
    if labels:
        predictor = ""
    if predictor:
        log.warning("%s", wording.without_predictor(predictor))
    if recipe.passages:
        log.warning("%s", wording.WITHOUT_PASSAGES)
    cosine, encode = _write(loaded, folder, format, precision, labels)
    scores = run_scores(run, recipe, precision, encode, sources) if run else []
    for task in tasks:
        if all(task.data.fingerprint != each.data.fingerprint for each in scores):
            scores.append(further_score(run, task, encode))
    if labels:
        exported = ExportedLabels(loaded, folder)
        exported.check(encode)
        scores = [*exported.scores(run, tasks, sources), *scores]
    is_winner = run and run.record.winner and run.record.winner.recipe == recipe.to_json()
    is_the_runs = is_winner or settings.nearest
    card = Card(
        recipe=recipe.to_json(),
        format=format,
        precision=settings.precision,
        dimensions=loaded.dimensions,
        cosine=cosine,
        predictor=predictor,
        scores=scores,
        origin=wording.origin(run.record) if run and is_the_runs else "",
        sides=list(sides(recipe))[1:],
        needs_role=recipe.needs_role,
        gives=kind_of_answer(loaded.predictor) if labels else None,
        names=[path.name for path in folder.iterdir()],
        prompts={role: prompt for role, prompt in prompts_of(recipe).items() if prompt},
    )
    (folder / CARD).write_text(model_card(card), encoding="utf-8")
    for file in folder.rglob("*.safetensors"):  # else only their owner could serve them
        shutil.copymode(folder / CARD, file)
    return recipe, loaded.dimensions, cosine


def _load(settings: ExportSettings, target: Path) -> Model:
    model, saved = settings.model, _saved(settings.model)
    if saved and saved.backend != LOCAL:
        hint = " --format numpy writes its linear map." if saved.linear_map else ""
        raise ModelError(f"An export needs a model's weights, and this base gives vectors.{hint}")
    trusted = settings.trust_remote_code
    loaded = load(model, template=settings.template, device="cpu", trust_remote_code=trusted)
    weights = loaded.recipe.weights
    parts = [model, loaded.recipe.base, weights.folder if weights else None]
    _check_target(target, settings.overwrite, [Path(p) for p in parts if isinstance(p, str | Path)])
    return _on_the_cpu(loaded)


def _saved(model: Loadable) -> Recipe | None:
    """Give the recipe that a model already has, without opening its base."""
    if isinstance(model, Model):
        return model.recipe
    return saved_recipe(model.model if isinstance(model, Run) else model)


def _check_target(target: Path, overwrite: bool, sources: list[Path]) -> None:
    if not target.exists() or (target.is_dir() and not any(target.iterdir())):
        return
    needed = [path.expanduser().resolve() for path in [Path.cwd(), Path.home(), *sources]]
    if not target.is_dir() or any(path.is_relative_to(target) for path in needed):
        raise RunError(
            f"{str(target)!r} is a file, or holds the model or your work, so it is never "
            "replaced. Name a new folder."
        )
    check_ours(target, is_export)
    if not overwrite:
        raise RunError(f"{str(target)!r} holds an export. Name a new folder, or give --overwrite.")


def _on_the_cpu(model: Model) -> Model:
    embedder = local(model.embedder, "An export")
    if embedder.device.type == "cpu":
        return model
    return Model(
        Embedders("cpu", embedder.base.trusted).of(model.recipe),
        model.recipe,
        predictor=model.predictor,
    )


def _write(
    model: Model,
    folder: Path,
    format: Format,
    precision: ExportPrecision,
    labels: LinearLabels | None,
) -> tuple[float, Encode]:
    """Write and check an export. Give its least cosine and its own encoder."""
    import torch

    from embedders.exporting import graph, stock
    from embedders.exporting.check import least_cosine

    embedder, recipe = local(model.embedder, "An export"), model.recipe
    with torch.random.fork_rng([]):
        if format == "onnx":
            graph.write(embedder, recipe, folder, precision, labels)
            encode = graph.opened(folder)
        else:
            stock.write(embedder, recipe, folder)
            encode = stock.opened(folder)
    return least_cosine(embedder, recipe, encode, precision), encode
