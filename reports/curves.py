"""Where things go in a training's plots, in percent of their width and height."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

from reports.plot import Axes, Mark, ticks
from reports.record import Course, Training

_MOST_POINTS = 200
_LEAST_LOSS = 1e-6

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Curves:
    lines: list[str]
    """Each course's points, with those of the one that is shown last."""
    dots: list[Mark]
    x_ticks: list[Mark]
    y_ticks: list[Mark]


@dataclass(frozen=True)
class Drawing:
    shown: Course
    """The course that was kept, or else the first."""
    dev: Curves
    loss: Curves | None


def draw_curves(training: Training) -> Drawing | None:
    if not training.courses:
        return None
    shown = next((c for c in training.courses if c.name == training.kept), training.courses[0])
    courses = sorted(training.courses, key=lambda course: course is shown)
    scores = [[(look.step, look.score) for look in course.looks] for course in courses]
    heights = [score for line in scores for _, score in line]
    steps = ticks(0, max(5, *(len(course.losses) for course in courses)))
    dev = _lay_out(scores, steps, ticks(min(heights) - 0.5, max(heights) + 0.5), shown.kept_step)
    if not shown.losses:
        return Drawing(shown, dev, None)
    # A contrastive loss falls by orders of magnitude in its first steps.
    losses = [_log_losses(course.losses) for course in courses]
    powers = [power for line in losses for _, power in line]
    decades = range(math.floor(min(powers)), math.floor(max(powers)) + 2)
    if max(powers) - min(powers) > 1:
        return Drawing(shown, dev, _lay_out(losses, steps, decades, label=lambda y: 10**y))
    losses = [[(step, 10**power) for step, power in line] for line in losses]
    return Drawing(shown, dev, _lay_out(losses, steps, ticks(0, 10 ** max(powers))))


def _log_losses(losses: Sequence[float]) -> Points:
    """A long run's are averaged over stretches of steps."""
    stretch = math.ceil(len(losses) / _MOST_POINTS) or 1
    means = ((at + 1, fmean(losses[at : at + stretch])) for at in range(0, len(losses), stretch))
    return [(step, math.log10(max(loss, _LEAST_LOSS))) for step, loss in means]


def _lay_out(
    lines: Sequence[Points],
    xs: Sequence[float],
    ys: Sequence[float],
    kept_step: int | None = None,
    label: Callable[[float], float] = float,
) -> Curves:
    """With `kept_step`, the last line has dots, and that step's is filled."""
    axes = Axes(xs, ys)
    x, y = axes.x, axes.y
    dots = [
        Mark(x(step), y(value), f"step {step:,}: {value:.2f}", "full" * (step == kept_step))
        for step, value in (lines[-1] if kept_step is not None else [])
    ]
    return Curves(
        lines=[" ".join(f"{x(step)},{y(value)}" for step, value in line) for line in lines],
        dots=dots,
        x_ticks=axes.x_ticks("{:,.0f}".format),
        y_ticks=axes.y_ticks(lambda tick: f"{label(tick):g}"),
    )
