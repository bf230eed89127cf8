"""Where things go in an analysis's plots, in percent of their width and height."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from reports.analysis import Findings, Reading, Token
from reports.plot import Axes, Mark, ticks

Series = Mapping[str, Sequence[tuple[float, float, str]]]
"""Points with their labels, by the name in the legend. The first is drawn first."""

_FREQUENCIES = {"never": 0, "1 to 9 times": 1, "10 to 99": 10, "100 or more": 100}


@dataclass(frozen=True)
class Chart:
    title: str
    series: dict[str, list[Mark]]
    x_ticks: list[Mark]
    y_ticks: list[Mark]


def token_charts(tokens: Sequence[Token]) -> list[Chart]:
    def chart(title: str, names: Sequence[str], name_of: Callable[[Token], str]) -> Chart:
        return _chart(
            title, {n: [(t.x, t.y, t.text) for t in tokens if name_of(t) == n] for n in names}
        )

    def frequency(token: Token) -> str:
        return [name for name, least in _FREQUENCIES.items() if token.count >= least][-1]

    cases = ["lower case", "with a capital"]
    return [
        chart("By frequency", list(_FREQUENCIES), frequency),
        chart("By case", cases, lambda token: cases[token.has_capital]),
        chart("By kind", ["word", "subword", "punctuation"], lambda token: token.kind),
    ]


def layer_charts(findings: Findings) -> list[Chart]:
    """The score and the anisotropy by layer, and then one against the other."""

    def chart(title: str, point: Callable[[Reading], tuple[float, float]], every: bool) -> Chart:
        series: dict[str, list[tuple[float, float, str]]] = {}
        for each in filter(lambda reading: every or reading.layer, findings.readings):
            label = f"{each.readout}, layer {each.layer}" if each.layer else each.readout
            label += f": {each.score.score:.1f}, anisotropy {each.anisotropy:.2f}"
            series.setdefault(each.readout if each.layer else "other", []).append(
                (*point(each), label)
            )
        return _chart(title, series, whole=not every)

    return [
        chart("Score, by layer", lambda r: (r.layer or 0, r.score.score), every=False),
        chart("Anisotropy, by layer", lambda r: (r.layer or 0, r.anisotropy), every=False),
        chart("Score against anisotropy", lambda r: (r.anisotropy, r.score.score), every=True),
    ]


def _chart(title: str, series: Series, *, whole: bool = False) -> Chart:
    """With `whole`, only whole numbers are marked along the bottom."""
    points = [point for each in series.values() for point in each]
    axes = Axes(_axis([x for x, _, _ in points]), _axis([y for _, y, _ in points]))
    marks = {n: [Mark(axes.x(x), axes.y(y), t) for x, y, t in each] for n, each in series.items()}
    along = [tick for tick in axes.x_ticks() if not whole or tick.label.isdecimal()]
    return Chart(title, marks, along, axes.y_ticks())


def _axis(values: Sequence[float]) -> list[float]:
    return ticks(min(values), max(*values, min(values) + 0.01))
