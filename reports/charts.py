"""The reports' charts. Each holds plain values, which its template places with `x` and `y`."""

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import NamedTuple

from reports import findings
from reports.analysis import Findings, Reading, Token
from reports.evidence import Option
from reports.record import Advice, Record, Training, TrainingTrial

_TICKS = 5
_MOST_DOTS = 2000
_MOST_POINTS = 200
_LEAST_LOSS = 1e-6
_GAP = "gap to the first row, in points"
_FREQUENCIES = {"never": 0, "1 to 9 times": 1, "10 to 99": 10, "100 or more": 100}

Line = Sequence[tuple[float, float]]


class Dot(NamedTuple):
    x: float
    y: float
    label: str
    kind: str = ""


@dataclass(frozen=True)
class Chart:
    """Each axis runs from its first tick to its last. A tick with an empty label is not drawn."""

    x_ticks: Sequence[float]
    y_ticks: Sequence[float] = ()
    title: str = ""
    x_title: str = ""
    y_title: str = ""
    dots: Sequence[Dot] = ()
    series: Mapping[str, Sequence[Dot]] = field(default_factory=dict)
    lines: Sequence[Line] = ()
    baselines: Mapping[str, float] = field(default_factory=dict)
    x_label: Callable[[float], str] = "{:g}".format
    y_label: Callable[[float], str] = "{:g}".format

    def x(self, value: float) -> float:
        """Give a value's distance from the left, in percent of the width."""
        return round(100 * (value - self.x_ticks[0]) / (self.x_ticks[-1] - self.x_ticks[0]), 2)

    def y(self, value: float) -> float:
        """Give a value's distance from the top, in percent of the height."""
        return round(100 * (self.y_ticks[-1] - value) / (self.y_ticks[-1] - self.y_ticks[0]), 2)

    def y_within(self, value: float) -> float:
        """Do the same, but put a value that is off the scale at its edge."""
        return min(max(self.y(value), 0), 100)


def interval_chart(options: Sequence[Option]) -> Chart:
    """Give the one axis that spans the intervals of all the options."""
    low, high = min(each.score.low for each in options), max(each.score.high for each in options)
    return Chart(_ticks(low, max(high, low + 1)))


def leader_chart(record: Record) -> Chart | None:
    """Chart the leader's gap to the first entry against time, with a dot for each candidate.

    Gaps are paired, and so compare across a race's samples, where its scores do not.
    """
    gaps = {entry.key: entry.gap.score for entry in record.entries if entry.gap}
    unit, unit_name = (60, "minutes") if record.search_seconds > 180 else (1, "seconds")
    line: list[tuple[float, float]] = []
    best = -math.inf
    for lead in record.leads:
        # A gap above zero was luck, which the race has since exposed.
        if best < gaps.get(lead.key, math.inf) <= 0:
            if line:
                line.append((lead.seconds / unit, best))
            best = gaps[lead.key]
            line.append((lead.seconds / unit, best))
    if not line:
        return None
    return Chart(
        _ticks(0, max(record.search_seconds, 0.1) / unit),
        _ticks(line[0][1] - 3, 1),  # the scale suits the leaders, and the rest lie on its edge
        dots=[
            Dot(entry.seconds / unit, gaps[entry.key], entry.template, entry.status)
            for entry in reversed(record.entries[:_MOST_DOTS])
            if entry.key in gaps
        ],
        lines=[[*line, (record.search_seconds / unit, best)]],
        x_title=f"{unit_name} into the search",
        y_title=_GAP,
    )


def spread_chart(record: Record) -> Chart | None:
    """Chart all the prompts' gaps along one axis, with the present prompt as the baseline."""
    present = findings.present(record)
    if present is None or record.training:
        return None
    raced = [(entry, entry.gap.score) for entry in record.entries[:_MOST_DOTS] if entry.gap]
    own = (
        gap
        for entry, gap in raced
        if entry.generator == "baseline" and entry.template == (present.template or "[X]")
    )
    level = next(own, None)
    if level is None or len(raced) < 2:
        return None
    gaps = [gap for _, gap in raced]
    title = (
        f"Each of these {len(raced):,} dots is a prompt's gap to the first row of the table below. "
        f"That of {present.name} is {level:+z.2f}."
    )
    if any(entry.status == "partial" for entry, _ in raced):
        title += " A hollow dot stopped early, so its gap is on fewer items."
    return Chart(
        _ticks(min(gaps) - 0.1, max(gaps) + 0.1),
        title=title,
        dots=[Dot(gap, 0, entry.template, entry.status) for entry, gap in raced],
        baselines={present.name: level},
        x_title=_GAP,
    )


def learning_chart(advice: Advice) -> Chart:
    """Chart the quick classifier's score against the number of texts that it learned from."""
    line = [(point.texts, point.score) for point in advice.curve]
    scores = [score for _, score in line]
    return Chart(
        _ticks(0, line[-1][0]),
        _ticks(max(min(scores) - 2, 0), min(max(scores) + 2, 100)),
        dots=[Dot(texts, score, f"{texts:,} texts: {score:.2f}", "full") for texts, score in line],
        lines=[line],
        x_label="{:,.0f}".format,
        x_title="labelled texts",
        y_title="the quick classifier's accuracy",
    )


