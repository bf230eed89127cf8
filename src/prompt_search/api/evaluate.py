"""Scoring one model on some data."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any, Unpack

import numpy as np

from embedders.errors import SettingError
from embedders.precision import EXACT, Precision
from embedders.recipe import Readout, Whitening
from prompt_search.api.load import Loadable, Reading, load, run_of
from prompt_search.api.whiten import whitened
from prompt_search.cache import Cache
from prompt_search.data.corpus import Corpus, draw
from prompt_search.data.held import Named, Texts
from prompt_search.data.names import TaskName
from prompt_search.data.sources import Sources
from prompt_search.data.text import DEFAULT_ENCODING
from prompt_search.scoring import Scorer, check_varied, count_cut
from prompt_search.tasks.bootstrap import result
from prompt_search.tasks.division import check_sample, divide
from prompt_search.tasks.finding import make_task, select, tasks_to_score
from prompt_search.tasks.protocol import Task, all_items
from reports.record import Status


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
    """How many items `without` took away."""


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Measurement]
    recipe: dict[str, Any]
    precision: str
    fit: dict[str, Any] | None = None
    """What a whitening was fitted on for this evaluation."""

    @property
    def average(self) -> float:
        return fmean(measurement.score for measurement in self.scores.values())

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return asdict(self) | {"average": self.average}


def evaluate(
    model: Loadable,
    data: Named = None,
    *,
    template: str | None = None,
    readout: Readout | None = None,
    max_length: int | None = None,
    data_dir: str | Path | None = None,
    encoding: str = DEFAULT_ENCODING,
    device: str = "auto",
    precision: Precision = EXACT,
    cache: bool = True,
    progress: Callable[[Status], None] | None = None,
    without: Named = None,
    plain: bool = False,
    corpus: Texts | None = None,
    whiten_dimensions: int | None = None,
    whiten_power: float | None = None,
    task: TaskName | None = None,
    columns: str | Sequence[str | int] | None = None,
    pool: Named = None,
    sample: int | None = None,
    trust_remote_code: bool = False,
    **reading: Unpack[Reading],
) -> Evaluation:
    """Score a model, or whatever `load` opens, on files or named data. Names default to test.

    `without` names data whose pairs are left out. `corpus` fits a whitening, on none of the scored
    texts. `whiten_dimensions` and `whiten_power` adjust that one, or the model's own. `pool` names
    further data for labelled texts or queries to be searched in. `sample` is the most items that
    are scored of each data set.
    """
    sources, store = Sources(data_dir, encoding), Cache(enabled=cache)
    wanted = sources.hold(data) or [f"{sources.default('test')}:test"]
    given, source = select(None, None, 0, {"task": task, "columns": columns}), run_of(model)
    record = source.record if source else None
    check_sample(sample)

    def find(names: Iterable[str | Path]) -> dict[str, Task]:
        found = (tasks_to_score(sources, name, given, record) for name in names)
        return {name: task for each in found for name, task in each.items()}

    tasks = {name: divide(each, 0, 0, sample or 0).dev for name, each in find(wanted).items()}
    for known in find(sources.hold(pool)).values():
        tasks = {name: each.against(known) for name, each in tasks.items()}
    others = (sources.load(name, "dev").values() for name in sources.hold(without))
    unwanted = [make_task(labelled) for each in others for labelled in each]
    asked: dict[str, Any] = {"dimensions": whiten_dimensions, "power": whiten_power}
    asked = {name: value for name, value in asked.items() if value is not None}
    drawn = _draw(sources, corpus, tasks.values()) if corpus is not None else None
    options: dict[str, Any] = {"readout": readout, "max_length": max_length, "plain": plain}
    options["trust_remote_code"] = trust_remote_code
    loaded = load(model, template=template, device=device, **options, **reading)
    whitening = replace(loaded.recipe.whitening or Whitening(), **asked)
    if asked and not (drawn or whitening.basis):
        drawn = _draw(sources, _training_split(sources, wanted[0]), tasks.values())
    if drawn:
        if progress:
            progress(Status(stage=f"Fitting a whitening on {drawn.about.name}", done=0, total=1))
        loaded = whitened(loaded, whitening, drawn)
    elif asked:
        loaded = replace(loaded, recipe=replace(loaded.recipe, whitening=whitening))
    recipe, embedder = loaded.recipe, loaded.embedder
    precision = embedder.resolve(precision)
    scorer = Scorer(embedder, store)
    total = sum(scorer.tokens_for(recipe, task, precision) for task in tasks.values())

    def measure(task: Task) -> Measurement:
        def tell() -> None:
            if progress:
                done, stage = min(scorer.tokens_done, total), f"Scoring {task.data.name}"
                left = scorer.seconds_for(total - done)
                progress(Status(stage=stage, done=done, total=total, seconds_left=left))

        scorer.on_batch = tell
        outputs = scorer.outputs(recipe, task, precision=precision)
        left_out = 0
        if unwanted:
            kept = np.flatnonzero(~np.any([task.shared(other) for other in unwanted], 0))
            task, outputs, left_out = task.subset(kept), outputs[kept], len(outputs) - len(kept)
        check_varied(outputs, recipe, task)
        return Measurement(
            metric=task.data.metric,
            data=task.data.name,
            source=task.data.source,
            cut_texts=count_cut(embedder, recipe, [task]),
            left_out=left_out,
            **result(task, outputs).score.model_dump(),
        )

    scores = {name: measure(task) for name, task in tasks.items()}
    fit = drawn.about.model_dump() if drawn else None
    return Evaluation(scores, recipe.to_json(), precision, fit)


def _draw(sources: Sources, corpus: Texts, tasks: Iterable[Task]) -> Corpus:
    scored = (text for task in tasks for text in task.texts(all_items(task)))
    drawn = draw(*sources.texts(corpus), seed=0, test=scored)
    drawn.require()
    return drawn


def _training_split(sources: Sources, data: str | Path) -> str:
    if (split := sources.training_split(data)) is None:
        raise SettingError(
            f"{str(data)!r} has no training texts to fit a whitening on. Give a --corpus."
        )
    return split
