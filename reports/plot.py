"""Where things go in the plot of the best score over time, in percent of its width and height."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from reports.record import Entry, Record

_TICKS = 5
MOST_DOTS = 2000


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    label: str
    kind: str = ""


@dataclass(frozen=True)
class Axes:
    """From values to places. Each axis runs from its first tick to its last."""

    xs: Sequence[float]
    ys: Sequence[float]

    def x(self, value: float) -> float:
        return round(100 * (value - self.xs[0]) / (self.xs[-1] - self.xs[0]), 2)

    def y(self, value: float) -> float:
        return round(100 * (self.ys[-1] - value) / (self.ys[-1] - self.ys[0]), 2)

    def x_ticks(self, label: Callable[[float], str] = "{:g}".format) -> list[Mark]:
        return [Mark(self.x(tick), 100, label(tick)) for tick in self.xs]

    def y_ticks(self, label: Callable[[float], str] = "{:g}".format) -> list[Mark]:
        return [Mark(0, self.y(tick), label(tick)) for tick in self.ys]


@dataclass(frozen=True)
class Plot:
    dots: list[Mark]
    leader: str
    """The points of the leader's line."""
    baselines: list[Mark]
    x_ticks: list[Mark]
    y_ticks: list[Mark]


def lay_out(record: Record) -> Plot | None:
    scores = {entry.key: entry.estimate for entry in record.entries if entry.estimate is not None}
    leads: list[tuple[float, float]] = []
    for lead in record.leads:
        score = scores.get(lead.key, math.inf)
        # An estimate above the first row's score was luck, which the race has since exposed.
        if (leads[-1][1] if leads else -math.inf) < score <= scores.get(record.entries[0].key, 0):
            leads.append((lead.seconds, score))
    if not leads:
        return None
    shown = [line for line in record.baselines if line.kind != "cls" and not record.track]
    levels = {line.name: line.dev.score for line in shown if line.dev}
    # The scale suits the leaders. Candidates far below them fall off the plot.
    heights = [score for _, score in leads] + list(levels.values())
    ys = ticks(min(heights) - 1, max(heights) + 1)
    unit, name = (60, "min") if record.search_seconds > 180 else (1, "s")
    axes = Axes(ticks(0, max(record.search_seconds, 0.1) / unit), ys)
    y = axes.y

    def x(seconds: float) -> float:
        return axes.x(seconds / unit)

    def dot(entry: Entry) -> Mark:
        return Mark(x(entry.seconds), y(scores[entry.key]), entry.template, entry.status)

    ends = [seconds for seconds, _ in leads[1:]] + [record.search_seconds]
    line = [f"{x(at)},{y(s)} {x(end)},{y(s)}" for (at, s), end in zip(leads, ends, strict=True)]
    dots = [dot(entry) for entry in record.entries[:MOST_DOTS] if entry.key in scores]
    return Plot(
        dots=[mark for mark in reversed(dots) if 0 <= mark.y <= 100],
        leader=" ".join(line),
        baselines=[Mark(0, y(score), name) for name, score in levels.items()],
        x_ticks=axes.x_ticks(lambda tick: f"{tick:g} {name}"),
        y_ticks=axes.y_ticks(),
    )


def ticks(low: float, high: float) -> list[float]:
    """Round numbers that span from `low` to `high`."""
    rough = (high - low) / _TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    return [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