def training_charts(
    training: Training, score_name: str
) -> tuple[TrainingTrial, Chart, Chart | None]:
    """Give the course to highlight, and charts of the dev score and the loss by step.

    That course is the one that was kept, or else the first. Its line is drawn last.
    """
    shown = next((c for c in training.courses if c.name == training.kept), training.courses[0])
    courses = sorted(training.courses, key=lambda course: course is shown)
    scores = [look.score for course in courses for look in course.looks]
    dev = Chart(
        _ticks(0, max(5, *(len(course.losses) for course in courses))),
        _ticks(min(scores) - 0.5, max(scores) + 0.5),
        dots=[
            Dot(
                look.step,
                look.score,
                f"step {look.step:,}: {look.score:.2f}",
                "full" if look.step == shown.kept_step else "",
            )
            for look in shown.looks
        ],
        lines=[[(look.step, look.score) for look in course.looks] for course in courses],
        x_label="{:,.0f}".format,
        x_title="training step",
        y_title=score_name.lower(),
    )
    return shown, dev, _loss_chart(courses, dev) if shown.losses else None


def _loss_chart(courses: Sequence[TrainingTrial], dev: Chart) -> Chart:
    """Use a log scale if the loss spans over a decade, as a contrastive loss does at first."""
    lines = [_log_losses(course.losses) for course in courses]
    chart = Chart(dev.x_ticks, x_label=dev.x_label, x_title=dev.x_title, y_title="loss")
    powers = [power for line in lines for _, power in line]
    if max(powers) - min(powers) > 1:
        decades = range(math.floor(min(powers)), math.floor(max(powers)) + 2)
        return replace(chart, y_ticks=decades, lines=lines, y_label=lambda y: f"{10**y:g}")
    lines = [[(step, 10**power) for step, power in line] for line in lines]
    return replace(chart, y_ticks=_ticks(0, 10 ** max(powers)), lines=lines)


def _log_losses(losses: Sequence[float]) -> Line:
    """Give the log of the loss by step. A long run's losses are averaged over several steps."""
    stretch = max(1, math.ceil(len(losses) / _MOST_POINTS))
    means = ((at + 1, fmean(losses[at : at + stretch])) for at in range(0, len(losses), stretch))
    return [(step, math.log10(max(loss, _LEAST_LOSS))) for step, loss in means]


def token_charts(tokens: Sequence[Token]) -> list[Chart]:
    """Chart the static embeddings three times: coloured by frequency, by case and by kind."""

    def chart(title: str, names: Sequence[str], name_of: Callable[[Token], str]) -> Chart:
        series = {n: [Dot(t.x, t.y, t.text) for t in tokens if name_of(t) == n] for n in names}
        return _scatter(title, "first principal axis", "second principal axis", series)

    def frequency(token: Token) -> str:
        return [name for name, least in _FREQUENCIES.items() if token.count >= least][-1]

    lower, capital = "lower case", "with a capital"
    return [
        chart("By frequency", list(_FREQUENCIES), frequency),
        chart("By case", [lower, capital], lambda token: capital if token.has_capital else lower),
        chart("By kind", ["word", "subword", "punctuation"], lambda token: token.kind),
    ]


def layer_charts(analysis: Findings) -> list[Chart]:
    """Chart the score and the anisotropy by layer, and then one against the other."""
    scores, anisotropies, both = (defaultdict[str, list[Dot]](list) for _ in range(3))
    for each in analysis.readings:
        label = _reading_label(each)
        both[each.readout if each.layer else "other"].append(
            Dot(each.anisotropy, each.score.score, label)
        )
        if each.layer:
            scores[each.readout].append(Dot(each.layer, each.score.score, label))
            anisotropies[each.readout].append(Dot(each.layer, each.anisotropy, label))
    return [
        _scatter("Score, by layer", "layer", "score", scores, _layer_label),
        _scatter("Anisotropy, by layer", "layer", "anisotropy", anisotropies, _layer_label),
        _scatter("Score against anisotropy", "anisotropy", "score", both),
    ]


def _reading_label(reading: Reading) -> str:
    name = f"{reading.readout}, layer {reading.layer}" if reading.layer else reading.readout
    return f"{name}: {reading.score.score:.2f}, anisotropy {reading.anisotropy:.2f}"


def _layer_label(tick: float) -> str:
    return f"{tick:g}" if f"{tick:g}".isdecimal() else ""


def _scatter(
    title: str,
    x_title: str,
    y_title: str,
    series: Mapping[str, Sequence[Dot]],
    x_label: Callable[[float], str] = "{:g}".format,
) -> Chart:
    """Fit axes around some series of dots, which are keyed by their names in the legend."""
    dots = [dot for each in series.values() for dot in each]
    x_ticks, y_ticks = (
        _ticks(min(values), max(*values, min(values) + 0.01))
        for values in ([dot.x for dot in dots], [dot.y for dot in dots])
    )
    return Chart(x_ticks, y_ticks, title, x_title, y_title, series=series, x_label=x_label)


def _ticks(low: float, high: float) -> list[float]:
    """Choose round numbers that span from `low` to `high`."""
    rough = (high - low) / _TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= rough)
    return [n * step for n in range(math.floor(low / step), math.ceil(high / step) + 1)]
