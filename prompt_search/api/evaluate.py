"""Scoring one model on some data."""

import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from embedders.endpoint.address import announce
from embedders.errors import RunError, SettingError
from embedders.recipe import Whitening
from prompt_search.api.scored import count_seen, tasks_to_score
from prompt_search.api.whiten import texts_to_fit, whitened
from prompt_search.data.documents import is_documents
from prompt_search.data.named import transfer
from prompt_search.models.load import Loadable, load
from prompt_search.models.model import Model, with_recipe
from prompt_search.models.removing import counting_texts, with_removals
from prompt_search.predictors.table import plain_for
from prompt_search.runs.progress import Progress
from prompt_search.runs.run import run_of
from prompt_search.scoring.bootstrap import interval, resampled
from prompt_search.scoring.cache import Cache
from prompt_search.scoring.evaluator import Evaluator, check_varied, count_cut
from prompt_search.scoring.meter import Meter
from prompt_search.scoring.system import System
from prompt_search.scoring.vocabulary import unknown_tokens
from prompt_search.settings.command import command
from prompt_search.settings.judging import EvaluateSettings
from prompt_search.settings.using import ReadingOptions
from prompt_search.status import Status
from prompt_search.tasks.division import divide
from prompt_search.tasks.finding import identities_of, select
from prompt_search.tasks.probes import find_probes
from prompt_search.tasks.protocol import Task, all_items
from prompt_search.tasks.reading.sources import Sources
from reports import wording

log = logging.getLogger("prompt_search")


@dataclass(frozen=True)
class Measurement:
    """A score ×100 with its 95% bootstrap interval, and the data that it is on."""

    metric: str
    score: float
    low: float
    high: float
    items: int
    data: str
    source: str
    cut_texts: int
    left_out: int = 0
    """This counts the items that `without` took away."""
    metric_name: str = ""


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Measurement]
    recipe: dict[str, Any]
    precision: str
    fit: dict[str, Any] | None = None
    """This describes the texts that a whitening was fitted on for this evaluation."""

    @property
    def average(self) -> float:
        return fmean(measurement.score for measurement in self.scores.values())

    def to_json(self) -> dict[str, Any]:
        """Give what `--json` prints."""
        return asdict(self) | {"average": self.average}


@command(EvaluateSettings)
def evaluate(settings: EvaluateSettings) -> Evaluation:
    """Score a model, or whatever `load` opens, on files or named data.

    A name without a split stands for the test split. A whitening is never fitted on a scored text.
    """
    sources, cache = Sources(settings.data_dir, settings.encoding), Cache(enabled=settings.cache)
    wanted = sources.hold(settings.data) or [f"{sources.default('test')}:test"]
    tasks = _find(settings, sources, wanted)
    others = (sources.load(name, "dev").values() for name in sources.hold(settings.without))
    unwanted = {item for each in others for labelled in each for item in identities_of(labelled)}
    asked: dict[str, Any] = {
        "dimensions": settings.whiten_dimensions,
        "power": settings.whiten_power,
    }
    asked = {name: value for name, value in asked.items() if value is not None}
    scored = [t for each in tasks.values() for t in each.texts(all_items(each))]
    drawn = texts_to_fit(sources, settings.corpus, scored) if settings.corpus is not None else None
    reading = settings.values_of(ReadingOptions)
    if settings.remove:
        reading["readout"] = settings.readout or "static"
    loaded = load(
        settings.model,
        served_model=settings.served_model,
        endpoint=settings.endpoint,
        device=settings.device,
        trust_remote_code=settings.trust_remote_code,
        **reading,
    )
    unknown_tokens(loaded.embedder, loaded.recipe.base, scored)
    if settings.remove:
        loaded = with_removals(
            loaded, settings.remove, counting_texts(sources, settings.count_in, scored)[1]
        )
    whitening = replace(loaded.recipe.whitening or Whitening(), **asked)
    if asked and not (drawn or whitening.basis):
        drawn = texts_to_fit(sources, _training_split(sources, wanted[0]), scored)
    if drawn:
        if settings.progress:
            settings.progress(
                Status(stage=f"Fitting a whitening on {drawn.about.name}", done=0, total=1)
            )
        loaded = whitened(loaded, whitening, drawn)
    elif asked:
        loaded = with_recipe(loaded, replace(loaded.recipe, whitening=whitening))
    is_vectors_alone = not settings.predictor or (settings.pool is not None and bool(loaded.labels))
    if is_vectors_alone:
        recipe = loaded.recipe.as_embedder()
        loaded = replace(loaded, recipe=recipe, predictor=plain_for(recipe))
    loaded = replace(loaded, precision=loaded.embedder.resolve(settings.precision))
    scores = _measure(loaded, cache, tasks, unwanted, settings.progress)
    fit = drawn.about.model_dump() if drawn else None
    return Evaluation(scores, loaded.recipe.to_json(), loaded.precision, fit)


