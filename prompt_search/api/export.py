"""Writing a model for another runtime."""

import logging
import shutil
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from embedders import extras
from embedders.backends import Embedders, local
from embedders.errors import ExportError, RunError
from embedders.exporting.formats import (
    ExportPrecision,
    Format,
    nearest_in,
    prefixes,
    sides,
)
from embedders.files import check_ours, scratch_folder
from embedders.recipe import Recipe
from prompt_search.api.scored import count_seen, tasks_to_score
from prompt_search.api.whiten import texts_to_fit, whitened
from prompt_search.models.load import Loadable, load, run_of
from prompt_search.models.model import Model
from prompt_search.outputs import is_export, write_manifest
from prompt_search.scoring.bootstrap import result
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.scorer import Scorer
from prompt_search.settings.command import command
from prompt_search.settings.using import ExportSettings
from prompt_search.tasks.protocol import Task, all_items
from prompt_search.tasks.reading.sources import Sources
from reports import wording
from reports.card import Card, model_card
from reports.record import Data, Record, Score

log = logging.getLogger("prompt_search")

CARD = "README.md"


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
    model, format, precision = settings.model, settings.format, settings.precision
    extras.require(format, f"--format {format}")
    target, run = Path(settings.output).expanduser().resolve(), run_of(model)
    _check_target(target, settings.overwrite, [run.path] if run else [])
    sources = Sources(settings.data_dir, settings.encoding)
    tasks = list(tasks_to_score(model, sources, sources.hold(settings.data), settings).values())
    loaded = load(
        model,
        template=settings.template,
        device="cpu",
        trust_remote_code=settings.trust_remote_code,
    )
    loaded = _on_the_cpu(loaded)
    weights = loaded.recipe.weights
    parts = [model, loaded.recipe.base, weights.folder if weights else None]
    _check_target(target, settings.overwrite, [Path(p) for p in parts if isinstance(p, str | Path)])
    loaded = _expressible(loaded, settings, tasks, sources)

    recipe, scorer = loaded.recipe, Scorer(loaded.embedders, Cache())
    scores = _recorded(run.record, recipe) if run else []
    for each in tasks:
        score = result(each, scorer.outputs(recipe, each)).score
        scores.append((_used_as(model, each), each.data, score))
    with scratch_folder(target.parent) as scratch:
        folder = scratch / "new"
        folder.mkdir()
        modules, cosine = _write(loaded, folder, format, precision)
        card = Card(
            recipe=recipe.to_json(),
            format=format,
            precision=precision,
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
        write_manifest(folder)
        _check_target(target, settings.overwrite, [])
        if target.exists():
            target.rename(scratch / "old")
        folder.rename(target)
    return Exported(
        str(settings.output), format, precision, loaded.dimensions, cosine, recipe.to_json()
    )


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


def _expressible(
    model: Model, settings: ExportSettings, tasks: list[Task], sources: Sources
) -> Model:
    recipe, reasons = nearest_in(settings.format, model.recipe)
    if not reasons:
        return model
    other = "" if nearest_in("onnx", model.recipe)[1] else " --format onnx takes it as it is."
    whitening, model = (
        recipe.whitening,
        replace(model, recipe=recipe.untransformed() if recipe.needs_fitting else recipe),
    )
    if not settings.nearest:
        refit = ", with a --corpus to fit its whitening again" if whitening else ""
        raise ExportError(
            f"{settings.format} cannot express this recipe: {'; '.join(reasons)}. "
            f"The nearest that it can run is {wording.whole_recipe(recipe.to_json())}: give "
            f"--nearest{refit}.{other}"
        )
    if whitening and settings.corpus is not None:
        scored = [text for task in tasks for text in task.texts(all_items(task))]
        model = whitened(model, whitening, texts_to_fit(sources, settings.corpus, scored))
    log.warning(
        "Exporting %s, whose vectors and scores are not the model's. --data scores it.",
        wording.whole_recipe(model.recipe.to_json()),
    )
    return model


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
