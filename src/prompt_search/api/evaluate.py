"""Scoring one model on some data."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from embedders.model import Model
from embedders.precision import EXACT, Precision
from embedders.recipe import Readout
from prompt_search.api.load import load
from prompt_search.cache import Cache
from prompt_search.data.sources import Sources
from prompt_search.data.text import DEFAULT_ENCODING
from prompt_search.scoring import Scorer, check_varied
from prompt_search.tasks.bootstrap import result
from prompt_search.tasks.protocol import all_items
from prompt_search.tasks.similarity import SimilarityTask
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


@dataclass(frozen=True)
class Evaluation:
    scores: dict[str, Measurement]
    recipe: dict[str, Any]
    precision: str

    @property
    def average(self) -> float:
        return fmean(measurement.score for measurement in self.scores.values())

    def to_json(self) -> dict[str, Any]:
        """What `--json` prints."""
        return asdict(self) | {"average": self.average}


def evaluate(
    model: Model | str | Path,
    data: str | Path | Sequence[str | Path] | None = None,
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
) -> Evaluation:
    """Score a model, or whatever `load` opens, on files or named data. Names default to test."""
    sources, store = Sources(data_dir, encoding), Cache(enabled=cache)
    wanted = [data] if isinstance(data, str | Path) else data or [f"{sources.default('test')}:test"]
    tasks = {
        name: SimilarityTask(pairs)
        for each in wanted
        for name, pairs in sources.load(each, "test").items()
    }
    loaded = load(model, template=template, readout=readout, max_length=max_length, device=device)
    recipe, embedder = loaded.recipe, loaded.embedder
    precision = embedder.resolve(precision)
    scorer = Scorer(embedder, store)
    total = sum(scorer.tokens_for(recipe, task, precision) for task in tasks.values())

    def measure(task: SimilarityTask) -> Measurement:
        def tell() -> None:
            if progress:
                done, stage = min(scorer.tokens_done, total), f"Scoring {task.data.name}"
                left = scorer.seconds_for(total - done)
                progress(Status(stage=stage, done=done, total=total, seconds_left=left))

        scorer.on_batch = tell
        outputs = scorer.outputs(recipe, task, precision=precision)
        check_varied(outputs, recipe, task)
        return Measurement(
            metric=task.data.metric,
            data=task.data.name,
            source=task.data.source,
            cut_texts=embedder.count_cut(recipe, task.texts(all_items(task))),
            **result(task, outputs).score.model_dump(),
        )

    scores = {name: measure(task) for name, task in tasks.items()}
    return Evaluation(scores, recipe.to_json(), precision)