def _find(
    settings: EvaluateSettings, sources: Sources, data: Sequence[str | Path]
) -> dict[str, Task]:
    model, sample, probe = settings.model, settings.sample, settings.probe
    given, pool, found = select(settings), sources.hold(settings.pool), dict[str, Task]()
    if pool and is_documents(pool[0], settings.task or _task_of_its_pool(model)):
        sources, pool = sources.among(pool[0]), []
    pooled = tasks_to_score(model, sources, [] if probe else pool, settings).values()
    for name in data:
        if probe or transfer.named(name):
            found |= find_probes(sources.reading(given.task, given.columns), name, pool, sample)
            continue
        for part, task in tasks_to_score(model, sources, [name], settings).items():
            task = divide(task, 0, 0, sample or 0).dev
            for known in pooled:
                task = task.against(known)
            _warn_of_its_items(model, task)
            found[part] = task
    return found


def _task_of_its_pool(model: Loadable) -> str | None:
    """A run on a folder of documents is scored on another such folder, whatever its layout."""
    with suppress(RunError):
        run = run_of(model)
        return "retrieval" if run and run.record.selection.pool else None
    return None


def _warn_of_its_items(model: Loadable, task: Task) -> None:
    if task.counting_copies().data.copies:
        log.warning("%s", wording.copies(task.data))
    if seen := count_seen(model, task):
        log.warning(
            "The run learned from %s of the %s %s of %s, so this score is no fair test.",
            f"{seen:,}",
            f"{task.data.items:,}",
            wording.unit(task.data),
            task.data.name,
        )


def _measure(
    model: Model,
    cache: Cache,
    tasks: Mapping[str, Task],
    unwanted: set[str],
    show: Callable[[Status], None] | None,
) -> dict[str, Measurement]:
    meter = Meter()
    progress = Progress(meter, show)
    evaluator = Evaluator(model.embedders, cache, meter, progress.refresh)
    recipe, embedder, precision = model.recipe, model.embedder, model.precision
    jobs = {name: _as_it_answers(model, task) for name, task in tasks.items()}
    total = sum(evaluator.tokens_for(system, task, precision) for system, task in jobs.values())
    announce(recipe.base, total)
    progress.expect(total)

    def measure(system: System, task: Task) -> Measurement:
        progress.begin(f"Scoring {task.data.name}")
        size, outputs = task.data.items, evaluator.outputs(system, task, precision=precision)
        if unwanted:
            kept = np.flatnonzero([item not in unwanted for item in task.identities()])
            task, outputs = task.subset(kept), outputs[kept]
        if system.predictor.uses_model:
            check_varied(outputs, recipe, task)
        data = task.data if system.is_vectors_alone else task.as_predicted
        score = interval(resampled(task, all_items(task), outputs), len(outputs))
        return Measurement(
            metric=data.metric,
            metric_name=wording.metric(data),
            data=task.data.name,
            source=task.data.source,
            cut_texts=count_cut(embedder, recipe, [task]),
            left_out=size - len(outputs),
            **score.model_dump(),
        )

    return {name: measure(*job) for name, job in jobs.items()}


def _as_it_answers(model: Model, task: Task) -> tuple[System, Task]:
    """Score a model's predictor where it is for this task, and elsewhere its vectors alone."""
    system = System(model.recipe, model.predictor)
    suited = system.answering(task)
    if suited is None:
        log.info("The model's predictor is not for %s, so its vectors are scored.", task.data.name)
        return System.of(model.recipe), task
    return system, suited


def _training_split(sources: Sources, data: str | Path) -> str:
    split = sources.training_split(data)
    if split is None:
        raise SettingError(
            f"{str(data)!r} has no training texts to fit a whitening on. Give a --corpus."
        )
    return split
