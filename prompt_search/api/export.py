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
    formats_of,
    is_map_alone,
    prefixes,
    sides,
)
from embedders.files import check_ours, scratch_folder
from embedders.recipe import Recipe
from prompt_search.api.nearest import NearestRecipe
from prompt_search.api.scored import count_seen, tasks_to_score
from prompt_search.models.load import Loadable, load, run_of, saved_recipe
from prompt_search.models.model import Model
from prompt_search.outputs import is_export, write_manifest
from prompt_search.runs.run import Run
from prompt_search.scoring.bootstrap import result
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.scorer import Scorer
from prompt_search.settings.command import command
from prompt_search.settings.using import ExportSettings
from prompt_search.tasks.protocol import Task
from prompt_search.tasks.reading.sources import Sources
from reports import wording
from reports.card import Card, map_card, model_card
from reports.record import Data, Record, Score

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

    The model card has the run's scores. The folder appears only once it is checked.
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

    model = settings.model
    place = model.model if isinstance(model, Run) else model
    recipe = place.recipe if isinstance(place, Model) else saved_recipe(place)
    if recipe is None or not is_map_alone(recipe):
        raise ExportError(
            "--format numpy is for a winner that is a linear map of a model's own vectors, "
            "without several layers or rare words. Use another --format."
        )
    _check_target(target, settings.overwrite, [] if isinstance(place, Model) else [Path(place)])
    dimensions, cosine = plain_map.write(recipe, folder)
    (folder / CARD).write_text(map_card(recipe.to_json()), encoding="utf-8")
    return recipe, dimensions, cosine


def _export_model(settings: ExportSettings, format: Format, folder: Path, target: Path) -> _Written:
    extras.require(format, f"--format {format}")
    model, run = settings.model, run_of(settings.model)
    sources = Sources(settings.data_dir, settings.encoding)
    tasks = list(tasks_to_score(model, sources, sources.hold(settings.data), settings).values())
    uses = [(_used_as(model, task), task) for task in tasks]
    loaded = _load(settings, target)
    if format not in formats_of(loaded.recipe):
        nearest = NearestRecipe(loaded, format, run.record if run else None)
        if not settings.nearest:
            raise nearest.refusal()
        loaded, test = nearest.fitted(settings, sources, tasks)
        if run and test:
            uses.insert(0, (wording.test_name(run.record), test))

    recipe, scorer = loaded.recipe, Scorer(loaded.embedders, Cache())
    scores = _recorded(run.record, recipe) if run else []
    for use, task in uses:
        if (use, task.data) not in [line[:2] for line in scores]:
            score = result(task, scorer.outputs(recipe, task)).score
            log.info("It scores %s on %s.", wording.figure(score), task.data.name)
            scores.append((use, task.data, score))
    modules, cosine = _write(loaded, folder, format, settings.precision)
    card = Card(
        recipe=recipe.to_json(),
        format=format,
        precision=settings.precision,
        dimensions=loaded.dimensions,
        cosine=cosine,
        scores=scores,
        origin=wording.origin(run.record) if run and settings.template is None else "",
        sides=list(sides(recipe))[1:],
        modules=modules,
        has_prompts=bool(prefixes(recipe)),
    )
    (folder / CARD).write_text(model_card(card), encoding="utf-8")
    for file in folder.rglob("*.safetensors"):  # else only their owner could serve them
        shutil.copymode(folder / CARD, file)
    return recipe, loaded.dimensions, cosine


def _load(settings: ExportSettings, target: Path) -> Model:
    model, run = settings.model, run_of(settings.model)
    if run and run.record.winner and "backend" in run.record.winner.recipe:
        hint = " --format numpy writes its linear map." * ("linear_map" in run.record.winner.recipe)
        raise ModelError(f"An export needs a model's weights, and this base gives vectors.{hint}")
    trusted = settings.trust_remote_code
    loaded = load(model, template=settings.template, device="cpu", trust_remote_code=trusted)
    weights = loaded.recipe.weights
    parts = [model, loaded.recipe.base, weights.folder if weights else None]
    _check_target(target, settings.overwrite, [Path(p) for p in parts if isinstance(p, str | Path)])
    return _on_the_cpu(loaded)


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
    return Model(Embedders("cpu", embedder.base.trusted).of(model.recipe), model.recipe)


def _used_as(model: Loadable, task: Task) -> str:
    """Say what further data was to the model. Only a test split is called one."""
    seen, split = count_seen(model, task), task.data.name.rpartition(":")[2]
    if seen == task.data.items:
        return "dev, to choose on"
    if seen:
        return f"not held out: the run learned from {seen:,}"
    return split if split in ("train", "dev", "test") else "further data"


def _recorded(record: Record, recipe: Recipe) -> list[tuple[str, Data, Score]]:
    """Give a run's scores for this very recipe: the winner's, or those of its words alone."""
    winner, search = record.winner, record.readout
    if winner and winner.recipe == recipe.to_json():
        dev, test = winner.dev.score, record.test_score
    elif search and record.entries[0].recipe == recipe.to_json() and not record.finalists:
        dev, test = search.words.dev, search.words.test
    else:
        return []
    tested = [(wording.test_name(record), record.test, test)] if record.test and test else []
    return [*tested, ("dev, to choose on", record.dev, dev)]


def _write(
    model: Model, folder: Path, format: Format, precision: ExportPrecision
) -> tuple[list[str], float]:
    """Write and check an export. Give its kinds of sentence-transformers module, and its cosine."""
    import torch

    from embedders.exporting import graph, stock
    from embedders.exporting.check import least_cosine

    embedder, recipe, modules = local(model.embedder, "An export"), model.recipe, []
    with torch.random.fork_rng([]):
        if format == "onnx":
            graph.write(embedder, recipe, folder, precision)
            encode = graph.opened(folder)
        else:
            modules = stock.write(embedder, recipe, folder)
            encode = stock.opened(folder)
    return modules, least_cosine(embedder, recipe, encode, precision)
