"""Bootstrap intervals. Equally many items get the same resamples, so comparisons are paired."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from prompt_search.tasks.protocol import Floats, Items, Judge, Outputs, Task, all_items
from reports.record import Result, Score

RESAMPLES = 1000
_INTERVAL = (2.5, 97.5)
_BLOCK = 2_000_000  # weights held at once


def resampled(task: Judge, items: Items, outputs: Outputs, resamples: int = RESAMPLES) -> Floats:
    """The score on the items as they are, followed by the score on each resample."""
    blocks = _weights(len(items), resamples)
    return np.concatenate([task.metric(items, outputs, weights) for weights in blocks])


def interval(scores: Floats, items: int) -> Score:
    """The 95% interval of `resampled` scores, or of the difference of two such arrays."""
    low, high = np.percentile(scores[1:], _INTERVAL)
    return Score(score=scores[0], low=low, high=high, items=items)


def result(task: Task, outputs: Outputs) -> Result:
    """The score of outputs for all of a task's items, in the task's own order."""
    scores = resampled(task, all_items(task), outputs)
    parts = [result(part, outputs[span]).score for part, span in task.parts]
    return Result(score=interval(scores, len(outputs)), resamples=scores[1:].tolist(), parts=parts)


def paired(one: Result | None, other: Result | None) -> Score | None:
    """`one` less `other`, which must be on the same data. None if either is missing."""
    if one is None or other is None:
        return None
    scores = np.array([[r.score.score, *r.resamples] for r in (one, other)])
    return interval(scores[0] - scores[1], one.score.items)


def _weights(items: int, resamples: int) -> Iterator[Floats]:
    yield np.ones((1, items))
    rows = max(1, _BLOCK // items)
    for start in range(0, resamples, rows):
        yield _draw(items, min(rows, resamples - start), start)


@lru_cache(maxsize=8)
def _draw(items: int, rows: int, seed: int) -> Floats:
    draws = np.random.default_rng(seed).integers(items, size=(rows, items))
    return np.array([np.bincount(row, minlength=items) for row in draws], dtype=np.float64)
